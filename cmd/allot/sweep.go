package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/settings"
)

type sweepFlags struct {
	out      outputFlags
	hardware []settings.Assignment
}

func sweepCommand() *cobra.Command {
	var f sweepFlags
	c := &cobra.Command{
		Use:   "sweep FILE.yaml",
		Short: "Train and evaluate over scenarios, settings and seeds, into tables and plots",
		Long: `Cells that are finished are not run again. A file looks like this:

  seeds: [1, 2, 3]
  settings: {iterations: 300}
  scenarios: [ps, allreduce]
  vary: {load: [0.5, 1, 2]}

Several scenarios also get one pooled verdict. With origins: N, each log is tested at N rolling origins.`,
		Example: "  allot sweep experiments/sensitivity.yaml --out results/sensitivity",
		Args:    cobra.ExactArgs(1),
		RunE:    interruptible(f.run),
	}
	f.out.bind(c, "the results' `DIR` (default results/FILE)")
	cli.BindSettings(c, &f.hardware, &agent.Hardware{})
	return c
}

func (f *sweepFlags) run(ctx context.Context, args []string) error {
	file := args[0]
	runner := sweep.Runner{Dir: f.folder(file), Say: sayLine}
	if err := settings.Apply(f.hardware, &runner.Hardware); err != nil {
		return err
	}
	plan, err := sweep.Read(file)
	if err != nil {
		return err
	}
	if err := runner.Check(); err != nil {
		return err
	}
	lock, err := output.Lock(runner.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	rows, err := runner.Run(ctx, plan)
	if err != nil {
		return err
	}
	if err := runner.Save(rows, report.SweepPlots(rows), f.out.force); err != nil {
		return err
	}
	printPools(sweep.Pools(rows))
	say("Wrote " + filepath.Join(runner.Dir, sweep.CSVFile) + ", with tables in Markdown and LaTeX, " +
		"and plots in SVG and PDF.")
	return nil
}

// printPools prints the verdict of each pool. The pools over logs get a table too. If there
// are none, the pools over origins get one.
func printPools(pools []sweep.Pool) {
	for _, pool := range pools {
		say("")
		if title := pool.Title(); title != "" {
			say(title + ":")
		}
		if pool.Over == pools[len(pools)-1].Over {
			printTable(summary.PooledTable(pool.Over, pool.Comparisons))
			say("")
		}
		say(summary.PooledVerdict(pool.Over, pool.Comparisons))
	}
}

// folder returns --out, or else a folder named after the sweep's file, so that the same command goes on with a sweep.
func (f *sweepFlags) folder(file string) string {
	if f.out.path != "" {
		return f.out.path
	}
	return filepath.Join("results", strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
}
