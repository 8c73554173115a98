package traces_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

func TestTestPartsAreConsecutiveAndEndWithTheLog(t *testing.T) {
	fixture.Property(t, func(t *rapid.T) {
		parts := rapid.IntRange(1, 12).Draw(t, "parts")
		whole := traces.Episode{Jobs: make([]job.Job, rapid.IntRange(20, 500).Draw(t, "jobs"))}
		for i := range whole.Jobs {
			whole.Jobs[i].Submit = float64(i)
		}
		end := len(whole.Jobs)
		for part := parts; part >= 1; part-- {
			train, test := whole.SplitAt(part, parts)
			start := len(train.Jobs)
			if start == 0 || test.Jobs[0].Submit != float64(start) || start+len(test.Jobs) != end {
				t.Fatalf("part %d trains on %d jobs and tests on %d, up to job %d", part, start, len(test.Jobs), end)
			}
			end = start
		}

		usual, _ := whole.Split()
		last, _ := whole.SplitAt(parts, parts)
		if parts <= 4 && len(last.Jobs) != len(usual.Jobs) {
			t.Fatalf("the last origin is at job %d, and the usual split at %d", len(last.Jobs), len(usual.Jobs))
		}
	})
}
