package bid

import (
	"math"

	"github.com/allot-sched/allot/env"
)

// An offer is what one pool could be worth to one job.
type offer struct {
	class      *cachedClass
	bid        Bid
	start, end int // The offer's steps are steps[start:end] of the chooser.

	surplus float64 // See [ceiling].
}

// A hullPoint is the cost and the value of an option.
type hullPoint struct {
	option      int // This is the option's index in its menu.
	cost, value float64
}

// exceeds reports whether p both costs more and is worth more than another point.
func (p hullPoint) exceeds(other hullPoint) bool {
	return p.cost > other.cost && p.value > other.value
}

// stepTo returns the step from p to another point, for a job of some weight.
func (p hullPoint) stepTo(to hullPoint, weight float64) hullStep {
	return hullStep{cost: to.cost - p.cost, worth: weight * (to.value - p.value)}
}

// A hullStep is a step along the concave hull of a frontier.
type hullStep struct {
	cost, worth float64
	bucket      int
}

// makeOffers lists the offers of every job, given the preferred class of each.
func (c *poolChooser) makeOffers(obs *env.Observation, bids []Bid, preferred []*cachedClass, cache *classCache) {
	c.offers = c.offers[:0]
	c.first = c.first[:0]
	c.steps = c.steps[:0]
	for i, j := range obs.Jobs {
		c.first = append(c.first, len(c.offers))
		for _, class := range j.Menu.Classes {
			c.offers = append(c.offers, offer{})
			o := &c.offers[len(c.offers)-1]
			o.class = cache.find(class)
			o.bid = bids[i]
			logSpeedup := o.class.logPeak - preferred[i].logPeak
			if o.bid.Optimism != 0 {
				uncertainty := j.UncertaintyAt(class.Pool, class.Frontier[class.Knee].Shape)
				logSpeedup += math.Log2E * o.bid.Optimism * uncertainty
			}
			o.bid.LogWeight += levelCurvature(curvatureLevel(o.bid.Curvature)) * logSpeedup
			c.addSteps(o, j, obs)
		}
	}
	c.first = append(c.first, len(c.offers))
}

// addSteps lists the steps of an offer. What the job holds is one of its
// options, and is worth more for needing no restart.
func (c *poolChooser) addSteps(o *offer, j *env.Job, obs *env.Observation) {
	claim := &c.claim
	applyBid(claim, j, &o.bid, o.class, logRestart(j, obs))
	o.start = len(c.steps)
	held := hullPoint{cost: claim.Held.Cost, value: claim.Held.Value}
	var from hullPoint
	for _, to := range o.class.menu(curvatureLevel(o.bid.Curvature)).hull {
		if to.option >= claim.Limit {
			break
		}
		if held.cost <= to.cost && held.exceeds(from) {
			c.addStep(o.start, from.stepTo(held, claim.Weight))
			from = held
		}
		if to.exceeds(from) {
			c.addStep(o.start, from.stepTo(to, claim.Weight))
			from = to
		}
	}
	if held.exceeds(from) {
		c.addStep(o.start, from.stepTo(held, claim.Weight))
	}
	o.end = len(c.steps)
}

// addStep appends a step to those from start on. It merges the step with any
// that are less steep, to keep the hull concave.
func (c *poolChooser) addStep(start int, s hullStep) {
	for len(c.steps) > start {
		last := c.steps[len(c.steps)-1]
		if last.worth*s.cost >= s.worth*last.cost {
			break
		}
		s.cost += last.cost
		s.worth += last.worth
		c.steps = c.steps[:len(c.steps)-1]
	}
	c.steps = append(c.steps, s)
}
