package bound

import "math"

// A solver finds best(j), as the package comment defines it, for one job at a time.
type solver struct {
	intervals []interval

	// taken holds the cheapest work of the intervals that the current job has tried so far.
	taken knapsack

	// segmentsSeen measures the effort of the whole search.
	segmentsSeen int

	round        int // round counts the times that the prices have changed.
	cornerMemory []corner
}

// pricedIntervals returns every interval but the last, which is endless and free.
func (s *solver) pricedIntervals() []interval { return s.intervals[:len(s.intervals)-1] }

// A solution is one way for a job to finish. The job takes all the work before the finish
// time whose unit price is below priceLimit, and what it still needs at priceLimit.
type solution struct {
	cost       float64 // cost is the job's JCT plus its payment.
	finish     float64
	priceLimit float64
}

// solve returns the least that a job's JCT and payment can add up to, and adds the resources
// that the job then takes to the intervals. It tries each interval as the one to finish in.
func (s *solver) solve(j *relaxedJob) float64 {
	for s.intervals[j.firstInterval].end <= j.start {
		j.firstInterval++
	}
	s.taken.reset()
	best := solution{cost: math.Inf(1)}
	for i := j.firstInterval; i < len(s.intervals); i++ {
		v := &s.intervals[i]
		if v.start-j.submit >= best.cost {
			break // From here on, the JCT alone costs more than the best solution.
		}
		if candidate, ok := s.finishIn(j, v); ok && candidate.cost < best.cost {
			best = candidate
		}
	}
	s.recordUse(j, best)
	return best.cost
}

// finishIn returns the job's best solution that finishes in an interval. It reports false if
// the job cannot finish by the interval's end, or does as well by finishing before the interval.
//
// The intervals must be tried in order. Before a call, s.taken holds the cheapest work of the
// earlier intervals, up to the job's need. After the call, that includes this interval.
func (s *solver) finishIn(j *relaxedJob, v *interval) (best solution, ok bool) {
	from := max(v.start, j.start)
	length := v.end - from
	if math.IsInf(v.end, 1) {
		length = 2 * j.work / j.shapes.peakSpeed // This is more time than the job can need.
	}
	hull, scale := s.hull(j.shapes, v)
	corner, breakEven := breakEvenCorner(hull, scale)

	// Running into this interval pays only if work is missing, or some is dearer than breakEven.
	taken := &s.taken
	worthRunning := taken.work < j.work || taken.highestPrice() > breakEven

	// Take the interval's work as if the job ran until the interval's end. A job that runs
	// here uses every segment up to breakEven. Any other segment is of use only if work is
	// missing, or if the segment replaces dearer work.
	for k := range hull {
		s.segmentsSeen++
		unitPrice := scale * hull[k].unitPrice
		used := worthRunning && unitPrice <= breakEven
		if !used && taken.work >= j.work && unitPrice >= taken.highestPrice() {
			break
		}
		taken.add(item{unitPrice: unitPrice, work: length * hull[k].addedSpeed})
	}
	taken.trim(j.work, breakEven)
	if taken.work < j.work {
		return solution{}, false
	}

	// Any surplus that is left costs at most breakEven, so the job gains more by finishing
	// early than by giving back the dearest work. Each second that it saves gives back the
	// corner's speed in work, and the corner's price in payment.
	if worthRunning {
		saved := min((taken.work-j.work)/corner.endSpeed, length)
		finish := from + length - saved
		best = solution{
			cost:       finish - j.submit + taken.payment - saved*scale*corner.endPrice,
			finish:     finish,
			priceLimit: max(breakEven, taken.highestPrice()),
		}
	}

	// A job that finishes in a later interval keeps only the cheapest work that it needs.
	taken.trim(j.work, math.Inf(-1))
	return best, worthRunning
}

// breakEvenCorner returns the least value of (1 + price) / speed over a hull's corners, and
// the segment that ends at that corner. Along a convex hull the value falls and then rises.
func breakEvenCorner(hull []segment, scale float64) (corner *segment, breakEven float64) {
	corner = &hull[0]
	breakEven = math.Inf(1)
	for k := range hull {
		unitCost := (1 + scale*hull[k].endPrice) / hull[k].endSpeed
		if unitCost > breakEven {
			break
		}
		if unitCost < breakEven {
			corner = &hull[k]
			breakEven = unitCost
		}
	}
	return corner, breakEven
}

// recordUse adds the resources that a job's solution takes to the intervals. The sums steer
// the search for prices, and are no part of the bound itself.
func (s *solver) recordUse(j *relaxedJob, chosen solution) {
	var belowLimit, atLimit float64
	s.eachItem(j, chosen, func(_ *interval, _ *segment, it item) {
		if it.unitPrice == chosen.priceLimit {
			atLimit += it.work
		} else {
			belowLimit += it.work
		}
	})
	s.eachItem(j, chosen, func(v *interval, seg *segment, it item) {
		work := it.work
		if it.unitPrice == chosen.priceLimit && work > 0 {
			// The items at the limit share, in proportion, the work that the job still needs.
			work *= max(j.work-belowLimit, 0) / atLimit
		}
		used := &v.pools[seg.pool].used
		used[cpu] += work * seg.unitUse[cpu]
		used[gpu] += work * seg.unitUse[gpu]
		if seg.startPool != seg.pool {
			used = &v.pools[seg.startPool].used
			used[cpu] -= work * seg.unitFreed[cpu]
			used[gpu] -= work * seg.unitFreed[gpu]
		}
	})
}

// eachItem calls visit for each item that lies before a solution's finish and within its price limit.
func (s *solver) eachItem(j *relaxedJob, chosen solution, visit func(*interval, *segment, item)) {
	for i := j.firstInterval; i < len(s.intervals) && s.intervals[i].start < chosen.finish; i++ {
		v := &s.intervals[i]
		length := min(v.end, chosen.finish) - max(v.start, j.start)
		hull, scale := s.hull(j.shapes, v)
		for k := range hull {
			unitPrice := scale * hull[k].unitPrice
			if unitPrice > chosen.priceLimit {
				break
			}
			visit(v, &hull[k], item{unitPrice: unitPrice, work: length * hull[k].addedSpeed})
		}
	}
}
