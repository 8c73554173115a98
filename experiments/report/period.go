package report

import (
	"math"

	"gonum.org/v1/plot/plotter"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/stats"
)

const (
	secondsPerHour = 3600

	// samples is the number of evenly spaced times at which a schedule is drawn.
	samples = 800

	// The longest jobs would dwarf the others, so a period lasts only periodMargin
	// times as long as it takes for the share finishedShare of the jobs to finish.
	finishedShare = 0.97
	periodMargin  = 1.1
)

// A period is the stretch of an episode that is drawn. Its ends are in hours.
type period struct {
	from, until float64
}

// periodOf returns the period to draw of an episode, given the results of its jobs and its first submission.
func periodOf(results []env.Result, firstSubmit float64) period {
	finishes := make([]float64, len(results))
	for i, r := range results {
		finishes[i] = r.Finish
	}
	length := periodMargin * (stats.Quantile(finishedShare, finishes) - firstSubmit)
	return period{from: firstSubmit / secondsPerHour, until: (firstSubmit + length) / secondsPerHour}
}

// sampleAt returns the first sample at or after a time in seconds, or the number of samples if there is none.
func (p period) sampleAt(seconds float64) int {
	share := (seconds/secondsPerHour - p.from) / (p.until - p.from)
	return int(min(max(math.Ceil(share*samples), 0), samples))
}

// add adds an amount to the value of each sample that falls between two times in seconds.
func (p period) add(values []float64, start, end, amount float64) {
	for i, last := p.sampleAt(start), p.sampleAt(end); i < last; i++ {
		values[i] += amount
	}
}

// points pairs the value of each sample with the sample's time in hours.
func (p period) points(values []float64) plotter.XYs {
	points := make(plotter.XYs, len(values))
	for i, value := range values {
		points[i] = plotter.XY{X: p.from + (p.until-p.from)*float64(i)/samples, Y: value}
	}
	return points
}
