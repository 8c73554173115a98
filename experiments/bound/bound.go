// Package bound computes a mean JCT that no scheduler can beat.
//
// Put a price on the cluster's resources in each interval of time. At given
// prices, each job by itself buys its cheapest way to finish, counting its own JCT
// and what it pays. The sum over jobs, less the price of all capacity, is below
// the total JCT of every schedule, whatever the prices, because a schedule buys
// no more than there is. Raising the prices where demand exceeds capacity, and
// lowering them elsewhere, tightens the bound.
//
// Jobs are granted their best placement, any mix of shapes, and free resizing.
// They are charged the wait for the first boundary and their first start.
package bound

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// The search for prices stops after this many rounds, or this many steps of the
// jobs' purchases. Any stop is valid.
const (
	maxRounds = 300
	maxSteps  = 25_000_000
)

// An amount holds a number for CPUs and one for GPUs.
type amount [2]float64

func (a amount) dot(b amount) float64 { return a[0]*b[0] + a[1]*b[1] }

func amountOf(r job.Resources) amount { return amount{float64(r.CPUs), float64(r.GPUs)} }

// An interval of time has one price for each resource.
type interval struct {
	start, end float64
	logPrice   amount // as the search has it
	drift      amount // the smoothed excess demand
	used       amount // resource-seconds bought in this round

	// The price charged is scale times one of a few directions, so that each
	// class needs its hull only once for each.
	scale     float64
	direction int
}

// MeanJCT returns the bound for an episode.
func MeanJCT(c env.Config, jobs []job.Job) float64 {
	buyers := newBuyers(c, jobs)
	capacity := amountOf(c.Cluster().Capacity())
	m := market{intervals: newIntervals(buyers, capacity)}
	best := 0.0
	for _, b := range buyers {
		best += b.start - b.submit + b.work/b.menu.peak // the bound at prices of 0
	}
	for round, progress := 0, 0.0; progress < 1; round++ {
		total := -m.setPrices(capacity)
		for i := range buyers {
			total += m.buy(&buyers[i])
		}
		best = max(best, total)
		progress = max(float64(round)/maxRounds, float64(m.steps)/maxSteps)
		m.adjust(capacity, 0.8*math.Pow(0.025, progress))
	}
	return best / float64(len(jobs)) * (1 - 1e-9) // stays below an exact optimum despite rounding
}

// newIntervals cuts time finely where jobs arrive, and ever more coarsely after
// the last. The last interval has no end and no price.
func newIntervals(buyers []buyer, capacity amount) []interval {
	first, last := buyers[0].start, buyers[len(buyers)-1].start
	longest, total := 0.0, 0.0
	for _, b := range buyers {
		longest = max(longest, b.work/b.menu.options[0].speed)
		total += b.work / b.menu.options[0].speed * max(b.menu.options[0].demand[0]/capacity[0], b.menu.options[0].demand[1]/capacity[1])
	}
	const byArrival, byTime, after = 160, 80, 80
	var edges []float64
	for i := range byArrival {
		edges = append(edges, buyers[i*len(buyers)/byArrival].start)
	}
	for i := range byTime + 1 {
		edges = append(edges, first+(last-first)*float64(i)/byTime)
	}
	for i := range after + 1 {
		edges = append(edges, last+(longest+2*total)*math.Pow(1e-3, 1-float64(i)/after))
	}
	slices.Sort(edges)
	edges = append(slices.Compact(edges), math.Inf(1))
	intervals := make([]interval, len(edges)-1)
	for i := range intervals {
		intervals[i] = interval{start: edges[i], end: edges[i+1], logPrice: amount{math.Log(1 / capacity[0]), math.Log(1 / capacity[1])}}
	}
	return intervals
}

// setPrices rounds the search's prices to a direction, and returns the price of all capacity.
func (m *market) setPrices(capacity amount) (total float64) {
	for i := range m.intervals[:len(m.intervals)-1] {
		v := &m.intervals[i]
		v.direction, v.used = nearestDirection(v.logPrice[0]-v.logPrice[1]), amount{}
		v.scale = math.Exp(max(v.logPrice[0], v.logPrice[1]))
		total += v.scale * directions[v.direction].dot(capacity) * (v.end - v.start)
	}
	return total
}

// adjust moves each price toward the balance of demand and capacity.
func (m *market) adjust(capacity amount, rate float64) {
	for i := range m.intervals[:len(m.intervals)-1] {
		v := &m.intervals[i]
		for r := range capacity {
			excess := math.Log(v.used[r]/capacity[r]/(v.end-v.start)/2+0.5) * 2
			v.drift[r] += 0.5 * (excess - v.drift[r])
			v.logPrice[r] = max(v.logPrice[r]+rate*v.drift[r], math.Log(1e-4/capacity[r])-maxLogRatio*float64(1-r))
		}
	}
}
