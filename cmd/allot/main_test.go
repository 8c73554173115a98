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

// These commands train each agent on a very small scenario.
const (
	trainSmall  = "allot train --device cpu --jobs 6 --nodes 2 --episodes 1"
	trainBid    = trainSmall + " --iterations 300"
	trainWindow = trainSmall + " --iterations 6 --agent window --width 8 --imitate 3"
)

// TestMain puts the test binary on the path as the command allot.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"allot": main})
}

func TestScripts(t *testing.T) {
	setup := func(e *testscript.Env) error {
		e.Setenv("INPUTS", fixture.Must(filepath.Abs("testdata/inputs")))
		e.Setenv("SCHEDULER", fixture.Must(filepath.Abs("../../experiments/scheduler.py")))
		return nil
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: setup})
}

// command returns the command of some words, which are separated by spaces, and further arguments.
func command(words string, args ...string) *exec.Cmd {
	all := append(strings.Fields(words), args...)
	return exec.Command(all[0], all[1:]...)
}

// run runs a command, and ends the test if the command fails.
func run(t *testing.T, words string, args ...string) {
	t.Helper()
	if out, err := command(words, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", words, err, out)
	}
}

// checkSameRun checks that two folders hold the same policy, checkpoint and iterations.
func checkSameRun(t *testing.T, wantDir, gotDir string) {
	t.Helper()
	for _, name := range []string{agent.PolicyFile, agent.CheckpointFile} {
		if fixture.Read(t, wantDir, name) != fixture.Read(t, gotDir, name) {
			t.Errorf("%s differs", name)
		}
	}
	sameIteration := func(a, b agent.Metrics) bool {
		return a.Iteration == b.Iteration && a.Decisions == b.Decisions
	}
	want := fixture.Must(agent.ReadMetrics(wantDir))
	got := fixture.Must(agent.ReadMetrics(gotDir))
	if !slices.EqualFunc(want, got, sameIteration) {
		t.Error("rows of metrics were lost, repeated or changed")
	}
}

func TestKilledRunsResumeExactly(t *testing.T) {
	const kills = 20
	for _, train := range []string{trainBid, trainWindow} {
		unbroken := t.TempDir()
		start := time.Now()
		run(t, train, "--out", unbroken)
		halfARun := float64(time.Since(start)) / 2

		killed := t.TempDir()
		rng := seed.Rand(1)
		for range kills {
			cmd := command(train, "--resume", "--out", killed)
			fixture.Check(t, cmd.Start())
			time.Sleep(time.Duration(rng.Float64() * halfARun))

			// Either call may fail, depending on whether the run had finished.
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		run(t, train, "--resume", "--out", killed)
		checkSameRun(t, unbroken, killed)
	}
}
