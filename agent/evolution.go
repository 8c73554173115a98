package agent

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/stats"
)

// The settings of evolution strategies, for every scenario.
const (
	noiseDeviation = 0.05
	firstRate      = 0.01
	rateHalfLife   = 200 // iterations until the rate has halved; it then falls as 1/iteration
	averaging      = 0.1 // the newest weights' share of the running average
	signalCap      = 3   // times the mean size of an iteration's signals
)

// evolution is evolution strategies (Salimans et al., 2017). Each pair of
// policies, perturbed by one noise and its opposite, plays the same episode, and
// the log ratio of their scores tells the slope along that noise. Actions are
// never random, so nothing causes needless restarts.
type evolution struct {
	*run
	state, average *nn.State
	noise          []float32 // a perturbation is a slice of it, so none is ever sent or stored
	gradient       []float32
	weights        [][]float32 // by thread
	jobs           [][]job.Job
}

func (r *run) newEvolution() *evolution {
	size, rng := r.spec().Size(), seed.Rand(r.options.Seed, streamNoise)
	e := &evolution{
		run: r, state: r.checkpoint.states[0], average: r.checkpoint.states[1],
		noise: make([]float32, 1<<18+2*size), gradient: make([]float32, size),
		weights: make([][]float32, len(r.nets)), jobs: make([][]job.Job, len(r.nets)),
	}
	for i := range e.noise {
		e.noise[i] = float32(rng.NormFloat64())
	}
	return e
}

func (e *evolution) direction(iteration, pair int) []float32 {
	size := len(e.gradient)
	offset := seed.Mix(e.options.Seed, streamNoise, uint64(iteration), uint64(pair)) % uint64(len(e.noise)-size)
	return e.noise[offset:][:size]
}

func addScaled(dst []float32, factor float64, x []float32) {
	blas32.Axpy(float32(factor), blas32.Vector{N: len(x), Data: x, Inc: 1}, blas32.Vector{N: len(x), Data: dst, Inc: 1})
}

func (e *evolution) step(iteration int, m *Metrics) (decisions float64, err error) {
	pairs := e.options.Pairs
	// A wider layer sums more noise, so each weight gets less.
	scale := min(math.Sqrt(32/float64(e.spec().Width)), 1)
	outcomes, err := e.crew.play(2*pairs, func(thread, task int) (policy.Policy, []job.Job, error) {
		pair, sign := task/2, float64(1-2*(task%2))
		e.weights[thread] = append(e.weights[thread][:0], e.state.Weights...)
		addScaled(e.weights[thread], sign*scale*noiseDeviation, e.direction(iteration, pair))
		e.jobs[thread] = e.sampler.Draw(e.jobs[thread], seed.Rand(e.options.Seed, streamEpisode, uint64(iteration), uint64(pair)))
		return e.policies[thread], e.jobs[thread], e.nets[thread].SetWeights(e.weights[thread])
	})
	if err != nil {
		return 0, err
	}

	signals, typical := make([]float64, pairs), 0.0
	for pair := range signals {
		signals[pair] = math.Log(outcomes[2*pair].score / outcomes[2*pair+1].score)
		typical += math.Abs(signals[pair]) / float64(pairs)
	}
	clear(e.gradient)
	for pair, signal := range signals {
		if typical != 0 {
			addScaled(e.gradient, min(max(signal/typical, -signalCap), signalCap)/float64(pairs), e.direction(iteration, pair))
		}
	}
	e.state.Descend(e.gradient, float32(scale*firstRate/(1+float64(iteration)/rateHalfLife)))
	for i, w := range e.state.Weights {
		e.average.Weights[i] += averaging * (w - e.average.Weights[i])
	}
	all := pool(outcomes)
	m.TrainScore = stats.Optional(all.score)
	return all.decisions, nil
}

// candidate is the running average, which has less of each step's noise.
func (e *evolution) candidate() []float32 { return e.average.Weights }
