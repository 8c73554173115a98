package job

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
)

// A Point is a shape with what it needs and what it gives.
type Point struct {
	Shape
	Demand Resources
	Cost   float64 // dominant share, counted in GPUs
	Speed  float64 // packed on as few nodes as hold it

	Rate float64 // Speed over the peak speed; not set by [Class.At]

	// The rest is set on a frontier only.
	LogRate  float64 // to base 2
	Next     int     // the later point with the steepest gain for its cost; the frontier's length at its peak
	Previous int     // the point before this one on the concave hull, or -1 if there is none or this one is not on it
}

// A Class is what like jobs share on one cluster: a model, the shapes that they
// may take, and a request. It is read-only.
type Class struct {
	Model     *Model
	Assumed   bool // the trace named no model
	Perturbed bool // Model's curve has been given an error
	Min, Max  Shape

	// Request is the shape asked for, cut down if it is out of range or the
	// cluster cannot hold it.
	Request Point

	// Frontier lists the fastest shape at each cost, cheapest first. Each
	// point is faster than the one before.
	Frontier []Point

	// Thriftiest is the frontier point with the most speed for its cost, and
	// Knee the first within 90% of peak speed.
	Thriftiest, Knee int

	// Serial differs between classes. It lets a policy cache things by class cheaply.
	Serial uint64

	cluster Cluster
	known   Shape     // speeds holds shapes up to this one
	speeds  []float64 // by workers, then PS
}

// everyUpTo is the shape up to which a frontier considers every count of tasks.
// Beyond it counts grow by a sixteenth, which keeps huge jobs cheap.
var everyUpTo = Shape{64, 32}

var serials atomic.Uint64

// NewClass returns the class of jobs that may take shapes from least to most. A
// zero request means the knee. The result is nil if no shape fits the cluster.
func NewClass(m *Model, least, most, request Shape, cluster Cluster) *Class {
	c := &Class{Model: m, Min: least, Max: most, Serial: serials.Add(1), cluster: cluster}
	c.known = Shape{min(most.Workers, everyUpTo.Workers), min(most.PS, everyUpTo.PS)}
	c.speeds = make([]float64, (c.known.Workers+1)*(c.known.PS+1))
	var points []Point
	for _, w := range counts(least.Workers, most.Workers, everyUpTo.Workers) {
		for _, ps := range counts(least.PS, most.PS, everyUpTo.PS) {
			s := Shape{w, ps}
			speed := packedSpeed(m, s, cluster)
			if c.known.Holds(s) {
				c.speeds[w*(c.known.PS+1)+ps] = speed
			}
			if speed > 0 {
				points = append(points, c.At(s))
			}
		}
	}
	if len(points) == 0 {
		return nil
	}
	c.setFrontier(points)
	if c.Request = c.At(request); request == (Shape{}) {
		c.Request = c.Frontier[c.Knee]
	} else if c.Request.Speed == 0 {
		c.Request = c.Frontier[c.Within(c.Request.Cost)]
	}
	c.Request.Rate = c.Request.Speed / c.Peak().Speed
	return c
}

func counts(least, most, every int) (list []int) {
	for n := least; n < most; n++ {
		if list = append(list, n); n >= every {
			n += n / 16
		}
	}
	return append(list, most)
}

func packedSpeed(m *Model, s Shape, cluster Cluster) float64 {
	if !m.Runs(s) || !cluster.Capacity().Holds(m.Demand(s)) {
		return 0
	}
	p, fits := m.Pack(nil, s, cluster)
	if !fits {
		return 0
	}
	return m.Curve.Speed(p)
}

func (c *Class) setFrontier(points []Point) {
	slices.SortStableFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(b.Speed, a.Speed), a.Tasks()-b.Tasks())
	})
	peak := 0.0
	for _, p := range points {
		if p.Speed > peak*(1+1e-9) {
			c.Frontier, peak = append(c.Frontier, p), p.Speed
		}
	}
	for i := range c.Frontier {
		p := &c.Frontier[i]
		p.Rate, p.LogRate, p.Next, p.Previous = p.Speed/peak, math.Log2(p.Speed/peak), c.steepest(i+1, *p), -1
		if p.Rate < 0.9 {
			c.Knee = i + 1
		}
	}
	c.Thriftiest = c.steepest(0, Point{})
	for i := c.Thriftiest; c.Frontier[i].Next < len(c.Frontier); i = c.Frontier[i].Next {
		c.Frontier[c.Frontier[i].Next].Previous = i
	}
}

// steepest returns the point, from first on, that gains most over p for its cost.
func (c *Class) steepest(first int, p Point) int {
	best, slope := len(c.Frontier), 0.0
	for i := first; i < len(c.Frontier); i++ {
		if s := (c.Frontier[i].Speed - p.Speed) / (c.Frontier[i].Cost - p.Cost); s > slope*(1+1e-9) {
			best, slope = i, s
		}
	}
	return best
}

// Peak returns the fastest point.
func (c *Class) Peak() *Point { return &c.Frontier[len(c.Frontier)-1] }

// Within returns the last frontier point that costs no more than cost, or else the first.
func (c *Class) Within(cost float64) int {
	i := 0
	for i+1 < len(c.Frontier) && c.Frontier[i+1].Cost <= cost {
		i++
	}
	return i
}

// Allows reports whether a shape is in the class's range.
func (c *Class) Allows(s Shape) bool { return s.Holds(c.Min) && c.Max.Holds(s) }

// Speed returns the speed of a shape that is packed on as few nodes as hold it.
// It is 0 if the shape is out of range or does not fit the cluster.
func (c *Class) Speed(s Shape) float64 {
	switch {
	case !c.Allows(s):
		return 0
	case c.known.Holds(s):
		return c.speeds[s.Workers*(c.known.PS+1)+s.PS]
	}
	return packedSpeed(c.Model, s, c.cluster)
}

// Cost returns the dominant share of a demand, counted in GPUs.
func (c *Class) Cost(demand Resources) float64 {
	node := c.cluster.Node
	return max(float64(demand.GPUs), float64(demand.CPUs*node.GPUs)/float64(node.CPUs))
}

// At returns the point of any shape.
func (c *Class) At(s Shape) Point {
	demand := c.Model.Demand(s)
	return Point{Shape: s, Demand: demand, Cost: c.Cost(demand), Speed: c.Speed(s)}
}
