package report

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/summary"
)

func calibrationTable(c *experiments.Calibration) textTable {
	return textTable{
		Title: "How well lengths were forecast",
		Caption: "Each test job's length was forecast at its submission. A lower log-loss is better, " +
			"and a rank correlation of 1 would mean that the forecasts put all jobs in the right order.",
		Rows: summary.Calibration(c),
	}
}

// calibrationSection draws the share of jobs below each predicted decile of their lengths.
func calibrationSection(c *experiments.Calibration) section {
	p := newChart("Calibration", "predicted share of jobs", "observed share of jobs")
	perfect := addLine(p, "perfect", colours[len(colours)-1], plotter.XYs{{X: 0, Y: 0}, {X: 1, Y: 1}})
	perfect.Width = thinLineWidth
	var points plotter.XYs
	for _, share := range c.Below {
		points = append(points, plotter.XY{X: share.Predicted, Y: share.Observed})
	}
	addLine(p, "forecasts", colour(0), points)
	p.Legend.Top = false
	return section{
		Title: "Forecasts of job lengths",
		Caption: "The share of the test jobs that were shorter than each decile of their forecasts. " +
			"Where the line is below the diagonal, jobs ran longer than was forecast.",
		charts: []*plot.Plot{p},
	}
}
