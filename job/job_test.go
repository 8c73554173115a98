package job

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/table"
)

func ExampleSizer() {
	z := Sizer{Sizing: DefaultSizing, Models: Builtin(), Cluster: Cluster{Nodes: 1, Node: Resources{CPUs: 32, GPUs: 4}}}
	j, _ := z.Size(&Record{Model: "resnet50/256", Duration: 3600, Request: Shape{Workers: 2}})
	for _, p := range j.Class.Frontier {
		fmt.Printf("%v: %.0f s\n", p.Shape, j.Work/p.Speed)
	}
	// Output:
	// 1 workers: 6818 s
	// 2 workers: 3600 s
	// 3 workers: 2529 s
	// 4 workers: 1994 s
}

func TestFormulasMatchDL2(t *testing.T) {
	rows := fixture.Must(table.Open(fixture.Data(t, "dl2/reference/speed_analytic.csv"), table.Locale{}, &table.Layout{Required: []string{"mode"}}))
	defer rows.Close()
	checked := 0
	for ; rows.Next(); checked++ {
		var p Placement
		for column, task := range map[string]Shape{"worker_nodes": {Workers: 1}, "ps_nodes": {PS: 1}} {
			for node := range strings.FieldsSeq(rows.Text(rows.Column(column))) {
				p = p.With(fixture.Must(strconv.Atoi(node)), task)
			}
		}
		name, epochSize := rows.Text(rows.Column("model")), 0.0
		var curve Curve
		for _, d := range dl2Models {
			if d.name == name && rows.Text(rows.Column("mode")) == "ps" {
				curve, epochSize = Builtin()[name].Curve, d.epochSize
			} else if d.name == name {
				curve, epochSize = AllReduceFormula(d.costs), d.epochSize
			}
		}
		fixture.Near(t, fmt.Sprint("line ", rows.Line()), curve.Speed(p)*1200/epochSize, rows.Number(rows.Column("epochs_per_slot_true_division")), 1e-12)
	}
	if fixture.Check(t, rows.Err()); checked == 0 {
		t.Error("no row was checked")
	}
}

func TestInterpolationMatchesDL2(t *testing.T) {
	measured := ByModel(fixture.Must(ReadMeasurements(fixture.Data(t, "dl2/config_speed.txt"), SpeedOptions{})))
	for i, want := range ByModel(fixture.Must(ReadMeasurements(fixture.Data(t, "dl2/reference/speed_rbf.csv"), SpeedOptions{}))) {
		predict := fixture.Must(interpolate(measured[i]))
		for _, p := range want {
			if got := predict(p.Shape()); math.Abs(got-p.Speed) > 1e-9 {
				t.Fatalf("%s at %v: %v, want %v", p.Model, p.Shape(), got, p.Speed)
			}
		}
	}
}

func checkCeiling(t *testing.T, models Catalog, mostPerNode int) {
	fixture.Property(t, func(r *rapid.T) {
		m, perNode := models[rapid.SampledFrom(models.Names()).Draw(r, "model")], rapid.IntRange(1, mostPerNode).Draw(r, "per node")
		for range 30 {
			var p Placement
			for node := range rapid.IntRange(1, 7).Draw(r, "nodes") {
				if s := (Shape{rapid.IntRange(0, perNode).Draw(r, "workers"), rapid.IntRange(0, min(m.Max.PS, 4)).Draw(r, "ps")}); s.Tasks() > 0 {
					p = p.With(node, s)
				}
			}
			if m.Runs(p.Shape()) && m.Curve.Speed(p) > m.Curve.Ceiling(p.Shape(), perNode)*(1+1e-12) {
				r.Fatalf("%s on %v is faster than its ceiling", m.Name, p)
			}
		}
	})
}

func TestNoPlacementBeatsTheCeiling(t *testing.T) { checkCeiling(t, Builtin(), 8) }

