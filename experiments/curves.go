package experiments

import (
	"context"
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

// assumedCurves lists the values of the setting curves, from the worst scaling to the best.
var assumedCurves = []job.Scaling{job.PoorScaling, job.MixedScaling, job.GoodScaling}

// varyCurves plays the subject again with poorly and with well scaling curves,
// against what an operator has today and against the best heuristic.
func (ev *Evaluation) varyCurves(ctx context.Context, threads int) error {
	var rows []*Row
	var entrants []Entrant
	for _, row := range []*Row{ev.Subject().Played(), ev.Row(FIFO), ev.Best(Baseline)} {
		if row != nil && !slices.Contains(rows, row) {
			rows = append(rows, row)
			entrants = append(entrants, row.Entrant)
		}
	}
	for _, curves := range assumedCurves {
		varied, err := ev.withCurves(ctx, curves, entrants, threads)
		if err != nil {
			return err
		}
		subject := varied.Row(entrants[0].Name)
		if logged := varied.Row(AsLogged); logged != nil {
			ev.addCurveGain(curves, subject, logged)
		}
		for _, e := range entrants[1:] {
			ev.addCurveGain(curves, subject, varied.Row(e.Name))
		}
	}
	return nil
}

// withCurves returns an evaluation of some of ev's entrants with the given assumed curves.
func (ev *Evaluation) withCurves(
	ctx context.Context, curves job.Scaling, entrants []Entrant, threads int,
) (*Evaluation, error) {
	if curves == ev.Scenario.Curves {
		return ev, nil
	}
	w := *ev.Workload
	w.Scenario.Curves = curves
	w.sizer.Curves = curves
	if err := w.makeEpisodes(); err != nil {
		return nil, err
	}
	w.Notes = nil
	w.Scenario.Prior = ev.config.Prior
	return Evaluate(ctx, &w, entrants, Options{Threads: threads, NoBound: true, NoCurves: true})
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
