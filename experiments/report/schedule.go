package report

import (
	"cmp"
	"context"
	"image"
	"image/draw"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/traces"
)

// holdingsHeight is the height in pixels of the picture of who held what.
const holdingsHeight = 384

// A shownEpisode is the test episode whose schedules a report draws.
type shownEpisode struct {
	traces.Episode
	config    env.Config
	period    period
	schedules []schedule // The subject's schedule is first.
}

// A schedule is what one policy did in the shown episode.
type schedule struct {
	policy      string
	results     []env.Result
	allocations []env.Allocation // The allocations are sorted by job.
}

// firstEpisodeOf returns the first test episode, with the schedules of the subject and of one row to contrast it with.
func firstEpisodeOf(ctx context.Context, ev *experiments.Evaluation) (*shownEpisode, error) {
	subject := ev.Subject().Played()
	rows := []*experiments.Row{subject}
	for _, row := range []*experiments.Row{ev.Best(experiments.Baseline), ev.Row(experiments.FIFO)} {
		if row != nil && row != subject {
			rows = append(rows, row)
			break
		}
	}
	e := &shownEpisode{
		Episode: ev.Test[0],
		config:  ev.Scenario.Config,
		period:  periodOf(subject.Results[0], ev.Test[0].Jobs[0].Submit),
	}
	for _, row := range rows {
		allocations, err := ev.AllocationsOf(ctx, row, 0)
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(allocations, func(a, b env.Allocation) int { return cmp.Compare(a.Job, b.Job) })
		e.schedules = append(e.schedules, schedule{policy: row.Name, results: row.Results[0], allocations: allocations})
	}
	return e, nil
}

// gpusOf returns the number of GPUs that an allocation holds.
func (e *shownEpisode) gpusOf(a env.Allocation) int {
	return e.Jobs[a.Job].Class.Model.Demand(a.Placement.Shape()).GPUs
}

// holdingCharts returns a chart for each schedule and pool, in which each job's GPUs are a band of one colour.
func (e *shownEpisode) holdingCharts() []*plot.Plot {
	var charts []*plot.Plot
	for number, pool := range e.config.AllPools() {
		capacity := pool.Capacity().GPUs
		for _, s := range e.schedules {
			p := newChart(s.policy, "hours", strings.TrimSpace(label(pool.GPUType)+" GPUs"))
			picture := e.drawHoldings(e.inPool(s, number), capacity)
			p.Add(plotter.NewImage(picture, e.period.from, 0, e.period.until, float64(capacity)))
			charts = append(charts, p)
		}
	}
	return charts
}

// inPool returns a schedule with only the allocations in one pool.
func (e *shownEpisode) inPool(s schedule, pool int) schedule {
	elsewhere := func(a env.Allocation) bool { return e.config.PoolOf(a.Placement) != pool }
	s.allocations = slices.DeleteFunc(slices.Clone(s.allocations), elsewhere)
	return s
}

// drawHoldings draws a column of pixels for each sample, with the jobs' GPUs stacked from the bottom up.
func (e *shownEpisode) drawHoldings(s schedule, capacity int) image.Image {
	picture := image.NewNRGBA(image.Rect(0, 0, samples, holdingsHeight))
	stacked := make([]int, samples) // This counts the GPUs that each column shows so far.
	for _, a := range s.allocations {
		fill := image.NewUniform(colour(a.Job))
		gpus := e.gpusOf(a)
		for x, last := e.period.sampleAt(a.Start), e.period.sampleAt(a.End); x < last; x++ {
			bottom := holdingsHeight - stacked[x]*holdingsHeight/capacity
			stacked[x] += gpus
			top := holdingsHeight - stacked[x]*holdingsHeight/capacity
			draw.Draw(picture, image.Rect(x, top, x+1, bottom), fill, image.Point{}, draw.Src)
		}
	}
	return picture
}

// utilisationCharts returns charts of the GPUs in use in each pool and of the jobs in the cluster, over time.
func (e *shownEpisode) utilisationCharts() []*plot.Plot {
	var charts []*plot.Plot
	for number, pool := range e.config.AllPools() {
		charts = append(charts, e.gpuChart(number, pool))
	}
	jobChart := newChart("Jobs in the cluster", "hours", "jobs")

	// The subject is drawn last, so that its lines lie on top.
	for i, s := range slices.Backward(e.schedules) {
		jobs := make([]float64, samples)
		for _, r := range s.results {
			e.period.add(jobs, r.Submit, r.Finish, 1)
		}
		jobLine := addLine(jobChart, s.policy, colour(i), e.period.points(jobs))
		jobLine.Width = thinLineWidth
	}
	jobChart.Y.Min = 0
	return append(charts, jobChart)
}

// gpuChart returns a chart of the share of one pool's GPUs that each schedule uses.
func (e *shownEpisode) gpuChart(number int, pool env.Pool) *plot.Plot {
	capacity := float64(pool.Capacity().GPUs)
	chart := newChart("GPUs in use", "hours", "share of the cluster")
	if pool.GPUType != "" {
		chart = newChart(pool.GPUType+" GPUs in use", "hours", "share of the pool")
	}
	for i, s := range slices.Backward(e.schedules) {
		share := make([]float64, samples)
		for _, a := range e.inPool(s, number).allocations {
			e.period.add(share, a.Start, a.End, float64(e.gpusOf(a))/capacity)
		}
		line := addLine(chart, s.policy, colour(i), e.period.points(share))
		line.Width = thinLineWidth
	}
	chart.Y.Min, chart.Y.Max = 0, 1
	chart.Legend.Top = false
	return chart
}
