package report

import (
	"cmp"
	"image"
	"image/draw"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/stats"
)

// A schedule is sampled at so many moments.
const moments = 800

// period is the stretch of the first episode that is drawn, in hours: until a
// little after the last submission, since the longest jobs would dwarf the rest.
type period struct{ from, until float64 }

func periodOf(ev *experiments.Evaluation) period {
	var finishes []float64
	for _, r := range ev.Subject().Played().Results[0] {
		finishes = append(finishes, r.Finish)
	}
	from := ev.Test[0].Jobs[0].Submit
	return period{from / 3600, (from + 1.1*(stats.Quantile(0.97, finishes)-from)) / 3600}
}

// span returns the moments that fall between two times in seconds.
func (p period) span(start, end float64) (first, last int) {
	at := func(t float64) int {
		return int(min(max(math.Ceil((t/3600-p.from)/(p.until-p.from)*moments), 0), moments))
	}
	return at(start), at(end)
}

func (p period) line(values []float64) (points plotter.XYs) {
	for i, y := range values {
		points = append(points, plotter.XY{X: p.from + (p.until-p.from)*float64(i)/moments, Y: y})
	}
	return points
}

func gpusOf(ev *experiments.Evaluation, a env.Allocation) int {
	return ev.Test[0].Jobs[a.Job].Class.Model.Demand(a.Placement.Shape()).GPUs
}

func holdings(ev *experiments.Evaluation, rows []*experiments.Row, schedules [][]env.Allocation) (charts []*plot.Plot) {
	const height = 384
	when, capacity := periodOf(ev), ev.Scenario.Cluster().Capacity().GPUs
	for i, schedule := range schedules {
		picture, stacked := image.NewNRGBA(image.Rect(0, 0, moments, height)), make([]int, moments)
		slices.SortStableFunc(schedule, func(a, b env.Allocation) int { return cmp.Compare(a.Job, b.Job) })
		for _, a := range schedule {
			fill, gpus := image.NewUniform(colour(a.Job)), gpusOf(ev, a)
			for x, last := when.span(a.Start, a.End); x < last; x++ {
				draw.Draw(picture, image.Rect(x, height-stacked[x]*height/capacity, x+1, height-(stacked[x]+gpus)*height/capacity), fill, image.Point{}, draw.Src)
				stacked[x] += gpus
			}
		}
		p := newChart(rows[i].Name, "hours", "GPUs")
		p.Add(plotter.NewImage(picture, when.from, 0, when.until, float64(capacity)))
		charts = append(charts, p)
	}
	return charts
}

func utilisation(ev *experiments.Evaluation, rows []*experiments.Row, schedules [][]env.Allocation) []*plot.Plot {
	when, capacity := periodOf(ev), float64(ev.Scenario.Cluster().Capacity().GPUs)
	busy, present := newChart("GPUs in use", "hours", "share of the cluster"), newChart("Jobs in the cluster", "hours", "jobs")
	add := func(values []float64, start, end, amount float64) {
		for x, last := when.span(start, end); x < last; x++ {
			values[x] += amount
		}
	}
	for i, row := range slices.Backward(rows) {
		gpus, jobs := make([]float64, moments), make([]float64, moments)
		for _, a := range schedules[i] {
			add(gpus, a.Start, a.End, float64(gpusOf(ev, a))/capacity)
		}
		for _, r := range row.Results[0] {
			add(jobs, r.Submit, r.Finish, 1)
		}
		addLine(busy, row.Name, colour(i), when.line(gpus)).Width = 0.7
		addLine(present, row.Name, colour(i), when.line(jobs)).Width = 0.7
	}
	busy.Y.Min, busy.Y.Max, busy.Legend.Top, present.Y.Min = 0, 1, false, 0
	return []*plot.Plot{busy, present}
}
