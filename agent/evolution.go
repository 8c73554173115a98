package agent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/bid"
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
// random direction and by its opposite, play the same jobs. The difference of their scores tells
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

	// leeway scales the noise and the step of each weight. See [bid.Leeway].
	leeway []float32
}

func newEvolution(run *Run) (Learner, error) {
	return makeEvolution(run), nil
}

func makeEvolution(run *Run) *evolution {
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
	e.leeway = bid.Leeway(spec, e.state.Weights)
	return e
}

// restartFrom replaces the weights before the first step.
func (e *evolution) restartFrom(weights []float32) {
	copy(e.state.Weights, weights)
	copy(e.average.Weights, weights)
	e.leeway = bid.Leeway(e.run.Spec(), weights)
}

// Candidate returns the running average of the weights, which has less of each step's noise.
func (e *evolution) Candidate() []float32 { return e.average.Weights }

// Step plays the pairs of perturbed policies, and takes one step of Adam against the slope that they show.
func (e *evolution) Step(iteration int, _ *Metrics) error {
	differences, err := e.run.playPairs(e.settings.Pairs, streamEpisode, iteration, func(episode *Episode) {
		e.perturb(episode, iteration)
	})
	if err != nil {
		return err
	}
	e.estimateGradient(differences, iteration)

	// The step size has halved after one half-life, and then falls as 1/iteration.
	decay := 1 + float64(iteration)/e.settings.StepHalfLife.Value
	before := slices.Clone(e.state.Weights)
	e.state.Descend(e.gradient, float32(e.scale*e.settings.StepSize.Value/decay))

	share := float32(e.settings.Averaging.Value)
	for i, unscaled := range e.state.Weights {
		weight := before[i] + e.leeway[i]*(unscaled-before[i])
		e.state.Weights[i] = weight
		e.average.Weights[i] += share * (weight - e.average.Weights[i])
	}
	return nil
}

// perturb prepares one episode of a pair. The even episode adds the pair's direction
// to the weights, and the odd episode subtracts it.
func (e *evolution) perturb(episode *Episode, iteration int) {
	pair := episode.Index / 2
	deviation := float32(e.scale * e.settings.Noise.Value)
	if episode.Index%2 == 1 {
		deviation = -deviation
	}
	for i, noise := range e.direction(iteration, pair) {
		episode.Weights[i] = e.state.Weights[i] + deviation*e.leeway[i]*noise
	}
}

// estimateGradient sets the gradient to the mean over the pairs of signal * direction. A pair's
// signal is the difference of its two scores, divided by the mean size of such differences, and capped.
func (e *evolution) estimateGradient(differences []float64, iteration int) {
	pairs := float64(len(differences))
	meanSize := floats.Norm(differences, 1) / pairs
	clear(e.gradient)
	if meanSize == 0 {
		return
	}
	limit := e.settings.SignalCap.Value
	for pair, difference := range differences {
		signal := min(max(difference/meanSize, -limit), limit)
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
