package sweep_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/fixture"
)

func ExampleRead() {
	plan, err := sweep.Read("testdata/small.yaml")
	if err != nil {
		fmt.Println(err)
	}
	for _, c := range plan.Cells {
		fmt.Println(c.Scenario, c.Setting, c.Value, "trains with an error of", c.Train.SpeedError, "and tests with", c.Test.SpeedError)
	}
	// Output:
	// Tiny nodes/speed-error 1/0 trains with an error of 0 and tests with 0
	// Tiny nodes/speed-error 1/0.3 trains with an error of 0 and tests with 0.3
	// Tiny nodes/speed-error 2/0 trains with an error of 0 and tests with 0
	// Tiny nodes/speed-error 2/0.3 trains with an error of 0 and tests with 0.3
}

func TestFinishedCellsDoNotRunAgain(t *testing.T) {
	var said string
	plan, r := fixture.Must(sweep.Read("testdata/small.yaml")), sweep.Runner{Dir: t.TempDir(), Say: func(line string) { said += line }}
	whole := plan.Cells
	plan.Cells = whole[:3]
	first := fixture.Must(r.Run(t.Context(), plan))
	fixture.Check(t, r.Save(first, report.WriteSweep, false))
	plan.Cells = whole
	all := fixture.Must(r.Run(t.Context(), plan))
	fixture.Check(t, r.Save(all, report.WriteSweep, false))
	runs := fixture.Must(filepath.Glob(filepath.Join(r.Dir, "runs", "*")))
	if strings.Count(said, "finished earlier") != 3 || len(runs) != 4 || fmt.Sprint(all[:len(first)]) != fmt.Sprint(first) || all[0].Policy != sweep.Learned {
		t.Errorf("trained %d policies and said %s", len(runs), said)
	}
	fixture.Refused(t, r.Save(first, report.WriteSweep, false), "`force`")
}

func TestShippedSweepsAreValid(t *testing.T) {
	t.Setenv("ALLOT_DATA", "data")
	for _, path := range fixture.Must(filepath.Glob("../*.yaml")) {
		if plan, err := sweep.Read(path); err != nil || len(plan.Cells) == 0 {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture.Read(f, "testdata/small.yaml"))
	f.Fuzz(func(t *testing.T, text string) {
		if plan, err := sweep.Read(fixture.File(t, "s.yaml", text)); err == nil && len(plan.Cells) == 0 {
			t.Error("accepted a sweep of nothing")
		}
	})
}
