package job

import (
	"cmp"
	"math"
	"slices"
)

// A Point is a shape with what it needs and what it gives.
type Point struct {
	Shape
	Demand Resources
	Cost   float64 // Cost is the dominant share of Demand, counted in GPUs.
	Speed  float64 // Speed holds when the shape is packed on as few nodes as hold it.
	Rate   float64 // Rate is Speed over the peak speed. [Class.At] does not set it.

	// The remaining fields are set only in the points of a frontier.

	// LogRate is the logarithm of Rate to base 2.
	LogRate float64

	// Next is the index of the later point that gains the most speed for its extra cost.
	// At the peak it is the length of the frontier.
	Next int

	// Previous is the index of the point before this one on the frontier's concave hull.
	// It is -1 for the hull's first point, and for a point that is not on the hull.
	Previous int
}

const (
	// clearlyMore is the factor by which a speed or a slope must exceed another to count
	// as greater. It keeps rounding errors from choosing between equal shapes.
	clearlyMore = 1 + 1e-9

	// kneeRate is the share of the peak speed at which a frontier's knee lies.
	kneeRate = 0.9
)

// setFrontier keeps those of the points that are faster than every cheaper one.
func (c *Class) setFrontier(points []Point) {
	slices.SortStableFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(b.Speed, a.Speed), a.Tasks()-b.Tasks())
	})
	peak := 0.0
	for _, p := range points {
		if p.Speed > peak*clearlyMore {
			c.Frontier = append(c.Frontier, p)
			peak = p.Speed
		}
	}
	for i := range c.Frontier {
		p := &c.Frontier[i]
		p.Rate = p.Speed / peak
		p.LogRate = math.Log2(p.Rate)
		p.Next = c.steepest(i+1, *p)
		p.Previous = -1
		if p.Rate < kneeRate {
			c.Knee = i + 1
		}
	}
	// The concave hull starts at the thriftiest point and follows Next to the peak.
	c.Thriftiest = c.steepest(0, Point{})
	for i := c.Thriftiest; c.Frontier[i].Next < len(c.Frontier); i = c.Frontier[i].Next {
		c.Frontier[c.Frontier[i].Next].Previous = i
	}
}

// steepest returns the index of the point, from first on, with the greatest slope from a point:
//
//	(its speed - from.Speed) / (its cost - from.Cost)
func (c *Class) steepest(first int, from Point) int {
	best := len(c.Frontier)
	bestSlope := 0.0
	for i := first; i < len(c.Frontier); i++ {
		slope := (c.Frontier[i].Speed - from.Speed) / (c.Frontier[i].Cost - from.Cost)
		if slope > bestSlope*clearlyMore {
			best = i
			bestSlope = slope
		}
	}
	return best
}

// Peak returns the fastest point.
func (c *Class) Peak() *Point {
	return &c.Frontier[len(c.Frontier)-1]
}

// Within returns the index of the last frontier point that costs no more than cost.
// It returns 0 if every point costs more.
func (c *Class) Within(cost float64) int {
	i := 0
	for i+1 < len(c.Frontier) && c.Frontier[i+1].Cost <= cost {
		i++
	}
	return i
}

// SpeedOnShare returns the speed on a share of a pool, counted in GPUs. If the share
// is less than the smallest shape, a job has that shape for a part of the time.
func (c *Class) SpeedOnShare(share float64) float64 {
	point := &c.Frontier[c.Within(share)]
	return point.Speed * min(share/point.Cost, 1)
}
