package report

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
)

const (
	// A distribution shows the subject and this many of the best other rows.
	bestOtherRows = 3

	// A distribution is drawn in this many equal steps of the share of jobs.
	distributionSteps = 200

	// Smaller values are drawn at smallestValue, since a logarithmic axis has no 0.
	smallestValue = 1e-3
)

// outcomeCharts returns the learning curves, if there are any, and the distributions of JCT and slowdown.
func outcomeCharts(ev *experiments.Evaluation) []*plot.Plot {
	var charts []*plot.Plot
	if chart := learningChart(ev); chart != nil {
		charts = append(charts, chart)
	}
	rows := distributionRows(ev)
	return append(charts,
		distributionChart(rows, "JCT (s)", (*env.Result).JCT),
		distributionChart(rows, "slowdown", (*env.Result).Slowdown),
	)
}

// learningChart returns a chart of the runs' validation scores, or nil if no scores are at hand.
func learningChart(ev *experiments.Evaluation) *plot.Plot {
	p := newChart("Learning curve", "seconds of training", "validation score")
	lines := 0
	for _, row := range ev.Rows {
		var points plotter.XYs
		for _, m := range row.Curve {
			if m.ValidationScore.Valid() {
				points = append(points, plotter.XY{X: m.Elapsed, Y: float64(m.ValidationScore)})
			}
		}
		if len(points) > 0 {
			addLine(p, row.Name, colour(lines), points)
			lines++
		}
	}
	if lines == 0 {
		return nil
	}
	return p
}

// distributionRows returns the subject, the best other rows, and the rows that stand for what operators have today.
func distributionRows(ev *experiments.Evaluation) []*experiments.Row {
	subject := ev.Subject().Played()
	var others []*experiments.Row
	for _, row := range ev.Rows {
		if row != subject && row.Results != nil {
			others = append(others, row)
		}
	}
	slices.SortStableFunc(others, func(a, b *experiments.Row) int {
		return cmp.Compare(a.Summary.Score, b.Summary.Score)
	})
	rows := []*experiments.Row{subject}
	for rank, row := range others {
		if rank < bestOtherRows || row.Name == experiments.FIFO || row.Name == experiments.AsLogged {
			rows = append(rows, row)
		}
	}
	return rows
}

// distributionChart draws the cumulative distribution of a measure over the jobs of each row.
func distributionChart(rows []*experiments.Row, name string, measure func(*env.Result) float64) *plot.Plot {
	p := newChart("Distribution of "+name, name, "share of jobs")
	for i, row := range rows {
		var values []float64
		for _, results := range row.Results {
			for k := range results {
				values = append(values, max(measure(&results[k]), smallestValue))
			}
		}
		addLine(p, row.Name, colour(i), cumulativeDistribution(values))
	}
	p.Legend.Top = false
	makeLogarithmic(&p.X)
	return p
}

// cumulativeDistribution sorts values in place, and returns points on their cumulative distribution.
func cumulativeDistribution(values []float64) plotter.XYs {
	slices.Sort(values)
	points := make(plotter.XYs, distributionSteps+1)
	for step := range points {
		points[step].X = values[step*(len(values)-1)/distributionSteps]
		points[step].Y = float64(step) / distributionSteps
	}
	return points
}
