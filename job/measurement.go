package job

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Measurement is the speed of a model at one shape: a row of the speed CSV.
type Measurement struct {
	Model   string  `csv:"model"`
	PS      int     `csv:"ps"`
	Workers int     `csv:"workers"`
	Speed   float64 `csv:"speed"`

	// GPUType is empty if the measurement names no type of GPU.
	GPUType string `csv:"-"`
}

// Shape returns the shape that was measured.
func (m Measurement) Shape() Shape { return Shape{Workers: m.Workers, PS: m.PS} }

func compareMeasuredSpeeds(a, b Measurement) int {
	return cmp.Compare(a.Speed, b.Speed)
}

// ByModel groups measurements by the name of their model, whatever the name's case.
// The groups are in order of name.
func ByModel(points []Measurement) [][]Measurement {
	byName := map[string][]Measurement{}
	for _, p := range points {
		name := strings.ToLower(p.Model)
		byName[name] = append(byName[name], p)
	}
	var groups [][]Measurement
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, byName[name])
	}
	return groups
}

// A measurement has failed if its speed is at most this share of its model's peak speed.
const failedBelow = 1e-9

// Clean returns one model's measurements in order of shape, with repeats averaged and
// failed measurements left out. It also returns the number that failed.
func Clean(points []Measurement) (clean []Measurement, failed int) {
	points = slices.SortedFunc(slices.Values(points), func(a, b Measurement) int {
		return cmp.Or(a.Workers-b.Workers, a.PS-b.PS, compareMeasuredSpeeds(a, b))
	})
	peak := 0.0
	for _, p := range points {
		peak = max(peak, p.Speed)
	}
	repeats := 0.0 // The last clean speed is the mean of this many measurements.
	for _, p := range points {
		last := len(clean) - 1
		switch {
		case p.Speed <= failedBelow*peak:
			failed++
		case last >= 0 && clean[last].Shape() == p.Shape():
			repeats++
			clean[last].Speed += (p.Speed - clean[last].Speed) / repeats
		default:
			clean = append(clean, p)
			repeats = 1
		}
	}
	return clean, failed
}

// byGPUType groups measurements by their type of GPU, and lists the groups' keys in sorted order.
func byGPUType(points []Measurement) (groups map[string][]Measurement, types []string) {
	groups = map[string][]Measurement{}
	for _, p := range points {
		key := gpuKey(p.GPUType)
		groups[key] = append(groups[key], p)
	}
	return groups, slices.Sorted(maps.Keys(groups))
}

// addMeasured adds one model, once for each type of GPU on which it was measured.
// It returns the number of failed measurements that it left out. If some measurements have no type, only
// those count, since Gavel's file lists every type to a user who may need only the chosen one.
func (c Catalog) addMeasured(points []Measurement) (failed int, err error) {
	groups, types := byGPUType(points)
	for _, gpuType := range types {
		clean, leftOut := Clean(groups[gpuType])
		if gpuType == "" || types[0] != "" {
			failed += leftOut
		}
		if len(clean) == 0 {
			continue
		}
		t, err := NewTable(clean)
		if err != nil {
			return 0, err
		}
		c.AddOn(gpuType, measuredModel(points[0].Model, t))
	}
	return failed, nil
}
