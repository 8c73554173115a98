//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
)

// startLongRun starts a run that would go on for minutes, and waits for its first policy.
// The launcher is the start of an MPI command, or is empty.
func startLongRun(t *testing.T, launcher, dir string) *exec.Cmd {
	cmd := command(launcher+trainBid, "--iterations", "100000", "--out", dir)
	startAndAwaitPolicy(t, cmd, dir)
	return cmd
}

// startAndAwaitPolicy starts a command, and waits until a folder holds a policy.
func startAndAwaitPolicy(t *testing.T, cmd *exec.Cmd, dir string) {
	fixture.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	deadline := time.Now().Add(time.Minute)
	for {
		_, err := agent.LoadPolicy(dir)
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// checkResumesExactly checks that a stopped run goes on to what an unbroken run gives.
func checkResumesExactly(t *testing.T, launcher, dir string) {
	done := len(fixture.Must(agent.ReadMetrics(dir)))
	iterations := strconv.Itoa(done + 20)
	run(t, launcher+"allot train --resume", "--iterations", iterations, "--device", "cpu", "--out", dir)

	unbroken := t.TempDir()
	run(t, trainBid, "--iterations", iterations, "--out", unbroken)
	checkSameRun(t, unbroken, dir)
}

func TestSignalsSaveAndExit(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir := t.TempDir()
		cmd := startLongRun(t, "", dir)
		fixture.Check(t, cmd.Process.Signal(signal))
		fixture.Check(t, cmd.Wait())
		checkResumesExactly(t, "", dir)
	}
}

func TestInterruptedReplacementKeepsTheEarlierRun(t *testing.T) {
	dir := t.TempDir()
	readRun := func() string {
		return fixture.Read(t, dir, agent.CheckpointFile) + fixture.Read(t, dir, agent.PolicyFile)
	}
	run(t, trainBid, "--iterations", "2", "--out", dir)
	earlier := readRun()

	cmd := command(trainBid, "--iterations", "100000", "--seed", "1", "--force", "--out", dir)
	startAndAwaitPolicy(t, cmd, filepath.Join(dir, "unfinished-1"))
	fixture.Check(t, cmd.Process.Signal(os.Interrupt))
	fixture.Check(t, cmd.Wait())
	if readRun() != earlier {
		t.Error("the earlier run has changed")
	}
}
