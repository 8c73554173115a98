package bid

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// Curvatures are rounded to this many levels, so that the worth of each frontier
// point, and the best step from it, can be looked up.
const levels = 32

// A rung is a frontier point at one curvature. Rung 0 is having nothing, and
// rung i is point i-1.
type rung struct {
	job.Shape
	demand     job.Resources
	cost, rate float64
	value      float64 // at a weight of 1
	slope      float64 // to next
	next       int     // the later rung with the steepest gain; 0 from the last
	above      int     // the first rung that costs more
}

// A dossier holds what a policy has worked out about a class, with rungs for
// each level of curvature that has been asked for.
type dossier struct {
	class                 *job.Class
	features              classFeatures
	thriftyCost, kneeCost float32
	byLevel               [levels][]rung
}

func (d *dossier) ladder(level int) []rung {
	if d.byLevel[level] == nil {
		d.byLevel[level] = newLadder(d.class.Frontier, float64(level+1)/levels)
	}
	return d.byLevel[level]
}

func newLadder(frontier []job.Point, curvature float64) []rung {
	rungs := []rung{{above: 1}}
	for i, p := range frontier {
		rungs = append(rungs, rung{Shape: p.Shape, demand: p.Demand, cost: p.Cost, rate: p.Rate, value: math.Pow(p.Rate, curvature) / curvature, above: i + 2})
	}
	for i := len(rungs) - 2; i >= 0; i-- {
		r := &rungs[i]
		for k := i + 1; k > 0; k = rungs[k].next {
			if slope := (rungs[k].value - r.value) / (rungs[k].cost - r.cost); slope > r.slope*(1+1e-9) {
				r.slope, r.next = slope, k
			}
		}
	}
	return rungs
}

// A classCache finds the dossier of a class, mostly without hashing.
type classCache struct {
	recent [256]*dossier
	all    map[*job.Class]*dossier
}

// maxShelved keeps a long-lived policy, which meets new classes in every snapshot, from growing.
const maxShelved = 4096

func (s *classCache) find(c *job.Class) *dossier {
	slot := &s.recent[uint8(c.Serial)]
	if *slot == nil || (*slot).class != c {
		*slot = s.fetch(c)
	}
	return *slot
}

func (s *classCache) fetch(c *job.Class) *dossier {
	if s.all == nil || len(s.all) > maxShelved {
		s.all = map[*job.Class]*dossier{}
	}
	if s.all[c] == nil {
		s.all[c] = &dossier{class: c, features: newClassFeatures(c), thriftyCost: float32(c.Frontier[c.Thriftiest].Cost), kneeCost: float32(c.Frontier[c.Knee].Cost)}
	}
	return s.all[c]
}
