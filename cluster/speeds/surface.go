package speeds

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// A Surface gives the speeds of a model whose batch size is fixed, as natural logarithms.
type Surface struct {
	// Packed has a row for each of surfaceWorkers, with an entry for each of surfacePS, or one entry without PS.
	Packed []float64 `json:"packed"`

	// Spread is added for each doubling of the nodes beyond the fewest that hold the workers.
	Spread float64 `json:"spread"`
}

// A surface has the speeds of these numbers of tasks, and interpolates between them.
var (
	surfaceWorkers = []int{1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 24, 32, 48, 64}
	surfacePS      = []int{1, 2, 4, 8, 16}
	noPS           = []int{0}
)

func psCounts(hasPS bool) []int {
	if hasPS {
		return surfacePS
	}
	return noPS
}

// newSurface returns the surface that has the given logarithm of the speed at each shape.
func newSurface(hasPS bool, logSpeed func(job.Shape) float64) *Surface {
	s := &Surface{}
	for _, workers := range surfaceWorkers {
		for _, ps := range psCounts(hasPS) {
			s.Packed = append(s.Packed, logSpeed(job.Shape{Workers: workers, PS: ps}))
		}
	}
	return s
}

// defaultSurface returns the surface of a prior that has seen no job. A unit of work has
// a small serial part, and the rest is shared out among the workers and the PS.
func defaultSurface(hasPS bool) *Surface {
	const serial, onPS = 0.05, 0.3
	return newSurface(hasPS, func(s job.Shape) float64 {
		time := serial + 1/float64(s.Workers)
		if hasPS {
			time += onPS / float64(s.PS)
		}
		return -math.Log(time)
	})
}

// fits reports whether a surface, which may be nil, is one of a model with or without PS.
func (s *Surface) fits(hasPS bool) bool {
	return s != nil && len(s.Packed) == len(surfaceWorkers)*len(psCounts(hasPS))
}

// at returns the logarithm of a shape's speed when it is packed.
func (s *Surface) at(shape job.Shape) float64 {
	counts := psCounts(shape.PS > 0)
	left, right, across := bracket(counts, shape.PS)
	inRow := func(row int) float64 {
		return (1-across)*s.Packed[row*len(counts)+left] + across*s.Packed[row*len(counts)+right]
	}
	above, below, down := bracket(surfaceWorkers, shape.Workers)
	return (1-down)*inRow(above) + down*inRow(below)
}

// bracket returns the indexes of the counts on either side of n, and the share of the way between them at which n lies.
func bracket(counts []int, n int) (low, high int, share float64) {
	for high < len(counts)-1 && counts[high] < n {
		high++
	}
	if high == 0 || counts[high] <= n {
		return high, high, 0
	}
	return high - 1, high, float64(n-counts[high-1]) / float64(counts[high]-counts[high-1])
}

// A surfaceCurve is a surface on nodes of some size, for workers that may be pods.
type surfaceCurve struct {
	surface         *Surface
	perNode, perPod int
}

// Speed implements [job.Curve].
func (c surfaceCurve) Speed(p job.Placement) float64 {
	return c.speed(p.Shape(), p.Layout(job.MaxTasks).Nodes)
}

// Ceiling implements [job.Curve].
func (c surfaceCurve) Ceiling(s job.Shape, _ int) float64 {
	return max(c.speed(s, 1), c.speed(s, s.Workers))
}

func (c surfaceCurve) speed(s job.Shape, nodes int) float64 {
	logSpeed := c.surface.at(job.Shape{Workers: s.Workers * c.perPod, PS: s.PS})
	if fewest := (s.Workers + c.perNode - 1) / c.perNode; nodes > fewest {
		logSpeed += c.surface.Spread * math.Log2(float64(nodes)/float64(fewest))
	}
	return slower(logSpeed)
}

// probeSurface returns the surface of a true curve, on the nodes of a class.
func probeSurface(class *job.Class, curve job.Curve) *Surface {
	m := class.Model
	logSpeed := func(s job.Shape, node job.Resources) float64 {
		s = job.Shape{Workers: min(s.Workers, m.Max.Workers), PS: min(s.PS, m.Max.PS)}
		placement, fits := m.Pack(nil, s, job.Cluster{Nodes: s.Tasks(), Node: node})
		if !fits {
			return math.NaN()
		}
		return math.Log(curve.Speed(placement))
	}
	node := class.Cluster().Node
	s := newSurface(m.HasPS(), func(s job.Shape) float64 { return logSpeed(s, node) })

	full := job.Shape{Workers: class.WorkersPerNode(), PS: m.Min().PS}
	half := job.Resources{CPUs: node.CPUs / 2, GPUs: node.GPUs / 2}
	if spread := logSpeed(full, half) - logSpeed(full, node); math.Abs(spread) < absurd {
		s.Spread = spread
	}
	return s
}
