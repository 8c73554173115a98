package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"

	"github.com/allot-sched/allot/fault"
)

const (
	// maxTableShapes limits a model's most workers times its most PS.
	maxTableShapes = 1 << 16

	// maxRBFPoints limits the measurements to interpolate between, which takes cubic time.
	maxRBFPoints = 2000
)

// A Table is a [Curve] made of measurements, on which placement has no effect.
// A measured shape has its measured speed, and other shapes are interpolated. A shape
// outside the measured ones is never faster than the nearest measured shape.
type Table struct {
	max    Shape     // max holds the largest counts that were measured.
	speeds []float64 // speeds has a row for each number of workers, and a column for each number of PS.
}

// tableLength returns the length of the speeds of a table that goes up to a shape.
func tableLength(most Shape) int {
	return (most.Workers + 1) * (most.PS + 1)
}

// NewTable makes a table from one model's measurements, which must come from [Clean].
func NewTable(points []Measurement) (*Table, error) {
	if len(points) == 0 {
		return nil, errors.New("no measurement has a speed above 0")
	}
	hasPS := points[0].PS > 0
	var most Shape
	for _, p := range points {
		if (p.PS > 0) != hasPS {
			return nil, errors.New("some rows have PS and some have none; give the all-reduce ones another model name")
		}
		most.Workers = max(most.Workers, p.Workers)
		most.PS = max(most.PS, p.PS)
	}
	if most.Workers*max(most.PS, 1) > maxTableShapes {
		return nil, fmt.Errorf("%v is %w of %d shapes a model", most, fault.ErrLimit, maxTableShapes)
	}

	t := &Table{max: most, speeds: make([]float64, tableLength(most))}
	if hasPS {
		if err := t.fillRBF(points); err != nil {
			return nil, err
		}
	} else {
		t.fillLinear(points)
	}
	for _, p := range points {
		t.speeds[t.index(p.Shape())] = p.Speed
	}
	return t, nil
}

// index returns the position of a shape's speed. Tasks beyond t.max add nothing.
func (t *Table) index(s Shape) int {
	return min(s.Workers, t.max.Workers)*(t.max.PS+1) + min(s.PS, t.max.PS)
}

// Speed implements [Curve].
func (t *Table) Speed(p Placement) float64 {
	return t.speeds[t.index(p.Shape())]
}

// Ceiling implements [Curve].
func (t *Table) Ceiling(s Shape, _ int) float64 {
	return t.speeds[t.index(s)]
}

// fillLinear fills an all-reduce table by joining the origin and the measurements with straight lines.
func (t *Table) fillLinear(points []Measurement) {
	workers := []float64{0}
	speeds := []float64{0}
	for _, p := range points {
		workers = append(workers, float64(p.Workers))
		speeds = append(speeds, p.Speed)
	}
	var line interp.PiecewiseLinear
	_ = line.Fit(workers, speeds) // Fit is documented always to return nil.
	for w := range t.speeds {
		t.speeds[w] = line.Predict(float64(w))
	}
}

// fillRBF fills the unmeasured shapes of a table with PS, by radial-basis interpolation.
// No shape becomes slower than the slowest measurement.
func (t *Table) fillRBF(points []Measurement) error {
	if len(points) == t.max.Workers*t.max.PS {
		return nil // Every shape was measured.
	}
	interpolant, err := newRBF(points)
	if err != nil {
		return err
	}
	slowest := slices.MinFunc(points, compareMeasuredSpeeds).Speed
	for workers := 1; workers <= t.max.Workers; workers++ {
		for ps := 1; ps <= t.max.PS; ps++ {
			s := Shape{Workers: workers, PS: ps}
			nearest := nearestMeasurement(s, points)
			if nearest.Shape() == s {
				continue
			}
			speed := max(interpolant.at(s), slowest)
			if speed > nearest.Speed && !inConvexHull(s, points) {
				speed = nearest.Speed
			}
			t.speeds[t.index(s)] = speed
		}
	}
	return nil
}

// nearestMeasurement returns the measurement nearest to a shape. A tie goes to the slowest.
func nearestMeasurement(s Shape, points []Measurement) Measurement {
	return slices.MinFunc(points, func(a, b Measurement) int {
		byDistance := cmp.Compare(distance(s, a.Shape()), distance(s, b.Shape()))
		return cmp.Or(byDistance, compareMeasuredSpeeds(a, b))
	})
}

// An rbf is the linear radial-basis interpolant of some measurements, which DL2 uses too.
// Its speed at a shape s is the sum over i of weights[i] * distance(s, points[i]).
type rbf struct {
	points  []Measurement
	weights mat.VecDense
}

// newRBF solves for the weights that give each measured shape its measured speed.
func newRBF(points []Measurement) (*rbf, error) {
	f := &rbf{points: points}
	n := len(points)
	if n == 1 {
		return f, nil
	}
	if n > maxRBFPoints {
		return nil, fmt.Errorf("%d measurements with gaps between them are %w of %d; keep fewer",
			n, fault.ErrLimit, maxRBFPoints)
	}
	distances := mat.NewDense(n, n, nil)
	speeds := mat.NewVecDense(n, nil)
	for i, a := range points {
		speeds.SetVec(i, a.Speed)
		for k, b := range points {
			distances.Set(i, k, distance(a.Shape(), b.Shape()))
		}
	}
	if err := f.weights.SolveVec(distances, speeds); err != nil {
		return nil, fmt.Errorf("cannot interpolate: %w", err)
	}
	return f, nil
}

// at returns the interpolated speed of a shape. A single measurement holds for every shape.
func (f *rbf) at(s Shape) float64 {
	if len(f.points) == 1 {
		return f.points[0].Speed
	}
	speed := 0.0
	for i, p := range f.points {
		speed += f.weights.AtVec(i) * distance(s, p.Shape())
	}
	return speed
}

// distance returns the Euclidean distance between two shapes.
func distance(a, b Shape) float64 {
	d := a.Sub(b)
	return math.Sqrt(float64(d.Workers*d.Workers + d.PS*d.PS))
}

// inConvexHull reports whether s is in the convex hull of the measured shapes. That is
// so if, seen from s, the measured shapes leave no gap wider than a half turn.
func inConvexHull(s Shape, points []Measurement) bool {
	const tolerance = 1e-9 // A shape on an edge of the hull counts as inside.

	angles := make([]float64, len(points), len(points)+1)
	for i, p := range points {
		angles[i] = math.Atan2(float64(p.Workers-s.Workers), float64(p.PS-s.PS))
	}
	slices.Sort(angles)
	angles = append(angles, angles[0]+2*math.Pi)
	for i := range points {
		if angles[i+1]-angles[i] > math.Pi+tolerance {
			return false
		}
	}
	return true
}
