package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

// choosingPasses is the number of times that each job looks for a better pool.
const choosingPasses = 2

// allocatePools chooses a pool for each job, and then shares out each pool among its jobs.
func (a *Allocator) allocatePools(obs *env.Observation, bids []Bid, preferred []*cachedClass, plan *env.Plan) {
	c := &a.pools
	c.makeOffers(obs, bids, preferred, &a.classes)
	c.choose(obs)
	for pool := range obs.Pools {
		a.allocatePool(obs, c.biddersIn(pool, obs, func(j *env.Job, o *offer) bool {
			return o == c.chosen[j.Index]
		}), plan.FreeIn(pool), plan)
	}

	// Shapes come in whole GPUs, so a job may have got nothing while another pool has some to spare.
	for pool := range obs.Pools {
		if plan.FreeIn(pool).GPUs > 0 {
			a.allocatePool(obs, c.biddersIn(pool, obs, func(j *env.Job, _ *offer) bool {
				return plan.Granted(j) == job.Shape{}
			}), plan.FreeIn(pool), plan)
		}
	}
}

// A poolChooser decides in which pool each job bids. Running jobs start where they are. Then each job in turn
// goes to the pool where it adds the most to the total worth, which is its own worth there less that of the
// steps which it displaces. So a fast pool goes to the jobs that gain most from it, and not to the first that ask.
type poolChooser struct {
	offers  []offer
	first   []int    // The offers of job i are those from first[i] up to first[i+1].
	chosen  []*offer // This is indexed by job, and is nil for a job that has no pool yet.
	before  []*offer // This is a copy of chosen, from which a trial can be undone.
	steps   []hullStep
	books   []orderBook // This is indexed by pool.
	ceiling ceiling

	claim   allocate.Job // This is scratch memory for addSteps.
	bidders bidders      // This is the memory of the result of biddersIn.
}

// choose sets each job's chosen offer.
func (c *poolChooser) choose(obs *env.Observation) {
	assignBuckets(c.steps)
	c.books = c.books[:0]
	for _, pool := range obs.Pools {
		c.books = append(c.books, orderBook{capacity: float64(pool.Capacity.GPUs)})
	}
	c.chosen = c.chosen[:0]
	for i, j := range obs.Jobs {
		c.chosen = append(c.chosen, nil)
		if j.Running() {
			c.move(i, c.offerIn(i, j.Pool))
		}
	}
	for range choosingPasses {
		moved := false
		for i := range obs.Jobs {
			before := c.chosen[i]
			c.move(i, nil)
			c.move(i, c.bestOffer(i))
			moved = moved || c.chosen[i] != before
		}
		if !moved {
			break
		}
	}
	if len(obs.Jobs) <= maxSwappingJobs {
		c.tryEvictions()
	}
}

// worth returns the total worth of the steps that have room.
func (c *poolChooser) worth() (total float64) {
	for pool := range c.books {
		total += c.books[pool].worth()
	}
	return total
}

// move makes an offer, which may be nil, the chosen one of a job.
func (c *poolChooser) move(index int, to *offer) {
	if from := c.chosen[index]; from != nil {
		c.books[from.class.pool].remove(c.steps[from.start:from.end])
	}
	if to != nil {
		c.books[to.class.pool].add(c.steps[to.start:to.end])
	}
	c.chosen[index] = to
}

// bestOffer returns the offer with which a job that has no pool would add the most worth.
func (c *poolChooser) bestOffer(index int) *offer {
	offers := c.offersOf(index)
	best := &offers[0]
	if len(offers) == 1 {
		return best
	}
	bestGain := math.Inf(-1)
	for k := range offers {
		o := &offers[k]
		if gain := c.books[o.class.pool].gain(c.steps[o.start:o.end]); gain > bestGain {
			best = o
			bestGain = gain
		}
	}
	return best
}

// offersOf returns the offers of a job.
func (c *poolChooser) offersOf(index int) []offer {
	return c.offers[c.first[index]:c.first[index+1]]
}

// offerIn returns a job's offer in a pool, or nil if the job cannot run there.
func (c *poolChooser) offerIn(index, pool int) *offer {
	offers := c.offersOf(index)
	for k := range offers {
		if offers[k].class.pool == pool {
			return &offers[k]
		}
	}
	return nil
}

// biddersIn returns the jobs that have an offer in a pool and that pass a test. They are valid until the next call.
func (c *poolChooser) biddersIn(pool int, obs *env.Observation, passes func(*env.Job, *offer) bool) *bidders {
	b := &c.bidders
	*b = bidders{jobs: b.jobs[:0], bids: b.bids[:0], classes: b.classes[:0]}
	for i, j := range obs.Jobs {
		if o := c.offerIn(i, pool); o != nil && passes(j, o) {
			b.jobs = append(b.jobs, j)
			b.bids = append(b.bids, o.bid)
			b.classes = append(b.classes, o.class)
		}
	}
	return b
}
