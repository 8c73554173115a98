package job

import (
	"fmt"
	"math"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

// readGroups reads a file of the public data, and groups its measurements by model.
func readGroups(t *testing.T, path string) [][]Measurement {
	t.Helper()
	points, err := ReadMeasurements(fixture.Data(t, path), SpeedOptions{})
	fixture.Check(t, err)
	return ByModel(points)
}

func TestInterpolationMatchesDL2(t *testing.T) {
	measured := readGroups(t, "dl2/config_speed.txt")
	for i, reference := range readGroups(t, "dl2/reference/speed_rbf.csv") {
		interpolant := fixture.Must(newRBF(measured[i]))
		for _, want := range reference {
			got := interpolant.at(want.Shape())
			if !(math.Abs(got-want.Speed) <= 1e-9) {
				t.Fatalf("%s at %v: %v, want %v", want.Model, want.Shape(), got, want.Speed)
			}
		}
	}
}

func TestAllReduceTable(t *testing.T) {
	clean, failed := Clean([]Measurement{
		{Workers: 2, Speed: 3},
		{Workers: 2, Speed: 5},
		{Workers: 4, Speed: 1e-12},
		{Workers: 6, Speed: 6},
	})
	if failed != 1 {
		t.Errorf("%d measurements failed, want 1", failed)
	}
	curve := fixture.Must(NewTable(clean))
	for workers, want := range map[int]float64{1: 2, 2: 4, 4: 5, 6: 6, 50: 6} {
		fixture.Near(t, fmt.Sprint(workers, " workers"), curve.Ceiling(Shape{Workers: workers}, 1), want, 1e-12)
	}
}

func TestTableWithPS(t *testing.T) {
	curve := fixture.Must(NewTable([]Measurement{
		{Workers: 1, PS: 1, Speed: 1},
		{Workers: 1, PS: 5, Speed: 9},
		{Workers: 5, PS: 1, Speed: 9},
	}))
	inside := curve.Ceiling(Shape{Workers: 2, PS: 2}, 1)
	outside := curve.Ceiling(Shape{Workers: 5, PS: 5}, 1)
	if inside <= 1 || outside > 9 {
		t.Errorf("got %g between the points and %g outside them", inside, outside)
	}
}
