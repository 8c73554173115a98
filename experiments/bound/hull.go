package bound

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// A shapeSet holds the shapes that a class of jobs may take in the relaxed problem.
type shapeSet struct {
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

	// unitPrice and unitUse are the price and the resource-seconds of a unit of the work
	// that the segment adds.
	unitPrice float64
	unitUse   vector

	// endSpeed and endPrice are the speed and the price a second at the segment's faster corner.
	endSpeed float64
	endPrice float64
}

// newShapeSet returns the shapes of a job's class. It tries every shape that the cluster
// can hold, and it uses the job's true curve, not the one that policies are told.
func newShapeSet(j job.Job, cluster job.Cluster) *shapeSet {
	class := j.Class
	perNode := class.Model.Fill(cluster.Node, job.Shape{Workers: class.Max.Workers}).Workers
	set := &shapeSet{hulls: make([][]segment, len(directions))}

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
			speed := j.Curve.Ceiling(shape, perNode)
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
	var corner option
	for corner.speed < s.peakSpeed {
		next, unitPrice := s.nextCorner(corner, price)
		addedSpeed := next.speed - corner.speed
		segments = append(segments, segment{
			addedSpeed: addedSpeed,
			unitPrice:  unitPrice,
			unitUse: vector{
				cpu: (next.demand[cpu] - corner.demand[cpu]) / addedSpeed,
				gpu: (next.demand[gpu] - corner.demand[gpu]) / addedSpeed,
			},
			endSpeed: next.speed,
			endPrice: price.dot(next.demand),
		})
		corner = next
	}
	return segments
}

// nextCorner returns the faster option that adds the least price for the speed that it adds
// to a corner, together with that ratio.
func (s *shapeSet) nextCorner(corner option, price vector) (next option, unitPrice float64) {
	next = corner
	unitPrice = math.Inf(1)
	for _, o := range s.options {
		if o.speed <= corner.speed {
			continue
		}
		slope := (price.dot(o.demand) - price.dot(corner.demand)) / (o.speed - corner.speed)
		if slope <= unitPrice {
			next = o
			unitPrice = slope
		}
	}
	return next, unitPrice
}
