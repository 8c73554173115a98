package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"
)

// A Measurement is the speed of a model at one shape: a row of the speed CSV.
type Measurement struct {
	Model   string  `csv:"model"`
	PS      int     `csv:"ps"`
	Workers int     `csv:"workers"`
	Speed   float64 `csv:"speed"`
}

// Shape returns the shape that was measured.
func (m Measurement) Shape() Shape { return Shape{m.Workers, m.PS} }

// Limits on a model's measurements.
const (
	maxTableCells = 1 << 16 // most workers times most PS
	maxRBFPoints  = 2000
)

// A speed below this share of its model's peak is a failed measurement.
const failedBelow = 1e-9

// Clean returns one model's measurements in order of shape, with repeats
// averaged and failed ones left out, and the number that failed.
func Clean(points []Measurement) (clean []Measurement, failed int) {
	points = slices.SortedFunc(slices.Values(points), func(a, b Measurement) int {
		return cmp.Or(a.Workers-b.Workers, a.PS-b.PS, cmp.Compare(a.Speed, b.Speed))
	})
	peak, repeats := 0.0, 0.0
	for _, p := range points {
		peak = max(peak, p.Speed)
	}
	for _, p := range points {
		switch last := len(clean) - 1; {
		case p.Speed <= failedBelow*peak:
			failed++
		case last >= 0 && clean[last].Shape() == p.Shape():
			repeats++
			clean[last].Speed += (p.Speed - clean[last].Speed) / repeats
		default:
			clean, repeats = append(clean, p), 1
		}
	}
	return clean, failed
}

// A Table is a [Curve] made of measurements, on which placement has no effect.
// A measured shape has its measured speed, others are interpolated, and a shape
// outside the measured ones is never faster than the nearest.
type Table struct {
	max   Shape
	speed []float64 // by workers, then PS
}

// NewTable makes a table from one model's measurements, which [Clean] returned.
func NewTable(points []Measurement) (*Table, error) {
	if len(points) == 0 {
		return nil, errors.New("no measurement has a speed above 0")
	}
	t := &Table{}
	for _, p := range points {
		t.max = Shape{max(t.max.Workers, p.Workers), max(t.max.PS, p.PS)}
		if (p.PS > 0) != (points[0].PS > 0) {
			return nil, errors.New("some rows have PS and some have none; give the all-reduce ones another model name")
		}
	}
	if t.max.Workers*max(t.max.PS, 1) > maxTableCells {
		return nil, fmt.Errorf("%v is past Allot's limit of %d shapes a model", t.max, maxTableCells)
	}
	t.speed = make([]float64, (t.max.Workers+1)*(t.max.PS+1))
	if t.max.PS == 0 {
		t.fillLinear(points)
	} else if err := t.fillRBF(points); err != nil {
		return nil, err
	}
	for _, p := range points {
		*t.cell(p.Shape()) = p.Speed
	}
	return t, nil
}

func (t *Table) cell(s Shape) *float64 {
	return &t.speed[min(s.Workers, t.max.Workers)*(t.max.PS+1)+min(s.PS, t.max.PS)]
}

// Speed implements [Curve].
func (t *Table) Speed(p Placement) float64 { return *t.cell(p.Shape()) }

// Ceiling implements [Curve].
func (t *Table) Ceiling(s Shape, _ int) float64 { return *t.cell(s) }

// fillLinear joins the points, and the origin, by straight lines.
func (t *Table) fillLinear(points []Measurement) {
	workers, speeds := []float64{0}, []float64{0}
	for _, p := range points {
		workers, speeds = append(workers, float64(p.Workers)), append(speeds, p.Speed)
	}
	var line interp.PiecewiseLinear
	_ = line.Fit(workers, speeds) // documented never to fail
	for w := range t.speed {
		t.speed[w] = line.Predict(float64(w))
	}
}

func (t *Table) fillRBF(points []Measurement) error {
	if len(points) == t.max.Workers*t.max.PS {
		return nil
	}
	predict, err := interpolate(points)
	if err != nil {
		return err
	}
	slowest := slices.MinFunc(points, func(a, b Measurement) int { return cmp.Compare(a.Speed, b.Speed) }).Speed
	for w := 1; w <= t.max.Workers; w++ {
		for ps := 1; ps <= t.max.PS; ps++ {
			s := Shape{w, ps}
			nearest := slices.MinFunc(points, func(a, b Measurement) int {
				return cmp.Or(cmp.Compare(distance(s, a.Shape()), distance(s, b.Shape())), cmp.Compare(a.Speed, b.Speed))
			})
			if nearest.Shape() == s {
				continue
			}
			speed := max(predict(s), slowest)
			if speed > nearest.Speed && !surrounded(s, points) {
				speed = nearest.Speed
			}
			*t.cell(s) = speed
		}
	}
	return nil
}

// interpolate returns the linear radial-basis interpolant of the points, the
// one that DL2 uses: a weighted sum of the distances to them.
func interpolate(points []Measurement) (func(Shape) float64, error) {
	n := len(points)
	if n == 1 {
		return func(Shape) float64 { return points[0].Speed }, nil
	}
	if n > maxRBFPoints {
		return nil, fmt.Errorf("%d measurements with gaps between them are past Allot's limit of %d; keep fewer", n, maxRBFPoints)
	}
	distances, speeds := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i, a := range points {
		speeds.SetVec(i, a.Speed)
		for k, b := range points {
			distances.Set(i, k, distance(a.Shape(), b.Shape()))
		}
	}
	var weights mat.VecDense
	if err := weights.SolveVec(distances, speeds); err != nil {
		return nil, fmt.Errorf("cannot interpolate: %w", err)
	}
	return func(s Shape) (speed float64) {
		for i, p := range points {
			speed += weights.AtVec(i) * distance(s, p.Shape())
		}
		return speed
	}, nil
}

func distance(a, b Shape) float64 {
	d := a.Sub(b)
	return math.Sqrt(float64(d.Workers*d.Workers + d.PS*d.PS))
}

// surrounded reports whether s is in the points' convex hull: seen from s, they
// leave no gap wider than a half turn.
func surrounded(s Shape, points []Measurement) bool {
	angles := make([]float64, len(points), len(points)+1)
	for i, p := range points {
		angles[i] = math.Atan2(float64(p.Workers-s.Workers), float64(p.PS-s.PS))
	}
	slices.Sort(angles)
	angles = append(angles, angles[0]+2*math.Pi)
	for i := range points {
		if angles[i+1]-angles[i] > math.Pi+1e-9 {
			return false
		}
	}
	return true
}
