package bid

import (
	"math/rand/v2"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
)

// randomChooser returns a chooser in which each job has an offer in each pool, and has chosen one at random.
func randomChooser(jobs, pools int, rng *rand.Rand) *poolChooser {
	c := &poolChooser{first: []int{0}, chosen: make([]*offer, jobs)}
	for range jobs {
		for pool := range pools {
			start := len(c.steps)
			for range 1 + rng.IntN(6) {
				c.addStep(start, hullStep{cost: float64(1 + rng.IntN(4)), worth: rng.ExpFloat64()})
			}
			c.offers = append(c.offers, offer{class: &cachedClass{pool: pool}, start: start, end: len(c.steps)})
		}
		c.first = append(c.first, len(c.offers))
	}
	assignBuckets(c.steps)
	for range pools {
		c.books = append(c.books, orderBook{capacity: float64(1 + rng.IntN(16))})
	}
	for i := range jobs {
		c.move(i, c.offerIn(i, rng.IntN(pools)))
	}
	return c
}

func TestNoChoiceOfPoolsIsWorthMoreThanItsCeiling(t *testing.T) {
	const (
		jobs, pools = 6, 3
		rounding    = 1e-9
	)
	rng := seed.Rand(1)
	for range 200 {
		c := randomChooser(jobs, pools, rng)
		c.setCeiling()
		bound := c.ceiling.bound
		if bound > 1.1*c.ceiling.worth {
			t.Fatalf("the ceiling %g is too far above the worth %g to be of use", bound, c.ceiling.worth)
		}
		for range 20 {
			i := rng.IntN(jobs)
			to := c.offerIn(i, rng.IntN(pools))
			bound += to.surplus - c.chosen[i].surplus
			c.move(i, to)
			if c.worth() > bound+rounding {
				t.Fatalf("the worth %g is above the ceiling %g", c.worth(), bound)
			}
		}
	}
}
