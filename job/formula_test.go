package job

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/table"
)

// withTasks adds a task to a placement on each node of a list such as "0 0 1".
func withTasks(p Placement, task Shape, nodes string) Placement {
	for node := range strings.FieldsSeq(nodes) {
		p = p.With(fixture.Must(strconv.Atoi(node)), task)
	}
	return p
}

func TestFormulasMatchDL2(t *testing.T) {
	const slot = 1200 // DL2's reference speeds are in epochs a slot of this many seconds.

	path := fixture.Data(t, "dl2/reference/speed_analytic.csv")
	rows := fixture.Must(table.Open(path, table.Locale{}, &table.Layout{Required: []string{"mode"}}))
	defer rows.Close()
	checked := 0
	for rows.Next() {
		p := withTasks(nil, Shape{Workers: 1}, rows.Text(rows.Column("worker_nodes")))
		p = withTasks(p, Shape{PS: 1}, rows.Text(rows.Column("ps_nodes")))
		name := rows.Text(rows.Column("model"))
		model, ok := findDL2Model(name)
		if !ok {
			t.Fatalf("line %d: %s is not one of DL2's models", rows.Line(), name)
		}
		var curve Curve = AllReduceFormula(model.costs)
		if rows.Text(rows.Column("mode")) == "ps" {
			curve = Builtin()[name].Curve
		}
		want := rows.Number(rows.Column("epochs_per_slot_true_division"))
		fixture.Near(t, fmt.Sprint("line ", rows.Line()), curve.Speed(p)*slot/model.epochSize, want, 1e-12)
		checked++
	}
	fixture.Check(t, rows.Err())
	if checked == 0 {
		t.Error("no row was checked")
	}
}

// drawPlacement draws a placement of a model with at most perNode workers on a node.
func drawPlacement(r *rapid.T, m *Model, perNode int) Placement {
	var p Placement
	for node := range rapid.IntRange(1, 7).Draw(r, "nodes") {
		tasks := Shape{
			Workers: rapid.IntRange(0, perNode).Draw(r, "workers"),
			PS:      rapid.IntRange(0, min(m.Max.PS, 4)).Draw(r, "ps"),
		}
		if tasks.Tasks() > 0 {
			p = p.With(node, tasks)
		}
	}
	return p
}

// checkCeiling checks that no random placement of any model is faster than its ceiling.
func checkCeiling(t *testing.T, models Catalog) {
	fixture.Property(t, func(r *rapid.T) {
		m := models[rapid.SampledFrom(models.Names()).Draw(r, "model")]
		perNode := rapid.IntRange(1, 8).Draw(r, "per node")
		for range 30 {
			p := drawPlacement(r, m, perNode)
			if m.Runs(p.Shape()) && m.Curve.Speed(p) > m.Curve.Ceiling(p.Shape(), perNode)*(1+1e-12) {
				r.Fatalf("%s on %v is faster than its ceiling", m.Name, p)
			}
		}
	})
}

func TestNoPlacementBeatsTheCeiling(t *testing.T) {
	checkCeiling(t, Builtin())
}

func TestFitRecoversItsOwnModel(t *testing.T) {
	want := Fit{2, 0.1, 0.3, 0, 0.02}
	var points []Measurement
	for _, s := range []Shape{{1, 1}, {2, 1}, {4, 2}, {8, 3}, {3, 9}, {12, 12}, {1, 4}} {
		points = append(points, Measurement{Workers: s.Workers, PS: s.PS, Speed: want.Speed(s)})
	}
	unseen := Shape{Workers: 6, PS: 5}
	fixture.Near(t, "the fitted speed", NewFit(points).Speed(unseen), want.Speed(unseen), 1e-9)
}
