package agent_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
)

// A resumption is what a run is about to be resumed with. A fault spoils some part of it.
type resumption struct {
	options agent.Options
	problem *agent.Problem
}

// slowdownProblem returns a small problem whose objective reads the durations of the jobs.
func slowdownProblem(t *testing.T, settings ...string) *agent.Problem {
	return smallProblem(t, append(settings, "objective", "slowdown")...)
}

// editCheckpoint returns the fault of a checkpoint whose contents have been changed.
func editCheckpoint(edit func(string) string) func(*testing.T, *resumption) {
	return func(t *testing.T, r *resumption) {
		contents := fixture.Read(t, r.options.Dir, agent.CheckpointFile)
		fixture.Write(t, r.options.Dir, agent.CheckpointFile, edit(contents))
	}
}

// changeScenario returns the fault of a scenario with a changed setting.
func changeScenario(key, value string) func(*testing.T, *resumption) {
	return func(t *testing.T, r *resumption) {
		r.problem = slowdownProblem(t, key, value)
	}
}

func claimNewerFormat(contents string) string {
	return strings.Replace(contents, `"format_version":"2"`, `"format_version":"9"`, 1)
}

// spoilScores makes every score NaN from the second iteration of the resumed run on.
func spoilScores(_ *testing.T, r *resumption) {
	r.options.Progress = func(agent.Metrics) {
		for _, part := range r.problem.Parts {
			for i := range part.Jobs {
				part.Jobs[i].Duration = math.NaN()
			}
		}
	}
}

// fillDisk makes the next write of a checkpoint fail as it would on a full disk.
func fillDisk(t *testing.T, r *resumption) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	if err := os.Symlink("/dev/full", filepath.Join(r.options.Dir, "."+agent.CheckpointFile+".part")); err != nil {
		t.Skip("this system cannot link to /dev/full")
	}
}

func TestFaultsLeaveThePolicyWhole(t *testing.T) {
	cases := []struct {
		says  string
		fault func(*testing.T, *resumption)
	}{
		{"damaged", editCheckpoint(func(s string) string { return s[:len(s)/2] })},
		{"damaged", editCheckpoint(func(string) string { return "" })},
		{"checksum", editCheckpoint(func(s string) string { return s[:len(s)-len("corrupted")] + "corrupted" })},
		{"newer format", editCheckpoint(claimNewerFormat)},
		{"jobs of the traces have changed", changeScenario("gap", "9m")},
		{"settings have changed", changeScenario("restart", "10")},
		{"learner's settings have changed from `seed: 3`", func(_ *testing.T, r *resumption) { r.options.Seed++ }},
		{"changed from `noise: 0.05`", func(_ *testing.T, r *resumption) { r.options.Noise = agent.NumberOf(0.1) }},
		{"already exists", func(_ *testing.T, r *resumption) { r.options.Resume = false }},
		{"NaN", spoilScores},
		{"no space left", fillDisk},
	}
	for _, c := range cases {
		t.Run(c.says, func(t *testing.T) {
			r := resumption{options: options(t, bidLearning, 4), problem: slowdownProblem(t)}
			before := train(t, r.problem, r.options)

			r.options.Resume = true
			r.options.Iterations = 7
			c.fault(t, &r)
			_, err := agent.Train(t.Context(), r.problem, r.options)
			fixture.Refused(t, err, c.says)

			after := fixture.Must(agent.LoadPolicy(r.options.Dir))
			if !slices.Equal(after.Weights, before.Weights) {
				t.Error("the policy has changed")
			}
		})
	}
}
