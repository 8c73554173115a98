package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/human"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// These are the numbers of time bins in a chart with a band for each job, and in a chart with a band
// for each group. The wider bins of groups smooth away short jobs.
const (
	jobBins   = 300
	groupBins = 120
)

// A shownEpisode is the test episode whose schedules a report draws.
type shownEpisode struct {
	traces.Episode
	config    env.Config
	period    period
	bands     bands
	schedules []schedule // The subject's schedule is first.
}

// A schedule is what one policy did in the shown episode.
type schedule struct {
	policy      string
	results     []env.Result
	allocations []env.Allocation
	backlog     []env.Allocation
}

// firstEpisodeOf returns the first test episode, with the schedules of the subject and of one row to contrast it with.
func firstEpisodeOf(ctx context.Context, ev *experiments.Evaluation) (*shownEpisode, error) {
	subject := ev.Subject().Played()
	rows := []*experiments.Row{subject}
	for _, row := range []*experiments.Row{ev.Row(experiments.Today), ev.BestHeuristic(), ev.StandIn()} {
		if row != nil && row != subject {
			rows = append(rows, row)
			break
		}
	}
	episode := ev.Test[0]
	bins := groupBins
	if len(episode.Jobs) <= maxJobBands {
		bins = jobBins
	}
	e := &shownEpisode{
		Episode: episode,
		config:  ev.Scenario.Config,
		period:  periodOf(subject.Results[0], bins),
		bands:   bandsOf(episode.Jobs, len(episode.Backlog) > 0),
	}
	for _, row := range rows {
		allocations, err := ev.AllocationsOf(ctx, row, 0)
		if err != nil {
			return nil, err
		}
		e.schedules = append(e.schedules, schedule{
			policy:      row.Name,
			results:     row.Results[0],
			allocations: allocations,
			backlog:     row.BacklogAllocations[0],
		})
	}
	return e, nil
}

// section shows who held each pool's GPUs, how many GPUs were in use, and how many jobs waited.
func (e *shownEpisode) section() section {
	var figures []*Figure
	for number := range e.config.AllPools() {
		for _, s := range e.schedules {
			figures = append(figures, e.holdingsFigure(s, number))
		}
	}
	binLength := human.Duration(e.period.length / float64(e.period.bins))
	return section{
		Title: "Who held the GPUs?",
		Paragraphs: []string{fmt.Sprintf(
			"The charts are of %s, and each point is a mean over %s. There is a band for each %s.",
			e.Name, binLength, e.bands.by)},
		Figures: append(figures,
			e.linesFigure("GPUs in use", "GPUs", e.gpusInUse),
			e.linesFigure("Test jobs that wait", "jobs", e.jobsWaiting),
		),
	}
}

// gpusOf returns the number of GPUs that an allocation holds.
func (e *shownEpisode) gpusOf(a env.Allocation) float64 {
	var j *job.Job
	if a.Job < 0 {
		j = &e.Backlog[len(e.Backlog)+a.Job]
	} else {
		j = &e.Jobs[a.Job]
	}
	return float64(j.Class.Model.Demand(a.Placement.Shape()).GPUs)
}

// holdingsFigure stacks the GPUs that each band holds in one pool.
func (e *shownEpisode) holdingsFigure(s schedule, number int) *Figure {
	gpus := make([][]float64, len(e.bands.list))
	for band := range gpus {
		gpus[band] = make([]float64, e.period.bins)
	}
	for _, a := range slices.Concat(s.backlog, s.allocations) {
		if e.config.PoolOf(a.Placement) == number {
			e.period.add(gpus[e.bands.of(a.Job)], a.Start, a.End, e.gpusOf(a))
		}
	}
	pool := e.config.AllPools()[number]
	p := e.period.newChart(s.policy, strings.TrimSpace(label(pool.GPUType)+" GPUs"))
	e.bands.stack(p, e.period, gpus)
	p.Y.Max = float64(pool.Capacity().GPUs)
	f := newFigure(largeFigure, p)
	e.bands.addToLegend(f)
	return f
}

// linesFigure draws a line for each schedule. The function fill adds up a schedule's values, by bin.
func (e *shownEpisode) linesFigure(title, yLabel string, fill func(schedule, []float64)) *Figure {
	p := e.period.newChart(title, yLabel)
	f := newFigure(largeFigure, p)

	// The subject is drawn last, so that its line lies on top.
	for i, s := range slices.Backward(e.schedules) {
		values := make([]float64, e.period.bins)
		fill(s, values)
		line := addLine(p, colour(i), e.period.points(values))
		line.Width = thinLineWidth
		f.addToLegend(shortLabel(s.policy), line)
	}
	p.Y.Max = max(p.Y.Max, 1)
	return f
}

func (e *shownEpisode) gpusInUse(s schedule, gpus []float64) {
	for _, a := range slices.Concat(s.backlog, s.allocations) {
		e.period.add(gpus, a.Start, a.End, e.gpusOf(a))
	}
}

func (e *shownEpisode) jobsWaiting(s schedule, jobs []float64) {
	for _, r := range s.results {
		e.period.add(jobs, r.Submit, r.Finish, 1)
	}
	for _, a := range s.allocations {
		e.period.add(jobs, a.Start, a.End, -1)
	}
}
