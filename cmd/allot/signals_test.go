//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
)

// startLong starts a run that would go on for minutes, and waits for its first policy.
func startLong(t *testing.T, launcher, dir string) *exec.Cmd {
	cmd := command(launcher+evolve, "--iterations", "100000", "--out", dir)
	startAndAwait(t, cmd, dir)
	return cmd
}

// startAndAwait starts a command, and waits for a policy in a folder.
func startAndAwait(t *testing.T, cmd *exec.Cmd, dir string) {
	fixture.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := agent.LoadPolicy(dir); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// resumesExactly checks that a stopped run goes on to what an unbroken one gives.
func resumesExactly(t *testing.T, launcher, dir string) {
	want, iterations := t.TempDir(), fmt.Sprint(len(fixture.Must(agent.ReadMetrics(dir)))+20)
	run(t, launcher+"allot train --resume", "--iterations", iterations, "--device", "cpu", "--out", dir)
	run(t, evolve, "--iterations", iterations, "--out", want)
	sameRun(t, want, dir)
}

func TestSignalsSaveAndExit(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir := t.TempDir()
		cmd := startLong(t, "", dir)
		fixture.Check(t, cmd.Process.Signal(signal))
		fixture.Check(t, cmd.Wait())
		resumesExactly(t, "", dir)
	}
}

func TestInterruptedReplacementKeepsTheEarlierRun(t *testing.T) {
	dir := t.TempDir()
	run(t, evolve, "--iterations", "2", "--out", dir)
	earlier := fixture.Read(t, dir, agent.CheckpointFile) + fixture.Read(t, dir, agent.PolicyFile)
	cmd := command(evolve, "--iterations", "100000", "--seed", "1", "--force", "--out", dir)
	startAndAwait(t, cmd, filepath.Join(dir, "unfinished-1"))
	fixture.Check(t, cmd.Process.Signal(os.Interrupt))
	fixture.Check(t, cmd.Wait())
	if fixture.Read(t, dir, agent.CheckpointFile)+fixture.Read(t, dir, agent.PolicyFile) != earlier {
		t.Error("the earlier run has changed")
	}
}

// launchers keep all traffic on loopback.
var launchers = map[string]string{
	"mpirun.openmpi": "--allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo",
	"mpirun.mpich":   "-iface lo -hosts 127.0.0.1 -genv UCX_TLS self,sm",
}

func launcher(t *testing.T, program string, ranks int) string {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program, " is not installed")
	}
	return fmt.Sprintf("%s %s -np %d ", program, launchers[program], ranks)
}

func TestRanksGiveTheSameWeights(t *testing.T) {
	want := t.TempDir()
	run(t, evolve, "--iterations", "20", "--out", want)
	for program, counts := range map[string][]int{"mpirun.openmpi": {2, 4}, "mpirun.mpich": {2}} {
		for _, ranks := range counts {
			t.Run(fmt.Sprint(program, ranks), func(t *testing.T) {
				got := t.TempDir()
				run(t, launcher(t, program, ranks)+evolve, "--iterations", "20", "--threads", "1", "--out", got)
				sameRun(t, want, got)
			})
		}
	}
}

func TestRanksThatDifferAreRefused(t *testing.T) {
	for flag, says := range map[string]string{"--seed=1": "settings", "--restart=10": "scenarios"} {
		train := evolve + " --out " + t.TempDir()
		out, err := command(launcher(t, "mpirun.openmpi", 1) + train + " : -np 1 " + train + " " + flag).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "the ranks differ in their "+says) {
			t.Errorf("with %s on one rank: %v\n%s", flag, err, out)
		}
	}
}

func TestPPOPoolsTheRanksRollouts(t *testing.T) {
	decisions := func(launcher string) float64 {
		dir := t.TempDir()
		run(t, launcher+imitate, "--threads", "1", "--out", dir)
		return float64(fixture.Must(agent.ReadMetrics(dir))[6].Decisions)
	}
	fixture.Near(t, "job-decisions on two ranks", decisions(launcher(t, "mpirun.openmpi", 2)), 2*decisions(""), 0.2)
}

func TestDeadRankEndsTheJob(t *testing.T) {
	dir := t.TempDir()
	cmd := startLong(t, launcher(t, "mpirun.openmpi", 2), dir)
	children := strings.Fields(fixture.Read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", cmd.Process.Pid)))
	fixture.Check(t, syscall.Kill(fixture.Must(strconv.Atoi(children[len(children)-1])), syscall.SIGKILL))
	if cmd.Wait() == nil {
		t.Error("the job ended without an error")
	}
	resumesExactly(t, launcher(t, "mpirun.openmpi", 3), dir)
}
