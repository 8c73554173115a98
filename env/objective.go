package env

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// An Objective says what makes a schedule good. Lower scores are better.
type Objective struct {
	Measure  string  `yaml:"objective" help:"what to minimise" choices:"jct|slowdown|p99|makespan"`
	GPUPrice float64 `yaml:"gpu-price" help:"seconds of JCT that one GPU-hour is worth"`
}

// A Result is what became of one job.
type Result struct {
	Submit, Start, Finish float64

	// Finished is false if the policy gave up on the job. See [Step.Truncated].
	Finished bool

	// Alone is the job's duration by itself at its request, or one slot if that
	// is more, so that jobs of a second do not decide the mean slowdown.
	Alone float64

	GPUSeconds  float64
	LongestWait float64 // in one stretch
	Restarts    int     // after the first start
}

// JCT returns the job's completion time.
func (r *Result) JCT() float64 { return r.Finish - r.Submit }

// Slowdown returns the job's completion time over its time alone.
func (r *Result) Slowdown() float64 { return r.JCT() / r.Alone }

func (o Objective) price(r *Result) float64 { return o.GPUPrice * r.GPUSeconds / 3600 }

// Cost returns one job's JCT plus the price of its GPU time; for the slowdown
// objective, that over its time alone.
func (o Objective) Cost(r *Result) float64 {
	if o.Measure == "slowdown" {
		return (r.JCT() + o.price(r)) / r.Alone
	}
	return r.JCT() + o.price(r)
}

// Score returns the score of one episode: the mean or 99th percentile of its
// jobs' costs, or its makespan plus their mean price.
func (o Objective) Score(results []Result) (score float64) {
	switch o.Measure {
	case "p99":
		costs := make([]float64, len(results))
		for i := range results {
			costs[i] = o.Cost(&results[i])
		}
		return Quantile(0.99, costs)
	case "makespan":
		for i := range results {
			score += o.price(&results[i])
		}
		return Makespan(results) + score/float64(len(results))
	}
	for i := range results {
		score += o.Cost(&results[i])
	}
	return score / float64(len(results))
}

// Makespan returns the time from an episode's first submission to its last finish.
func Makespan(results []Result) float64 {
	first, last := math.Inf(1), math.Inf(-1)
	for i := range results {
		first, last = min(first, results[i].Submit), max(last, results[i].Finish)
	}
	return last - first
}

// Quantile sorts values and returns the least that a share q of them do not exceed.
func Quantile(q float64, values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(q, stat.Empirical, values, nil)
}
