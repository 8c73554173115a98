package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"allot": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(e *testscript.Env) error {
		e.Setenv("INPUTS", fixture.Must(filepath.Abs("testdata/inputs")))
		e.Setenv("SCHEDULER", fixture.Must(filepath.Abs("../../experiments/scheduler.py")))
		return nil
	}})
}

// command returns the command of some words and further arguments.
func command(words string, args ...string) *exec.Cmd {
	all := append(strings.Fields(words), args...)
	return exec.Command(all[0], all[1:]...)
}

func run(t *testing.T, words string, args ...string) {
	t.Helper()
	if out, err := command(words, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", words, err, out)
	}
}

func sameRun(t *testing.T, want, got string) {
	t.Helper()
	for _, name := range []string{agent.PolicyFile, agent.CheckpointFile} {
		if fixture.Read(t, want, name) != fixture.Read(t, got, name) {
			t.Errorf("%s differs", name)
		}
	}
	same := func(a, b agent.Metrics) bool { return a.Iteration == b.Iteration && a.Decisions == b.Decisions }
	if !slices.EqualFunc(fixture.Must(agent.ReadMetrics(want)), fixture.Must(agent.ReadMetrics(got)), same) {
		t.Error("rows of metrics were lost, repeated or changed")
	}
}

const (
	evolve  = "allot train --device cpu --jobs 6 --nodes 2 --episodes 1 --iterations 300"
	imitate = "allot train --device cpu --jobs 6 --nodes 2 --episodes 1 --iterations 6 --agent window --width 8 --imitate 3"
)

func TestKilledRunsResumeExactly(t *testing.T) {
	for _, train := range []string{evolve, imitate} {
		want, got, start := t.TempDir(), t.TempDir(), time.Now()
		run(t, train, "--out", want)
		whole, rng := time.Since(start), seed.Rand(1)
		for range 20 {
			cmd := command(train, "--resume", "--out", got)
			fixture.Check(t, cmd.Start())
			time.Sleep(time.Duration(rng.Float64() * 0.5 * float64(whole)))
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
		run(t, train, "--resume", "--out", got)
		sameRun(t, want, got)
	}
}
