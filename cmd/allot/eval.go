package main

import (
	"context"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/internal/output"
)

type evalFlags struct {
	policyFlags
	out                 outputFlags
	against             []string
	options             experiments.Options
	timeline, snapshots bool
}

func evalCommand() *cobra.Command {
	var f evalFlags
	c := &cobra.Command{
		Use:   "eval [scenario]",
		Short: "Play policies and heuristics on held-out jobs; write CSV files and a report",
		Example: `  allot eval --policy builtin
  allot eval --policy runs/a --policy runs/b --policy runs/c --out results/seeds
  allot eval --scenario allreduce --trace jobs.sacct --against fifo,afs --timeline
  allot eval --policy "exec:python3 scheduler.py"`,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	f.out.bind(c, "the results' `DIR` (default a new one under results/)")
	f.bind(c)
	c.Flags().StringSliceVar(&f.against, "against", nil, "heuristics to compare with: all, none or `NAMES` (default all)")
	c.Flags().BoolVar(&f.options.Allocations, "allocations", false, "also write allocations.csv: who held what, and where")
	c.Flags().BoolVar(&f.timeline, "timeline", false, "also write timeline.json, a Chrome trace for Perfetto")
	c.Flags().BoolVar(&f.snapshots, "snapshots", false, "also write snapshots.jsonl: what the first policy saw and chose in each round")
	c.Flags().IntVar(&f.options.Threads, "threads", 0, "threads to use (default all cores)")
	f.scenario.bind(c)
	return c
}

// evaluate plays candidates against heuristics, and says what there is to note.
func evaluate(ctx context.Context, w *experiments.Workload, candidates []experiments.Entrant, against []string, o experiments.Options) (*experiments.Evaluation, error) {
	say(w.Notes...)
	said := len(w.Notes)
	ev, err := w.Compare(ctx, candidates, against, o)
	say(w.Notes[said:]...)
	return ev, err
}

func (f *evalFlags) run(ctx context.Context, args []string) error {
	candidates, s, err := f.open(args)
	if err != nil {
		return err
	}
	if _, err := s.Heuristics(f.against); err != nil { // before any folder is made
		return err
	}
	w, err := s.Load()
	if err != nil {
		return err
	}
	inputs := f.scenario.inputs(s)
	files, release, err := f.out.claim("results/"+s.Base, inputs, experiments.Files)
	if err != nil {
		return err
	}
	defer release()
	var ev *experiments.Evaluation
	play := func(snapshots io.Writer) error {
		f.options.Snapshots = snapshots
		ev, err = evaluate(ctx, w, candidates, f.against, f.options)
		return err
	}
	if f.snapshots {
		err = files.Write(experiments.SnapshotsFile, play)
	} else {
		err = play(nil)
	}
	if err != nil {
		return err
	}
	printEvaluation(ev)
	if err := files.Save(f.contents(ctx, ev)); err != nil {
		return err
	}
	say("Wrote CSV files and " + filepath.Join(files.Dir, experiments.ReportFile) + ".")
	return nil
}

// contents returns the files that the flags ask for, by name.
func (f *evalFlags) contents(ctx context.Context, ev *experiments.Evaluation) map[string]output.Content {
	files := ev.Tables()
	files[experiments.ReportFile] = func(w io.Writer) error { return report.Write(ctx, w, ev) }
	if f.options.Allocations {
		files[experiments.AllocationsFile] = func(w io.Writer) error { return ev.WriteAllocations(ctx, w) }
	}
	if f.timeline {
		files[experiments.TimelineFile] = func(w io.Writer) error { return ev.WriteTimeline(ctx, w) }
	}
	return files
}
