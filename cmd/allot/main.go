// Command allot learns how many workers and parameter servers each job of a
// deep-learning cluster should get, and shows how that compares with heuristics.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/cmd/internal/cli"
	_ "github.com/allot-sched/allot/nn/devices" // The command offers every back end.
)

const (
	exitFailure     = 1
	exitInterrupted = 130 // A shell gives this status to a command that SIGINT ended.
)

// gcPercent is low because the heap is mostly a trace, and the hot loops make no garbage.
const gcPercent = 40

func main() {
	debug.SetGCPercent(gcPercent)
	err := rootCommand().Execute()
	err = cmp.Or(err, stdout.err)
	switch {
	case errors.Is(err, context.Canceled):
		printError(errors.New("interrupted"))
		os.Exit(exitInterrupted)
	case err != nil:
		printError(err)
		os.Exit(exitFailure)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "allot",
		Short: "Learn a scheduler for a deep-learning cluster from its job trace",
		Long: `Allot learns how many GPUs each job should get, so that jobs finish sooner. It tests the result in a
simulator, on jobs that training never saw, against today's scheduler and the published heuristics.
JCT is job completion time, from submission to finish. PS stands for parameter servers.`,
		Example: `  allot train                                       # on built-in data, in under a minute
  allot train --scenario allreduce --trace jobs.sacct --out runs/mine
  allot eval --policy runs/mine                     # CSV files and report.html`,
	}
	root.SetOut(stdout)
	cli.SetUpRoot(root)
	root.AddCommand(
		trainCommand(),
		evalCommand(),
		capacityCommand(),
		sweepCommand(),
		traceCommand(),
		profileCommand(),
		decideCommand(),
		explainCommand(),
		exportCommand(),
		gymCommand(),
		benchCommand(),
	)
	return root
}

// interruptible makes a command whose context ends on Ctrl-C or SIGTERM, so that
// the command can save and clean up. A second signal kills the process at once.
func interruptible(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(c.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, args)
	}
}
