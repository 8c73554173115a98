package export

import (
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/stats"
)

type calibrationRow struct {
	Measure   string         `csv:"measure"`
	Predicted stats.Optional `csv:"predicted"` // Only a share of jobs is predicted.
	Value     stats.Optional `csv:"value"`
}

func calibrationRows(c *experiments.Calibration) []calibrationRow {
	rows := []calibrationRow{
		{Measure: "jobs", Predicted: stats.None, Value: stats.Optional(c.Jobs)},
		{Measure: "unfinished_jobs", Predicted: stats.None, Value: stats.Optional(c.Unfinished)},
		{Measure: "log_loss", Predicted: stats.None, Value: c.LogLoss},
		{Measure: "histogram_log_loss", Predicted: stats.None, Value: c.HistogramLogLoss},
		{Measure: "rank_correlation", Predicted: stats.None, Value: c.RankCorrelation},
	}
	addShares := func(measure string, shares []experiments.Coverage) {
		for _, share := range shares {
			rows = append(rows, calibrationRow{
				Measure:   measure,
				Predicted: stats.Optional(share.Predicted),
				Value:     stats.Optional(share.Observed),
			})
		}
	}
	addShares("within_interval", c.Within)
	addShares("below_quantile", c.Below)
	return rows
}
