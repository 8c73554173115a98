package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/capacity"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/output"
)

// The command capacity writes these files.
const (
	capacityTable = "capacity.csv"
	capacityPlot  = "capacity.svg"
)

type capacityFlags struct {
	out      outputFlags
	policies policyFlags
	scenario scenarioFlags
	threads  int
}

func capacityCommand() *cobra.Command {
	var f capacityFlags
	c := &cobra.Command{
		Use:   "capacity [scenario]",
		Short: "Find the smallest cluster on which a policy matches today's mean JCT and waiting",
		Long: `The scenario gives the cluster as it is now. The policy plays the test jobs on fewer and fewer nodes,
until it does worse than today's scheduler does on the whole cluster. The results are capacity.csv and capacity.svg.`,
		Example: `  allot capacity --policy runs/mine
  allot capacity allreduce --trace jobs.sacct --nodes 16 --policy tuned`,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	f.out.bind(c, "the results' `DIR` (default a new one under results/)")
	f.policies.bind(c)
	c.Flags().IntVar(&f.threads, "threads", 0, "threads to use (default all cores)")
	f.scenario.bind(c)
	return c
}

func (f *capacityFlags) run(ctx context.Context, args []string) error {
	if err := f.scenario.takeName(args); err != nil {
		return err
	}
	e, s, err := f.policies.openOne(&f.scenario)
	if err != nil {
		return err
	}
	if e.Heuristic != nil && e.Name == experiments.Today {
		return errNotOnePolicy
	}
	w, err := s.Load()
	if err != nil {
		return err
	}
	files, release, err := f.out.claim("results/capacity", f.scenario.Inputs(s), []string{capacityTable, capacityPlot})
	if err != nil {
		return err
	}
	defer release()

	options := experiments.Options{Threads: f.threads, NoBound: true, NoCurves: true}
	ev, err := compareAndSayNotes(ctx, w, []experiments.Entrant{e}, []string{experiments.Today}, options)
	if err != nil {
		return err
	}
	result, err := capacity.Search(ctx, ev, f.threads)
	if err != nil {
		return err
	}
	say("")
	printTable(summary.Sizes(result))
	say("")
	say(summary.Capacity(result)...)
	say(summary.Doubts(impact.Of(ev))...)

	err = files.Save(map[string]output.Content{
		capacityTable: output.CSV(result.Sizes),
		capacityPlot:  report.CapacityFigure(result).WriteSVG,
	})
	if err != nil {
		return err
	}
	say("Wrote " + filepath.Join(files.Dir, capacityTable) + " and " + capacityPlot + ".")
	return nil
}