func TestTable(t *testing.T) {
	clean, failed := Clean([]Measurement{{Workers: 2, Speed: 3}, {Workers: 2, Speed: 5}, {Workers: 4, Speed: 1e-12}, {Workers: 6, Speed: 6}})
	line := fixture.Must(NewTable(clean))
	for workers, want := range map[int]float64{1: 2, 2: 4, 4: 5, 6: 6, 50: 6} {
		fixture.Near(t, fmt.Sprint(workers, " workers"), line.Ceiling(Shape{Workers: workers}, 1), want, 1e-12)
	}
	if failed != 1 {
		t.Errorf("%d measurements failed, want 1", failed)
	}
	points := []Measurement{{"", 1, 1, 1}, {"", 5, 1, 9}, {"", 1, 5, 9}}
	grid := fixture.Must(NewTable(points))
	if inside, outside := grid.Ceiling(Shape{2, 2}, 1), grid.Ceiling(Shape{5, 5}, 1); inside <= 1 || outside > 9 {
		t.Errorf("got %g between the points and %g outside them", inside, outside)
	}
}

func TestSizes(t *testing.T) {
	z := Sizer{Sizing: DefaultSizing, Models: Builtin(), Cluster: Cluster{4, Resources{32, 8}}}
	for _, c := range []struct {
		record               Record
		least, most, request int
	}{
		{Record{Request: Shape{Workers: 1}}, 1, 4, 1},
		{Record{Request: Shape{Workers: 6}}, 2, 24, 6},
		{Record{Request: Shape{Workers: 64}}, 16, 64, 32},
		{Record{Request: Shape{Workers: 4}, MinGPUs: 3, MaxGPUs: 5}, 3, 5, 4},
		{Record{Model: "wlm/160", Request: Shape{Workers: 2}}, 1, 16, 2},
		{Record{Model: "VGG16/256", Request: Shape{Workers: 2}}, 1, 64, 2},
	} {
		c.record.Duration = 100
		class := fixture.Must(z.Size(&c.record)).Class
		if class.Min.Workers != c.least || class.Max.Workers != c.most || class.Request.Workers != c.request || class.Assumed != (c.record.Model == "") {
			t.Errorf("%+v may take %v to %v and asks for %v", c.record, class.Min, class.Max, class.Request.Shape)
		}
	}
	_, err := z.Size(&Record{Request: Shape{Workers: 256}})
	fixture.Refused(t, err, "at least 64 workers", "`nodes`")

	if _, err := z.Size(&Record{Duration: 100}); !errors.Is(err, ErrNoRequest) {
		t.Errorf("a job with no model and no request gave the error %v", err)
	}

	z.ElasticShare = 0.3
	elastic := 0
	for i := range 1000 {
		elastic += min(len(fixture.Must(z.Size(&Record{ID: fmt.Sprint(i), Request: Shape{Workers: 2}})).Class.Frontier)-1, 1)
	}
	fixture.Near(t, "the elastic jobs", float64(elastic), 300, 0.15)
}

func TestFrontierHasTheFastestShapeAtEachCost(t *testing.T) {
	for name, m := range Builtin() {
		c := NewClass(m, m.Min(), m.Max, Shape{}, Cluster{6, Resources{12, 4}})
		for s := m.Min(); s.Workers <= m.Max.Workers; s.Workers++ {
			for s.PS = m.Min().PS; s.PS <= m.Max.PS; s.PS++ {
				if p := c.At(s); p.Speed > c.Frontier[c.Within(p.Cost)].Speed*(1+1e-8) {
					t.Errorf("%s: %v is above the frontier", name, s)
				}
			}
		}
	}
}

func TestFitRecoversItsOwnModel(t *testing.T) {
	want := Fit{2, 0.1, 0.3, 0, 0.02}
	var points []Measurement
	for _, s := range []Shape{{1, 1}, {2, 1}, {4, 2}, {8, 3}, {3, 9}, {12, 12}, {1, 4}} {
		points = append(points, Measurement{Workers: s.Workers, PS: s.PS, Speed: want.Speed(s)})
	}
	fixture.Near(t, "the fitted speed", NewFit(points).Speed(Shape{6, 5}), want.Speed(Shape{6, 5}), 1e-9)
}
