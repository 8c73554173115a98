//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
)

const (
	openMPI = "mpirun.openmpi"
	mpich   = "mpirun.mpich"
)

// launcherFlags keep all of each launcher's traffic on the loopback interface.
var launcherFlags = map[string]string{
	openMPI: "--allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo " +
		"--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo",
	mpich: "-iface lo -hosts 127.0.0.1 -genv UCX_TLS self,sm",
}

// launcher returns the start of a command that runs on a number of ranks. It skips the test without the program.
func launcher(t *testing.T, program string, ranks int) string {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program, " is not installed")
	}
	return fmt.Sprintf("%s %s -np %d ", program, launcherFlags[program], ranks)
}

func TestRanksGiveTheSameWeights(t *testing.T) {
	alone := t.TempDir()
	run(t, trainBid, "--iterations", "20", "--out", alone)
	for program, counts := range map[string][]int{openMPI: {2, 4}, mpich: {2}} {
		for _, ranks := range counts {
			t.Run(fmt.Sprint(program, ranks), func(t *testing.T) {
				dir := t.TempDir()
				run(t, launcher(t, program, ranks)+trainBid, "--iterations", "20", "--threads", "1", "--out", dir)
				checkSameRun(t, alone, dir)
			})
		}
	}
}

func TestRanksThatDifferAreRefused(t *testing.T) {
	for flag, difference := range map[string]string{"--seed=1": "settings", "--restart=10": "scenarios"} {
		firstRank := trainBid + " --out " + t.TempDir()
		secondRank := firstRank + " " + flag
		out, err := command(launcher(t, openMPI, 1) + firstRank + " : -np 1 " + secondRank).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "the ranks differ in their "+difference) {
			t.Errorf("with %s on one rank: %v\n%s", flag, err, out)
		}
	}
}

func TestPPOCombinesTheRanksRollouts(t *testing.T) {
	const lastIteration = 6
	decisions := func(launcher string) float64 {
		dir := t.TempDir()
		run(t, launcher+trainWindow, "--threads", "1", "--out", dir)
		metrics := fixture.Must(agent.ReadMetrics(dir))
		return float64(metrics[lastIteration].Decisions)
	}
	fixture.Near(t, "job-decisions on two ranks", decisions(launcher(t, openMPI, 2)), 2*decisions(""), 0.2)
}

func TestDeadRankEndsTheJob(t *testing.T) {
	dir := t.TempDir()
	cmd := startLongRun(t, launcher(t, openMPI, 2), dir)
	ranks := strings.Fields(fixture.Read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", cmd.Process.Pid)))
	lastRank := fixture.Must(strconv.Atoi(ranks[len(ranks)-1]))
	fixture.Check(t, syscall.Kill(lastRank, syscall.SIGKILL))
	if err := cmd.Wait(); err == nil {
		t.Error("the job ended without an error")
	}
	checkResumesExactly(t, launcher(t, openMPI, 3), dir)
}
