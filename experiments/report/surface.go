package report

import (
	"cmp"
	"image/color"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/job"
)

const maxSurfaces = 12

// A surface is a model's speed at each shape, and the time that its jobs spent
// there. It is a plotter.GridXYZ.
type surface struct {
	class *job.Class
	spent map[job.Shape]float64
	total float64
}

func (s *surface) Dims() (c, r int)   { return s.class.Max.Workers, s.class.Max.PS }
func (s *surface) X(c int) float64    { return float64(c + 1) }
func (s *surface) Y(r int) float64    { return float64(r + 1) }
func (s *surface) Z(c, r int) float64 { return s.class.Speed(job.Shape{Workers: c + 1, PS: r + 1}) }

// blues is a palette from light to dark.
type blues struct{}

func (blues) Colors() (all []color.Color) {
	for i := range uint8(24) {
		all = append(all, color.NRGBA{245 - 10*i, 249 - 7*i, 255 - 4*i, 255})
	}
	return all
}

func surfaces(ev *experiments.Evaluation, schedule []env.Allocation) (charts []*plot.Plot) {
	byModel := map[string]*surface{}
	for _, a := range schedule {
		m := ev.Test[0].Jobs[a.Job].Class.Model
		if byModel[m.Name] == nil {
			byModel[m.Name] = &surface{class: job.NewClass(m, m.Min(), m.Max, job.Shape{}, ev.Scenario.Cluster()), spent: map[job.Shape]float64{}}
		}
		byModel[m.Name].spent[a.Placement.Shape()] += a.End - a.Start
		byModel[m.Name].total += a.End - a.Start
	}
	names := slices.Sorted(maps.Keys(byModel))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(byModel[b].total, byModel[a].total) })
	for _, name := range names[:min(len(names), maxSurfaces)] {
		charts = append(charts, byModel[name].chart())
	}
	return charts
}

func (s *surface) chart() *plot.Plot {
	c := s.class
	p := newChart(c.Model.Name, "workers", "share of peak speed")
	y := func(shape job.Shape) float64 { return c.Speed(shape) / c.Peak().Speed }
	if c.Model.HasPS() {
		p.Y.Label.Text, y = "PS", func(shape job.Shape) float64 { return float64(shape.PS) }
		cells := plotter.NewHeatMap(s, blues{})
		cells.Min = 0
		p.Add(cells)
	} else {
		curve := plotter.XYs{{}}
		for shape := c.Min; c.Speed(shape) > 0; shape.Workers++ {
			curve = append(curve, plotter.XY{X: float64(shape.Workers), Y: y(shape)})
		}
		addLine(p, "", colour(0), curve)
	}
	shapes := slices.SortedFunc(maps.Keys(s.spent), func(a, b job.Shape) int { return cmp.Or(a.Workers-b.Workers, a.PS-b.PS) })
	shapes = slices.DeleteFunc(shapes, func(shape job.Shape) bool { return c.Speed(shape) == 0 })
	var points plotter.XYs
	for _, shape := range shapes {
		points = append(points, plotter.XY{X: float64(shape.Workers), Y: y(shape)})
	}
	ink := colour(1)
	ink.A = 210
	addDots(p, ink, points, func(i int) vg.Length { return vg.Length(0.8 + 8*math.Sqrt(s.spent[shapes[i]]/s.total)) })
	return p
}
