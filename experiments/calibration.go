package experiments

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/stats"
	"github.com/allot-sched/allot/traces"
)

// A Calibration says how well the lengths of the test jobs were forecast at their submissions.
// It is the same for all policies. See [cluster.Prior.Forecasts].
type Calibration struct {
	Jobs, Unfinished int

	// Below has the share of the jobs whose lengths fell below each predicted decile. Within has the
	// share whose lengths fell in the central 50%, 80% and 90% of the predicted distribution.
	Below, Within []Coverage

	// LogLoss is the mean of -ln(the probability that was forecast for what happened). HistogramLogLoss
	// is the same for a plain histogram of the training jobs, and is missing if no jobs were held out.
	LogLoss, HistogramLogLoss stats.Optional

	// RankCorrelation is Somers' D, from -1 to 1: of the pairs of jobs in which one is known to be shorter,
	// the share that the typical forecasts put in the right order, less the share in the wrong order.
	RankCorrelation stats.Optional
}

// A Coverage compares the share of jobs that was predicted to fall in some range with the share that did.
type Coverage struct {
	Predicted, Observed float64
}

// An outcome is what became of one job, against its forecast.
type outcome struct {
	length, typical float64
	unfinished      bool

	// The job's length lies between these quantiles of its forecast. They are those of the stage
	// in which the job ended, or of all stages from the last that an unfinished job reached.
	low, high float64
}

func outcomeOf(j *job.Job, f *cluster.Forecast) outcome {
	before, within := f.Chances(j.Duration)
	o := outcome{length: j.Duration, unfinished: j.Record.Unfinished, low: before, high: before + within}
	if o.unfinished {
		o.high = 1
	}
	return o
}

// logLoss returns -ln(the probability of the outcome), for a probability that is at least its rounding error.
func (o outcome) logLoss() float64 {
	const leastChance = 1e-15
	return -math.Log(max(o.high-o.low, leastChance))
}

// below returns how much of the job counts as below a quantile. The job is spread evenly from low to
// high, so that the shares of a perfect forecast are right even if jobs are unfinished or of equal length.
func (o outcome) below(quantile float64) float64 {
	switch {
	case quantile >= o.high:
		return 1
	case quantile <= o.low:
		return 0
	}
	return (quantile - o.low) / (o.high - o.low)
}

// calibrate measures the forecasts that start from a prior, on the workload's test jobs.
func (w *Workload) calibrate(prior *cluster.Prior) *Calibration {
	c := &Calibration{Jobs: countJobs(w.Test), HistogramLogLoss: stats.None}
	var outcomes []outcome
	for _, e := range w.Test {
		prior.Forecasts(e.Jobs, func(j *job.Job, f *cluster.Forecast) {
			o := outcomeOf(j, f)
			o.typical = f.Typical()
			outcomes = append(outcomes, o)
		})
	}
	c.Unfinished = countJobsFunc(w.Test, func(j job.Job) bool { return j.Record.Unfinished })
	c.LogLoss = stats.Optional(meanOver(outcomes, outcome.logLoss))
	if w.HeldOut {
		c.HistogramLogLoss = stats.Optional(histogramLogLoss(w.Train, w.Test))
	}
	below := func(quantile float64) float64 {
		return meanOver(outcomes, func(o outcome) float64 { return o.below(quantile) })
	}
	for decile := 1.0; decile < 10; decile++ {
		c.Below = append(c.Below, Coverage{Predicted: decile / 10, Observed: below(decile / 10)})
	}
	for _, share := range []float64{0.5, 0.8, 0.9} {
		c.Within = append(c.Within, Coverage{Predicted: share, Observed: below((1+share)/2) - below((1-share)/2)})
	}
	c.RankCorrelation = stats.Optional(rankCorrelation(outcomes))
	return c
}

func histogramLogLoss(train, test []traces.Episode) float64 {
	histogram := cluster.Histogram(traces.JobsOf(train)...)
	total := 0.0
	for _, e := range test {
		for i := range e.Jobs {
			total += outcomeOf(&e.Jobs[i], histogram).logLoss()
		}
	}
	return total / float64(countJobs(test))
}

func meanOver(outcomes []outcome, value func(outcome) float64) float64 {
	total := 0.0
	for _, o := range outcomes {
		total += value(o)
	}
	return total / float64(len(outcomes))
}

// rankCorrelation returns Somers' D of the typical forecasts, or NaN if no job is known to be shorter than another.
// Of many jobs it takes an even sample, since it looks at every pair.
func rankCorrelation(outcomes []outcome) float64 {
	const mostJobs = 2000
	var sample []outcome
	for chunk := range slices.Chunk(outcomes, 1+len(outcomes)/mostJobs) {
		sample = append(sample, chunk[0])
	}
	agreement, pairs := 0, 0
	for _, shorter := range sample {
		if shorter.unfinished {
			continue
		}
		for i := range sample {
			if longer := &sample[i]; longer.length > shorter.length {
				agreement += cmp.Compare(longer.typical, shorter.typical)
				pairs++
			}
		}
	}
	return float64(agreement) / float64(pairs)
}

// String sums up the calibration in a sentence.
func (c *Calibration) String() string {
	widest := c.Within[len(c.Within)-1]
	text := fmt.Sprintf("Of the test jobs' lengths, %.0f%% fell in the range that was forecast to hold %.0f%%",
		100*widest.Observed, 100*widest.Predicted)
	if c.HistogramLogLoss.Valid() {
		text += fmt.Sprintf("; the forecasts' log-loss is %.2f, against %.2f for a histogram of the training jobs",
			c.LogLoss, c.HistogramLogLoss)
	}
	return text + "."
}
