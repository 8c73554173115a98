package experiments

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/job"
)

// A CurveGain is how the subject did against another row under one assumption
// about speed curves. It is a row of curves.csv.
type CurveGain struct {
	Curves  job.Scaling `csv:"curves"`
	Policy  string      `csv:"policy"`
	Against string      `csv:"against"`
	Score   float64     `csv:"score"`
	Other   float64     `csv:"other_score"`
	Change  float64     `csv:"change"` // The change is Score/Other - 1.
}

// A Variation is how the subject did against [Evaluation.StandIn] with one assumption changed.
// It is a row of assumptions.csv.
type Variation struct {
	Assumption Assumption `csv:"assumption"`
	Value      string     `csv:"value"`

	MeanJCT      float64 `csv:"mean_jct_s"`
	OtherMeanJCT float64 `csv:"other_mean_jct_s"`
	Change       float64 `csv:"change"` // The change is MeanJCT/OtherMeanJCT - 1.

	GPUHoursChange float64 `csv:"gpu_hours_change"`
}

// An Assumption is something that a log does not tell, and on which a gain depends.
type Assumption string

// The values of [Assumption] are the keys of settings.
const (
	AssumedCurves   Assumption = "curves"
	AssumedElastic  Assumption = "elastic-share"
	AssumedGPUTypes Assumption = "may-use"
)

// These are the values that are tried. The curves go from the worst scaling to the best.
var (
	assumedCurves = []job.Scaling{job.PoorScaling, job.MixedScaling, job.GoodScaling}
	elasticShares = []float64{0, 0.5, 1}
)

// varyAssumptions fills in the evaluation's Curves and Variations.
func (ev *Evaluation) varyAssumptions(ctx context.Context, threads int) error {
	if ev.Assumed > 0 {
		if err := ev.varyCurves(ctx, threads); err != nil {
			return err
		}
	}
	if standIn := ev.StandIn(); !ev.Scenario.isLog() || standIn == nil || standIn == ev.Subject() {
		return nil
	}
	for _, share := range elasticShares {
		change := func(s *Scenario) { s.ElasticShare = share }
		if share == ev.Scenario.ElasticShare {
			change = nil
		}
		if err := ev.vary(ctx, AssumedElastic, fmt.Sprint(share), change, threads); err != nil {
			return err
		}
	}
	mayChangeType := func(j job.Job) bool { return j.Record.GPUType != "" && len(j.Alternatives) > 0 }
	if countJobsFunc(ev.Test, mayChangeType) == 0 {
		return nil
	}
	keepTypes := func(s *Scenario) { s.MayUse = job.LoggedGPUType }
	return ev.vary(ctx, AssumedGPUTypes, string(job.LoggedGPUType), keepTypes, threads)
}

// vary plays the subject again after a change, and adds the variation. If the change is nil, the subject's
// results serve as they are. The stand-in is not played again, since it runs each job as it was logged.
// There is no variation if some job would not fit the cluster after the change.
func (ev *Evaluation) vary(ctx context.Context, a Assumption, value string, change Change, threads int) error {
	subject := ev.Subject()
	if change != nil {
		varied, err := ev.Replay(ctx, change, threads, subject)
		if errors.Is(err, job.ErrTooLarge) {
			ev.notef("There is no result for %s %s, since some job would then not fit the cluster.", a, value)
			return nil
		}
		if err != nil {
			return err
		}
		subject = varied.Rows[0]
	}
	ev.addVariation(a, value, subject.Played(), ev.StandIn())
	return nil
}

func (ev *Evaluation) addVariation(a Assumption, value string, subject, other *Row) {
	m, o := subject.Summary, other.Summary
	ev.Variations = append(ev.Variations, Variation{
		Assumption:     a,
		Value:          value,
		MeanJCT:        float64(m.MeanJCT),
		OtherMeanJCT:   float64(o.MeanJCT),
		Change:         float64(m.MeanJCT/o.MeanJCT - 1),
		GPUHoursChange: float64(m.GPUHours/o.GPUHours - 1),
	})
}

// varyCurves plays the subject again with poorly and with well scaling curves,
// against what an operator has today and against the best heuristic.
func (ev *Evaluation) varyCurves(ctx context.Context, threads int) error {
	var rows []*Row
	for _, row := range []*Row{ev.Subject().Played(), ev.Row(Today), ev.Row(FIFO), ev.BestHeuristic()} {
		if row != nil && !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	for _, curves := range assumedCurves {
		varied := ev
		if curves != ev.Scenario.Curves {
			var err error
			varied, err = ev.Replay(ctx, func(s *Scenario) { s.Curves = curves }, threads, rows...)
			if err != nil {
				return err
			}
		}
		subject := varied.Row(rows[0].Name)
		if logged := varied.Row(AsLogged); logged != nil {
			ev.addCurveGain(curves, subject, logged)
		}
		for _, row := range rows[1:] {
			ev.addCurveGain(curves, subject, varied.Row(row.Name))
		}
		if standIn := varied.StandIn(); standIn != nil && standIn != subject {
			ev.addVariation(AssumedCurves, string(curves), subject, standIn)
		}
	}
	return nil
}

func (ev *Evaluation) addCurveGain(curves job.Scaling, subject, other *Row) {
	ev.Curves = append(ev.Curves, CurveGain{
		Curves:  curves,
		Policy:  subject.Name,
		Against: other.Name,
		Score:   float64(subject.Summary.Score),
		Other:   float64(other.Summary.Score),
		Change:  float64(subject.Summary.Score/other.Summary.Score - 1),
	})
}
