package cluster

import (
	"math"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/job"
)

const (
	// learningRate is the size of a weight's first step, in powers of 2.
	learningRate = 0.2

	// A weight's pull toward its default is that of a normal prior with this standard deviation.
	weightDeviation = 1.5

	// A few jobs are replayed several times, until about enoughJobs have been seen.
	enoughJobs = 4000
	maxPasses  = 8
)

// FitPrior learns a prior from some episodes, each of which is in order of submission.
//
// It replays the jobs in order of time, forecasts each job's length from what was known by then, and
// moves the weights so as to raise the likelihood of the true length. An unfinished job counts for
// the stages that it outlived. The prior gets the weights, and the counts at the end of the replay.
func FitPrior(episodes ...[]job.Job) *Prior {
	jobs := 0
	for _, e := range episodes {
		jobs += len(e)
	}
	if jobs == 0 {
		return &Prior{}
	}
	f := fitter{learner: NewLengthLearner(nil), pull: 1 / (weightDeviation * weightDeviation * float64(jobs))}
	for range min(1+enoughJobs/jobs, maxPasses) {
		f.learner.Reset()
		for _, e := range episodes {
			f.learner.replay(e, f.learn)
		}
	}
	prior := &Prior{Lengths: f.learner.groups.counts(), Speeds: speeds.FitPrior(episodes...)}
	for _, w := range f.average {
		prior.Weights = append(prior.Weights, math.Round(1000*w)/1000)
	}
	return prior
}

// A fitter fits a learner's weights by stochastic gradient ascent, with AdaGrad's step sizes.
type fitter struct {
	learner *LengthLearner
	pull    float64 // This is one job's share of the pull toward the default weights.

	steps   float64
	squares weights // This has each weight's sum of squared gradients.
	average weights // This is the mean of the weights so far, in which step n counts n times.
}

// learn takes one step on a job whose length has just been forecast.
func (f *fitter) learn(source *job.Job, j *trackedJob) {
	l := f.learner
	outcome := submission{stage: stageOf(source.Duration), finished: !source.Record.Unfinished}
	gradient := l.evidence.gradient(j, l.submissions, &outcome)

	f.steps++
	share := 2 / (f.steps + 1)
	for i, slope := range gradient {
		slope = slope*math.Ln2 - f.pull*(l.weights[i]-defaultWeights[i])
		f.squares[i] += slope * slope
		l.weights[i] += learningRate * slope / math.Sqrt(1+f.squares[i])
		f.average[i] += share * (l.weights[i] - f.average[i])
	}
}
