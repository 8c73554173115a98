package report

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
)

// learningCurves returns a chart of the runs' validation scores, if any are at hand.
func learningCurves(ev *experiments.Evaluation) (charts []*plot.Plot) {
	p, lines := newChart("Learning curve", "seconds of training", "validation score"), 0
	for _, row := range ev.Rows {
		var points plotter.XYs
		for _, m := range row.Curve {
			if m.ValidationScore.Valid() {
				points = append(points, plotter.XY{X: m.Elapsed, Y: float64(m.ValidationScore)})
			}
		}
		if len(points) > 0 {
			addLine(p, row.Name, colour(lines), points)
			lines, charts = lines+1, []*plot.Plot{p}
		}
	}
	return charts
}

// distribution draws a measure's cumulative distribution for the subject, the
// three best other rows, and what operators have today.
func distribution(ev *experiments.Evaluation, name string, measure func(*env.Result) float64) *plot.Plot {
	subject := ev.Subject().Played()
	others := slices.DeleteFunc(slices.Clone(ev.Rows), func(r *experiments.Row) bool { return r.Results == nil || r == subject })
	slices.SortStableFunc(others, func(a, b *experiments.Row) int { return cmp.Compare(a.Summary.Score, b.Summary.Score) })
	p, lines := newChart("Distribution of "+name, name, "share of jobs"), 0
	for i, row := range append([]*experiments.Row{subject}, others...) {
		if i > 3 && row.Name != "fifo" && row.Name != experiments.AsLogged {
			continue
		}
		var values []float64
		for _, results := range row.Results {
			for k := range results {
				values = append(values, max(measure(&results[k]), 1e-3))
			}
		}
		slices.Sort(values)
		points := make(plotter.XYs, 201)
		for k := range points {
			points[k] = plotter.XY{X: values[k*(len(values)-1)/200], Y: float64(k) / 200}
		}
		addLine(p, row.Name, colour(lines), points)
		lines++
	}
	p.Legend.Top = false
	logAxis(&p.X)
	return p
}
