package agent

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

const (
	// noiseTableSize is the least number of places in the table of noise at which a direction may start.
	noiseTableSize = 1 << 18

	// referenceWidth is the widest network whose noise and step size are those of the settings.
	referenceWidth = 32
)

// These are the names of the built-in learners' states in a checkpoint.
const (
	policyState  = "policy"
	averageState = "average"
	criticState  = "critic"
)

// evolution learns by evolution strategies (Salimans et al., 2017). Two policies, perturbed by a
// random direction and by its opposite, play the same jobs. The log ratio of their scores tells
// the slope along that direction. Actions are never random, so nothing causes needless restarts.
type evolution struct {
	run      *Run
	settings Learning

	// scale shrinks the noise and the step size of a wide network, each of whose units sums more noise.
	scale float64

	state    *nn.State
	average  *nn.State // This state holds the running average of the weights.
	noise    []float32 // Each direction is a slice of this table, so no direction is ever sent or stored.
	gradient []float32
}

func newEvolution(run *Run) (Learner, error) {
	spec := run.Spec()
	e := &evolution{
		run:      run,
		settings: run.Learning(),
		scale:    min(math.Sqrt(referenceWidth/float64(spec.Width)), 1),
		state:    run.State(policyState, nil),
		average:  run.State(averageState, nil),
		noise:    make([]float32, noiseTableSize+2*spec.Size()),
		gradient: make([]float32, spec.Size()),
	}
	rng := run.Rand(streamNoise)
	for i := range e.noise {
		e.noise[i] = float32(rng.NormFloat64())
	}
	return e, nil
}

// Candidate returns the running average of the weights, which has less of each step's noise.
func (e *evolution) Candidate() []float32 { return e.average.Weights }

// Step plays the pairs of perturbed policies, and takes one step of Adam against the slope that they show.
func (e *evolution) Step(iteration int, _ *Metrics) error {
	scores, err := e.run.Play(2*e.settings.Pairs, func(episode *Episode) {
		e.perturb(episode, iteration)
	})
	if err != nil {
		return err
	}
	e.estimateGradient(scores, iteration)

	// The step size has halved after one half-life, and then falls as 1/iteration.
	decay := 1 + float64(iteration)/e.settings.StepHalfLife.Value
	e.state.Descend(e.gradient, float32(e.scale*e.settings.StepSize.Value/decay))

	share := float32(e.settings.Averaging.Value)
	for i, weight := range e.state.Weights {
		e.average.Weights[i] += share * (weight - e.average.Weights[i])
	}
	return nil
}

// perturb prepares one episode of a pair. The even episode adds the pair's direction
// to the weights, the odd episode subtracts it, and both play the same jobs.
func (e *evolution) perturb(episode *Episode, iteration int) {
	pair := episode.Index / 2
	deviation := e.scale * e.settings.Noise.Value
	if episode.Index%2 == 1 {
		deviation = -deviation
	}
	copy(episode.Weights, e.state.Weights)
	addScaled(episode.Weights, deviation, e.direction(iteration, pair))
	episode.DrawJobs(e.run.Rand(streamEpisode, uint64(iteration), uint64(pair)))
}

// estimateGradient sets the gradient to the mean over the pairs of signal * direction. A pair's
// signal is the log ratio of its two scores, divided by the mean size of such ratios, and capped.
func (e *evolution) estimateGradient(scores []float64, iteration int) {
	pairs := float64(e.settings.Pairs)
	logRatios := make([]float64, e.settings.Pairs)
	meanSize := 0.0
	for pair := range logRatios {
		logRatios[pair] = math.Log(scores[2*pair] / scores[2*pair+1])
		meanSize += math.Abs(logRatios[pair]) / pairs
	}
	clear(e.gradient)
	if meanSize == 0 {
		return
	}
	limit := e.settings.SignalCap.Value
	for pair, logRatio := range logRatios {
		signal := min(max(logRatio/meanSize, -limit), limit)
		addScaled(e.gradient, signal/pairs, e.direction(iteration, pair))
	}
}

// direction returns the noise of one pair, which has a standard normal number for each weight.
func (e *evolution) direction(iteration, pair int) []float32 {
	size := len(e.gradient)
	key := seed.Mix(e.settings.Seed, streamNoise, uint64(iteration), uint64(pair))
	offset := key % uint64(len(e.noise)-size)
	return e.noise[offset:][:size]
}

// addScaled computes dst[i] += factor * x[i].
func addScaled(dst []float32, factor float64, x []float32) {
	from := blas32.Vector{N: len(x), Data: x, Inc: 1}
	to := blas32.Vector{N: len(x), Data: dst, Inc: 1}
	blas32.Axpy(float32(factor), from, to)
}
