package bound

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// A shapeSet holds the shapes that a class of jobs may take in one pool of the relaxed problem.
type shapeSet struct {
	pool int

	// options lists the shapes that are faster than every shape with no more workers and no
	// more PS, smallest first. The other shapes are never worth their price.
	options   []option
	peakSpeed float64

	// hulls caches the hull for each direction of prices.
	hulls [][]segment
}

// An option is a shape's demand, with the speed that no placement of the shape exceeds.
type option struct {
	demand vector
	speed  float64
}

// A segment leads from one corner of a hull to the next. Its prices are for a scale of 1.
type segment struct {
	addedSpeed float64

	// unitPrice and unitUse are the price and the resource-seconds in pool of a unit of the work
	// that the segment adds. If the segment starts in another pool, unitFreed is what it gives back there.
	unitPrice          float64
	unitUse, unitFreed vector
	pool, startPool    int32

	// These are the speed, the price a second and the demand at the segment's faster corner.
	endSpeed  float64
	endPrice  float64
	endDemand vector
}

func newSegment(from, to *corner) segment {
	s := segment{
		addedSpeed: to.speed - from.speed,
		unitPrice:  slope(from, to),
		pool:       int32(to.pool),
		startPool:  int32(from.pool),
		endSpeed:   to.speed,
		endPrice:   to.price,
		endDemand:  to.demand,
	}
	for r := range to.demand {
		if from.pool == to.pool {
			s.unitUse[r] = (to.demand[r] - from.demand[r]) / s.addedSpeed
		} else {
			s.unitUse[r] = to.demand[r] / s.addedSpeed
			s.unitFreed[r] = from.demand[r] / s.addedSpeed
		}
	}
	return s
}

// newShapeSet returns the shapes of a job's class. It tries every shape that the cluster
// can hold, and it uses the job's true curve, not the one that policies are told.
func newShapeSet(class *job.Class, truth job.Curve, cluster job.Cluster) *shapeSet {
	perNode := class.Model.Fill(cluster.Node, job.Shape{Workers: class.Max.Workers}).Workers
	set := &shapeSet{pool: class.Pool, hulls: make([][]segment, len(directions))}

	// fastest[ps] is the highest speed of the shapes so far that have at most ps PS.
	fastest := make([]float64, class.Max.PS+1)
	for workers := class.Min.Workers; workers <= class.Max.Workers; workers++ {
		for ps := class.Min.PS; ps <= class.Max.PS; ps++ {
			shape := job.Shape{Workers: workers, PS: ps}
			demand := class.Model.Demand(shape)
			if !cluster.Capacity().Holds(demand) {
				break
			}
			if ps > 0 {
				fastest[ps] = max(fastest[ps], fastest[ps-1])
			}
			speed := truth.Ceiling(shape, perNode)
			if speed > fastest[ps] {
				fastest[ps] = speed
				set.peakSpeed = max(set.peakSpeed, speed)
				set.options = append(set.options, option{demand: vectorOf(demand), speed: speed})
			}
		}
	}
	return set
}

// hull returns the lower convex hull of the options' points (speed, price) for a direction
// of prices. The segments lead from idleness to the peak speed, and their unit prices rise.
func (s *shapeSet) hull(direction int) []segment {
	if s.hulls[direction] == nil {
		s.hulls[direction] = s.newHull(directions[direction])
	}
	return s.hulls[direction]
}

// newHull builds a hull by gift wrapping, starting from the origin.
func (s *shapeSet) newHull(price vector) []segment {
	var segments []segment
	at := corner{pool: s.pool}
	for at.speed < s.peakSpeed {
		next := s.nextCorner(at, price)
		segments = append(segments, newSegment(&at, &next))
		at = next
	}
	return segments
}

// nextCorner returns the faster option that adds the least price for the speed that it adds to a corner.
func (s *shapeSet) nextCorner(from corner, price vector) corner {
	next := from
	leastSlope := math.Inf(1)
	for _, o := range s.options {
		if o.speed <= from.speed {
			continue
		}
		to := corner{option: o, pool: s.pool, price: price.dot(o.demand)}
		if unitPrice := slope(&from, &to); unitPrice <= leastSlope {
			next = to
			leastSlope = unitPrice
		}
	}
	return next
}
