package main

import (
	"context"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/export"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/output"
)

type evalFlags struct {
	out       outputFlags
	policies  policyFlags
	scenario  scenarioFlags
	against   []string
	origins   int
	options   experiments.Options
	timeline  bool
	snapshots bool
}

func evalCommand() *cobra.Command {
	return new(evalFlags).command()
}

func (f *evalFlags) command() *cobra.Command {
	c := &cobra.Command{
		Use:   "eval [scenario]",
		Short: "Play policies and heuristics on held-out jobs; write CSV files and a report",
		Long: `Every policy plays the same jobs. The scenario is the one on which the first run was trained,
unless you name another, and flags change its settings. Open report.html in --out to read the results.`,
		Example: `  allot eval --policy builtin
  allot eval --policy runs/a --policy runs/b --policy runs/c --out results/seeds
  allot eval --scenario allreduce --trace jobs.sacct --against fifo,afs --timeline
  allot eval --policy runs/mine --origins 3
  allot eval --policy "exec:python3 scheduler.py"`,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	f.out.bind(c, "the results' `DIR` (default a new one under results/)")
	f.policies.bind(c)
	flags := c.Flags()
	flags.StringSliceVar(&f.against, "against", nil, "heuristics to compare with: all, none or `NAMES` (default all)")
	flags.IntVar(&f.origins, "origins", 1,
		"test on the log's last `N` parts in turn, and train again on the jobs before each")
	flags.BoolVar(&f.options.Allocations, "allocations", false, "also write allocations.csv: who held what, and where")
	flags.BoolVar(&f.timeline, "timeline", false, "also write timeline.json, a Chrome trace for Perfetto")
	flags.BoolVar(&f.snapshots, "snapshots", false,
		"also write snapshots.jsonl: what the first policy saw and chose in each round")
	flags.IntVar(&f.options.Threads, "threads", 0, "threads to use (default all cores)")
	f.scenario.bind(c)
	c.MarkFlagsMutuallyExclusive("origin", "origins")
	return c
}

func (f *evalFlags) run(ctx context.Context, args []string) error {
	if err := f.scenario.takeName(args); err != nil {
		return err
	}
	candidates, s, err := f.scenario.OpenEntrants(f.policies.names, f.policies.timeout)
	if err != nil {
		return err
	}
	return f.runWith(ctx, candidates, s)
}

// runWith evaluates some candidates in a scenario, prints the results and writes the files.
func (f *evalFlags) runWith(ctx context.Context, candidates []experiments.Entrant, s experiments.Scenario) error {
	// A mistyped heuristic is refused before any folder is made.
	if _, err := s.Heuristics(f.against); err != nil {
		return err
	}
	if f.origins != 1 {
		return f.runOrigins(ctx, candidates, s)
	}
	w, err := s.Load()
	if err != nil {
		return err
	}
	files, release, err := f.out.claim("results/"+s.Base, f.scenario.Inputs(s), export.Files)
	if err != nil {
		return err
	}
	defer release()

	ev, err := f.evaluate(ctx, w, candidates, files)
	if err != nil {
		return err
	}
	if err := f.present(ctx, ev, files); err != nil {
		return err
	}
	if err := files.Commit(); err != nil {
		return err
	}
	say("Wrote CSV files and " + filepath.Join(files.Dir, export.ReportFile) + ".")
	return nil
}

// evaluate plays the candidates. Snapshots, if the flags ask for them, are staged among the files as they are made.
func (f *evalFlags) evaluate(
	ctx context.Context, w *experiments.Workload, candidates []experiments.Entrant, files *output.Batch,
) (*experiments.Evaluation, error) {
	if !f.snapshots {
		return compareAndSayNotes(ctx, w, candidates, f.against, f.options)
	}
	var ev *experiments.Evaluation
	err := files.Write(export.SnapshotsFile, func(snapshots io.Writer) (err error) {
		options := f.options
		options.Snapshots = snapshots
		ev, err = compareAndSayNotes(ctx, w, candidates, f.against, options)
		return err
	})
	return ev, err
}

// present prints an evaluation, and stages the files that the flags ask for.
func (f *evalFlags) present(ctx context.Context, ev *experiments.Evaluation, files *output.Batch) error {
	im := impact.Of(ev)
	printEvaluation(ev, im)

	contents := export.Tables(ev, im)
	contents[export.ReportFile] = func(w io.Writer) error { return report.WriteWithImpact(ctx, w, ev, im) }
	if f.options.Allocations {
		contents[export.AllocationsFile] = func(w io.Writer) error { return export.WriteAllocations(ctx, w, ev) }
	}
	if f.timeline {
		contents[export.TimelineFile] = func(w io.Writer) error { return export.WriteTimeline(ctx, w, ev) }
	}
	return files.WriteAll(contents)
}

// compareAndSayNotes plays candidates against heuristics. It prints the workload's
// notes before playing, and afterwards the notes that the evaluation has added.
func compareAndSayNotes(
	ctx context.Context, w *experiments.Workload, candidates []experiments.Entrant,
	against []string, o experiments.Options,
) (*experiments.Evaluation, error) {
	say(w.Notes...)
	said := len(w.Notes)
	ev, err := w.Compare(ctx, candidates, against, o)
	say(w.Notes[said:]...)
	return ev, err
}

// printEvaluation prints the table and the verdict and, on a log, the impact. The impact may be nil.
func printEvaluation(ev *experiments.Evaluation, im *impact.Impact) {
	say("")
	printTable(summary.Table(ev))
	say("", summary.Verdict(ev))
	say(summary.CurveRanges(ev)...)
	if im != nil && im.IsOfLog() {
		say("")
		say(summary.Answer(ev, im).Lines()...)
	}
}
