package bid

import "github.com/allot-sched/allot/internal/scratch"

// With up to maxSwappingJobs jobs, one job can fill a pool, and two jobs may gain only if both move.
// More jobs are each a small part of a pool, so that single moves are enough.
const maxSwappingJobs = 24

// A ceiling tells what the jobs could be worth at most in other pools. Most evictions fail, and the ceiling
// shows that for many of them in advance. It is the Lagrangian bound: with any price for each pool's GPUs,
//
//	surplus of an offer = Σ max(worth - price × cost, 0) over the offer's steps
//	total worth        <= Σ price × capacity over the pools + Σ surplus over the chosen offers
type ceiling struct {
	// worth and bound are the two sides of that inequality, for the offers that are chosen now.
	worth, bound float64

	// prices and regrets are indexed by pool. A pool's regret is how much the
	// bound would rise if each of its jobs chose the offer with the most surplus.
	prices, regrets []float64

	bestSurplus []float64 // This is indexed by job.
}

// setCeiling sets the ceiling and the offers' surpluses, at the prices that the chosen offers give the pools.
func (c *poolChooser) setCeiling() {
	top := &c.ceiling
	top.worth = c.worth()
	top.bound = 0
	top.prices = scratch.Grow(top.prices, len(c.books))
	top.regrets = scratch.Grow(top.regrets, len(c.books))
	top.bestSurplus = scratch.Grow(top.bestSurplus, len(c.chosen))
	for pool := range c.books {
		top.prices[pool] = c.books[pool].price()
		top.regrets[pool] = 0
		top.bound += top.prices[pool] * c.books[pool].capacity
	}
	for i, chosen := range c.chosen {
		best := 0.0
		offers := c.offersOf(i)
		for k := range offers {
			o := &offers[k]
			o.surplus = surplusAt(top.prices[o.class.pool], c.steps[o.start:o.end])
			best = max(best, o.surplus)
		}
		top.bestSurplus[i] = best
		top.bound += chosen.surplus
		top.regrets[chosen.class.pool] += best - chosen.surplus
	}
}

// surplusAt returns the surplus of an offer's steps, each of which is less steep than the one before.
func surplusAt(price float64, steps []hullStep) (surplus float64) {
	for _, s := range steps {
		if s.worth <= price*s.cost {
			break
		}
		surplus += s.worth - price*s.cost
	}
	return surplus
}

// tryEvictions lets each job try each of its other pools, at the expense of the jobs there.
func (c *poolChooser) tryEvictions() {
	c.setCeiling()
	for i := range c.chosen {
		offers := c.offersOf(i)
		for k := range offers {
			if c.tryEvicting(i, &offers[k]) {
				c.setCeiling()
			}
		}
	}
}

// tryEvicting moves a job to a pool, and lets the jobs that were there move elsewhere.
// It reports whether the total worth has risen, and otherwise undoes all that.
func (c *poolChooser) tryEvicting(index int, to *offer) bool {
	const clearlyMore = 1 + 1e-6
	pool := to.class.pool
	needed := clearlyMore * c.ceiling.worth
	atMost := c.ceiling.bound + to.surplus - c.chosen[index].surplus + c.ceiling.regrets[pool]
	if to == c.chosen[index] || c.books[pool].demand == 0 || atMost <= needed {
		return false
	}
	c.before = append(c.before[:0], c.chosen...)
	c.move(index, to)
	for i, o := range c.before {
		if i != index && o.class.pool == pool && atMost > needed {
			c.move(i, nil)
			c.move(i, c.bestOffer(i))
			atMost -= c.ceiling.bestSurplus[i] - c.chosen[i].surplus
		}
	}
	if atMost > needed && c.worth() > needed {
		return true
	}
	for i, o := range c.before {
		if c.chosen[i] != o {
			c.move(i, o)
		}
	}
	return false
}
