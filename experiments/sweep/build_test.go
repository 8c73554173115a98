package sweep

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

func TestAnotherBuildRunsEverythingAgain(t *testing.T) {
	var said string
	plan := fixture.Must(Read("testdata/small.yaml"))
	plan.Cells = plan.Cells[:1]
	r := Runner{Dir: t.TempDir(), Say: func(line string) { said += line }}
	for _, r.build = range []string{"old", "new"} {
		noPlot := func(io.Writer, []Row) error { return nil }
		fixture.Check(t, r.Save(fixture.Must(r.Run(t.Context(), plan)), noPlot, false))
	}
	runs := fixture.Must(filepath.Glob(filepath.Join(r.Dir, "runs", "*")))
	if strings.Contains(said, "finished earlier") || len(runs) != 2*len(plan.Seeds) {
		t.Errorf("trained %d policies and said %s", len(runs), said)
	}
}
