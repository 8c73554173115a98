package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/settings"
)

func sweepCommand() *cobra.Command {
	var out outputFlags
	var hardware overrides
	runner := sweep.Runner{Say: func(line string) { say(line) }}
	c := &cobra.Command{
		Use:   "sweep FILE.yaml",
		Short: "Train and evaluate over scenarios, settings and seeds, into one CSV and plot",
		Long: `Cells that are finished are not run again. A file looks like this:

  seeds: [1, 2, 3]
  settings: {iterations: 300}
  scenarios: [ps, allreduce]
  vary: {load: [0.5, 1, 2]}`,
		Example: "  allot sweep experiments/sensitivity.yaml --out results/sensitivity",
		Args:    cobra.ExactArgs(1),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			if err := settings.Apply(hardware, &runner.Hardware); err != nil {
				return err
			}
			if runner.Dir = out.path; out.path == "" {
				runner.Dir = filepath.Join("results", strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])))
			}
			return runSweep(ctx, args[0], runner, out.force)
		}),
	}
	out.bind(c, "the results' `DIR` (default results/FILE)")
	hardware.bind(c, &runner.Hardware)
	return c
}

func runSweep(ctx context.Context, file string, runner sweep.Runner, force bool) error {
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
	if err == nil {
		err = runner.Save(rows, report.WriteSweep, force)
	}
	if err != nil {
		return err
	}
	say("Wrote " + filepath.Join(runner.Dir, sweep.CSVFile) + " and " + sweep.PlotFile + ".")
	return nil
}
