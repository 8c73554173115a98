package agent

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/traces"
)

// A Run is one call of [Train] in one process. Its methods give a [Learner] all that it needs.
type Run struct {
	problem    *Problem
	options    Options
	parameters map[string]float64
	start      *Policy   // This is the policy to fine-tune, or nil.
	sources    []*source // The first source is the problem itself, and its others follow.

	// startValidation is the validation of the starting weights, once it is needed.
	startValidation *validation

	checkpoint *checkpoint
	folder     *folder    // The folder is nil on every rank but 0.
	initRand   *rand.Rand // The initial weights of all networks are drawn from this generator, in turn.

	pool    *workerPool
	device  nn.Device
	players []*player // Each thread of the pool has one player.
	scores  []float64 // These are the scores of the training episodes of the present iteration.
}

// Problem returns what there is to learn from. The caller must not change it.
func (r *Run) Problem() *Problem { return r.problem }

// Config returns the simulator's settings for training episodes.
func (r *Run) Config() env.Config { return r.sources[0].training }

// Learning returns the run's settings, with their defaults filled in.
func (r *Run) Learning() Learning { return r.options.Learning }

// Spec returns the shape of the policy's network.
func (r *Run) Spec() nn.Spec { return r.checkpoint.Best.Spec }

// Sampler returns the source of windows of the problem's earlier jobs, which are those to learn from.
func (r *Run) Sampler() traces.Sampler { return r.sources[0].sampler }

// Device returns the device that runs the networks, from which a learner can get an [nn.Trainer].
func (r *Run) Device() nn.Device { return r.device }

// Threads returns the number of threads that the run may use in this process.
func (r *Run) Threads() int { return r.options.threads() }

// Group returns the processes that share the run. It is never nil.
func (r *Run) Group() Group { return r.options.Group }

// Networks returns networks of the policy's shape, each for one goroutine. They serve a
// learner that steps environments itself. [Run.Play] and validation overwrite their weights.
func (r *Run) Networks() []nn.Network {
	var networks []nn.Network
	for _, p := range r.players {
		networks = append(networks, p.network)
	}
	return networks
}

// Constants returns the constants of a heuristic, as they were fitted to the training jobs.
func (r *Run) Constants(name string) heuristic.Constants {
	return r.checkpoint.Best.Constants[name]
}

// Parameter returns the value of a hyperparameter. It panics unless the learner's [Method] declares the name.
func (r *Run) Parameter(name string) float64 {
	value, ok := r.parameters[name]
	if !ok {
		panic(fmt.Sprintf("allot: the learner %q has not declared the parameter %q", r.options.Learner, name))
	}
	return value
}

// Rand returns a generator that depends only on the run's seed and on the keys, such as the
// iteration and the index of an episode. Equal keys give equal numbers on every thread and
// rank, and after a resume. Rand may be called from many goroutines.
func (r *Run) Rand(keys ...uint64) *rand.Rand {
	return seed.Rand(slices.Concat([]uint64{r.options.Seed}, keys)...)
}

// State returns the learner's state of a name. Every checkpoint holds what the state holds between
// two iterations, and a resumed run gets that back. A learner must ask for all of its states when it is made.
//
// In a new run the state's weights are the result of initial or, if initial is nil, a copy
// of the policy's starting weights. They may be any finite numbers, and their count may change.
func (r *Run) State(name string, initial func(*rand.Rand) []float32) *nn.State {
	if state, ok := r.checkpoint.states[name]; ok {
		return state
	}
	var weights []float32
	if initial == nil {
		weights = slices.Clone(r.checkpoint.Best.Weights)
	} else {
		weights = initial(r.initRand)
	}
	state := nn.NewState(weights)
	r.checkpoint.states[name] = state
	return state
}

// CountDecisions adds to the run's total of job-decisions. [Run.Play] counts its own, so only a learner that
// steps environments itself calls CountDecisions. Every rank must call it, with the count of that rank.
func (r *Run) CountDecisions(count int) error {
	total := []float64{float64(count)}
	if err := r.Group().Sum(total); err != nil {
		return err
	}
	r.checkpoint.Decisions += int64(total[0])
	return nil
}

// say tells the user what the run is doing. Only rank 0 speaks.
func (r *Run) say(format string, args ...any) {
	if r.options.Say != nil && r.folder != nil {
		r.options.Say(fmt.Sprintf(format, args...))
	}
}
