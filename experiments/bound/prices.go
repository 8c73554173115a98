package bound

import (
	"math"
	"slices"
)

// This file chooses the intervals and their prices. Its choices affect how tight the bound
// is. Whether the bound is valid depends only on setPrices, which must value the capacity
// at the same prices that the jobs pay.

// An interval is a stretch of time with one price for each resource of each pool.
type interval struct {
	index      int
	start, end float64
	pools      []poolPrices
}

// poolPrices are the prices of one pool in one interval.
type poolPrices struct {
	// The prices that jobs pay are scale * directions[direction]. A hull depends only on
	// the direction, so that each class of jobs needs just one hull for each direction.
	scale     float64
	direction int

	// used is the resource-seconds that the jobs have taken in the current round.
	used vector

	// logPrice holds the logarithms of the search's prices, before they are rounded to a
	// direction. excess is a moving average of the excess demand over the rounds.
	logPrice vector
	excess   vector
}

// The logarithm of a CPU's price over a GPU's is rounded to a multiple of logRatioStep,
// from -maxLogRatio to maxLogRatio.
const (
	maxLogRatio  = 8
	logRatioStep = 0.125
)

// directions holds a price vector for each rounded ratio, with 1 for the dearer resource.
var directions = newDirections()

func newDirections() []vector {
	var all []vector
	for logRatio := float64(-maxLogRatio); logRatio <= maxLogRatio; logRatio += logRatioStep {
		all = append(all, vector{cpu: min(math.Exp(logRatio), 1), gpu: min(math.Exp(-logRatio), 1)})
	}
	// At either end of the range, the cheaper resource is free.
	all[0][cpu] = 0
	all[len(all)-1][gpu] = 0
	return all
}

// nearestDirection returns the index of the direction that is nearest to some prices.
func nearestDirection(logPrice vector) int {
	logRatio := logPrice[cpu] - logPrice[gpu]
	index := int(math.Round((logRatio + maxLogRatio) / logRatioStep))
	return min(max(index, 0), len(directions)-1)
}

// While jobs arrive, time is cut in two ways at once: into parts with equal numbers of
// arrivals, and into parts of equal length. The time after the last arrival is cut into
// parts that grow geometrically, of which the first is the share firstTailShare of that time.
const (
	partsByArrivals = 160
	partsByTime     = 80
	partsOfTail     = 80
	firstTailShare  = 1e-3
)

// newIntervals cuts time into intervals, from the first job's earliest start. The last
// interval has no end, and its prices stay at 0. In every other interval, the whole
// capacity of each resource of each pool starts at a price of 1 a second.
func newIntervals(jobs []relaxedJob, capacity []vector) []interval {
	first, last := jobs[0].start, jobs[len(jobs)-1].start
	var edges []float64
	for i := range partsByArrivals {
		edges = append(edges, jobs[i*len(jobs)/partsByArrivals].start)
	}
	for i := range partsByTime + 1 {
		edges = append(edges, first+(last-first)*float64(i)/partsByTime)
	}
	tail := tailLength(jobs, capacity)
	for i := range partsOfTail + 1 {
		edges = append(edges, last+tail*math.Pow(firstTailShare, 1-float64(i)/partsOfTail))
	}
	slices.Sort(edges)
	edges = append(slices.Compact(edges), math.Inf(1))

	initial := make([]poolPrices, len(capacity))
	for pool, c := range capacity {
		initial[pool].logPrice = vector{cpu: math.Log(1 / c[cpu]), gpu: math.Log(1 / c[gpu])}
	}
	intervals := make([]interval, len(edges)-1)
	for i := range intervals {
		intervals[i] = interval{index: i, start: edges[i], end: edges[i+1], pools: slices.Clone(initial)}
	}
	return intervals
}

// tailLength returns a generous estimate of how long the cluster stays busy after the last
// arrival. With every job at its smallest shape, the estimate is the longest job's duration,
// plus twice the time for which all the jobs would fill their preferred pools.
func tailLength(jobs []relaxedJob, pools []vector) float64 {
	var longest, total float64
	for _, j := range jobs {
		smallest := j.shapes.sets[0].options[0]
		capacity := pools[j.shapes.sets[0].pool]
		duration := j.work / smallest.speed
		dominantShare := max(smallest.demand[cpu]/capacity[cpu], smallest.demand[gpu]/capacity[gpu])
		longest = max(longest, duration)
		total += duration * dominantShare
	}
	return longest + 2*total
}

// setPrices begins a round. It rounds the search's prices to directions, and returns V,
// the price of all the capacity at those rounded prices.
func setPrices(intervals []interval, capacity []vector) float64 {
	total := 0.0
	for _, v := range intervals {
		for pool := range v.pools {
			p := &v.pools[pool]
			p.direction = nearestDirection(p.logPrice)
			p.scale = math.Exp(max(p.logPrice[cpu], p.logPrice[gpu]))
			p.used = vector{}
			total += p.scale * directions[p.direction].dot(capacity[pool]) * (v.end - v.start)
		}
	}
	return total
}

const (
	// smoothing is the weight of the latest round in the moving average of excess demand.
	smoothing = 0.5

	// poolResponse is how strongly a pool's price follows the pool's own load.
	poolResponse = 1

	// minCapacityPrice is the least price a second of all the cluster's GPUs. The floor
	// lets a price rise again within a few rounds.
	minCapacityPrice = 1e-4
)

// adjustPrices ends a round by moving each price toward the balance of demand and capacity.
// With load for the share of a resource's capacity that the jobs took, the excess demand is
//
//	2 * log((load + 1) / 2)
//
// That is about load - 1 near the balance. It is finite at no load, and grows slowly with overload.
//
// With several pools, a small difference in price sends all jobs to one pool. So the prices move together
// by the load of the whole cluster, and move apart only gently, by each pool's difference from that load.
func adjustPrices(intervals []interval, pools []vector, stepSize float64) {
	for pool, capacity := range pools {
		// The floor for CPUs is lower, so that their price can reach the direction in which they are free.
		floor := vector{
			cpu: math.Log(minCapacityPrice/capacity[cpu]) - maxLogRatio,
			gpu: math.Log(minCapacityPrice / capacity[gpu]),
		}
		for _, v := range intervals {
			p := &v.pools[pool]
			for r := range capacity {
				load := p.used[r] / capacity[r] / (v.end - v.start)
				excess := 2 * math.Log(load/2+0.5)
				if len(pools) > 1 {
					overall := v.overallLoad(pools, r)
					excess = 2*math.Log(overall/2+0.5) + poolResponse*(load-overall)/(max(load, overall)+1)
				}
				p.excess[r] += smoothing * (excess - p.excess[r])
				p.logPrice[r] = max(p.logPrice[r]+stepSize*p.excess[r], floor[r])
			}
		}
	}
}

// overallLoad returns the load on one resource of all pools together, with each pool weighted by its price.
func (v *interval) overallLoad(pools []vector, r int) float64 {
	var used, offered float64
	for pool, capacity := range pools {
		used += v.pools[pool].scale * v.pools[pool].used[r]
		offered += v.pools[pool].scale * capacity[r]
	}
	return used / offered / (v.end - v.start)
}
