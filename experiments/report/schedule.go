package report

import (
	"cmp"
	"context"
	"image"
	"image/draw"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// holdingsHeight is the height in pixels of the picture of who held what.
const holdingsHeight = 384

// A shownEpisode is the test episode whose schedules a report draws.
type shownEpisode struct {
	traces.Episode
	cluster   job.Cluster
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
		cluster: ev.Scenario.Cluster(),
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

// holdingCharts returns a chart for each schedule, in which each job's GPUs are a band of one colour.
func (e *shownEpisode) holdingCharts() []*plot.Plot {
	capacity := float64(e.cluster.Capacity().GPUs)
	var charts []*plot.Plot
	for _, s := range e.schedules {
		p := newChart(s.policy, "hours", "GPUs")
		p.Add(plotter.NewImage(e.drawHoldings(s), e.period.from, 0, e.period.until, capacity))
		charts = append(charts, p)
	}
	return charts
}

// drawHoldings draws a column of pixels for each sample, with the jobs' GPUs stacked from the bottom up.
func (e *shownEpisode) drawHoldings(s schedule) image.Image {
	capacity := e.cluster.Capacity().GPUs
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

// utilisationCharts returns charts of the GPUs in use and of the jobs in the cluster, over time.
func (e *shownEpisode) utilisationCharts() []*plot.Plot {
	capacity := float64(e.cluster.Capacity().GPUs)
	gpuChart := newChart("GPUs in use", "hours", "share of the cluster")
	jobChart := newChart("Jobs in the cluster", "hours", "jobs")

	// The subject is drawn last, so that its lines lie on top.
	for i, s := range slices.Backward(e.schedules) {
		gpuShare := make([]float64, samples)
		for _, a := range s.allocations {
			e.period.add(gpuShare, a.Start, a.End, float64(e.gpusOf(a))/capacity)
		}
		gpuLine := addLine(gpuChart, s.policy, colour(i), e.period.points(gpuShare))
		gpuLine.Width = thinLineWidth

		jobs := make([]float64, samples)
		for _, r := range s.results {
			e.period.add(jobs, r.Submit, r.Finish, 1)
		}
		jobLine := addLine(jobChart, s.policy, colour(i), e.period.points(jobs))
		jobLine.Width = thinLineWidth
	}
	gpuChart.Y.Min, gpuChart.Y.Max = 0, 1
	gpuChart.Legend.Top = false
	jobChart.Y.Min = 0
	return []*plot.Plot{gpuChart, jobChart}
}
