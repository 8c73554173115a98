package bid

import (
	"fmt"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// A Round is one decision of the bid policy, with the network left out. It gives each job's
// features, takes each job's outputs, and makes the plan. So an agent of any kind can take the network's place:
//
//	err := r.Start(obs)
//	for _, j := range r.Jobs() {
//		copy(r.Outputs(j), agent(r.Row(j)))
//	}
//	r.Finish(plan)
//
// A Round is used again for each decision, and the slices that it returns are valid until the next.
type Round struct {
	writer    rowWriter
	outputs   int // This is the number of outputs for each job.
	price     float64
	allocator Allocator

	obs     *env.Observation
	sorted  []*env.Job     // the jobs by rising GPU-time
	classes []*cachedClass // the preferred class of each job
	rows    []float32      // a row of features for each job
	out     []float32      // a row of outputs for each job
	bids    []Bid
}

// NewRounds returns some rounds with the built-in features, whose bids start from the price of a GPU-hour.
// The rounds share what they compute for each class of jobs, so together they serve one goroutine at a time.
func NewRounds(count int, gpuPrice float64) []Round {
	shared := map[uint64]*cachedClass{}
	rounds := make([]Round, count)
	for i := range rounds {
		rounds[i] = newRound(nn.Spec{Inputs: allFeatures, Outputs: outputs}, gpuPrice, nil)
		rounds[i].allocator.classes.all = shared
	}
	return rounds
}

// newRound returns a round with the inputs and outputs of a network.
func newRound(s nn.Spec, gpuPrice float64, extra []Feature) Round {
	return Round{
		writer:    rowWriter{width: s.Inputs, builtin: s.Inputs - len(extra), extra: slices.Clone(extra)},
		outputs:   s.Outputs,
		price:     bidPrice(gpuPrice),
		allocator: Allocator{classes: classCache{version1: IsVersion1(s)}},
	}
}

// Start begins a decision, and computes the features of its jobs.
func (r *Round) Start(obs *env.Observation) error {
	if n := r.writer.builtin; n != allFeatures && n != version1KnownFeatures && n != version1UnknownFeatures {
		return fmt.Errorf("a network with %d inputs does not fit the built-in features and %d extra ones",
			r.writer.width, len(r.writer.extra))
	}
	jobs := len(obs.Jobs)
	r.obs = obs
	r.classes = r.allocator.classes.findEach(obs.Jobs)
	r.rows = scratch.Grow(r.rows, jobs*r.writer.width)
	r.out = scratch.Grow(r.out, jobs*r.outputs)
	r.bids = scratch.Grow(r.bids, jobs)

	// The extra features come first, since one that sorts the jobs would reorder the slice that writeBuiltin returns.
	if err := r.writer.writeExtra(r.rows, obs); err != nil {
		return err
	}
	r.sorted = r.writer.writeBuiltin(r.rows, obs, r.classes)
	return nil
}

// Jobs returns the jobs from the shortest to the longest. A call of [env.Observation.SortedBy] reorders the slice.
func (r *Round) Jobs() []*env.Job {
	return r.sorted
}

// Row returns a job's features, in the order of [FeatureNames].
func (r *Round) Row(j *env.Job) []float32 {
	return r.rows[j.Index*r.writer.width:][:r.writer.width]
}

// Outputs returns the memory of a job's outputs, in the order of [OutputNames].
func (r *Round) Outputs(j *env.Job) []float32 {
	return r.out[j.Index*r.outputs:][:r.outputs]
}

// Finish fills an empty plan, once every job's outputs have been set.
func (r *Round) Finish(plan *env.Plan) {
	if err := r.makeBids(); err != nil {
		plan.Abort(err)
		return
	}
	r.allocate(plan)
}

func (r *Round) allocate(plan *env.Plan) {
	r.allocator.allocate(r.obs, r.bids, r.classes, plan)
}
