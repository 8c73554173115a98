package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/follow"
	"github.com/allot-sched/allot/internal/mpi"
	"github.com/allot-sched/allot/settings"
)

type trainFlags struct {
	out      outputFlags
	resume   bool
	mpi      string
	follow   follow.Options
	training overrides
	scenario scenarioFlags
}

func trainCommand() *cobra.Command {
	var f trainFlags
	c := &cobra.Command{
		Use:   "train [scenario]",
		Short: "Learn a policy, and show how it does against the heuristics",
		Example: `  allot train
  allot train --scenario dl2 --time 20s --out runs/dl2
  allot train --scenario allreduce --trace philly.csv --where cluster=6c71a0 --nodes 4
  allot train --objective slowdown --max-wait 2h
  allot train --out runs/dl2 --resume --time 60s
  allot train --scenario allreduce --nodes 16 --follow logs/ --out runs/live
  mpirun -np 4 allot train --iterations 2000 --out runs/wide`,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(f.run),
	}
	f.out.bind(c, "the run's `DIR` (default a new one under runs/)")
	c.Flags().BoolVar(&f.resume, "resume", false, "go on from the checkpoint in --out, with its settings")
	c.Flags().StringVar(&f.follow.Inbox, "follow", "", "keep learning from the traces that appear in this `DIR`, one pass for each")
	c.Flags().IntVar(&f.follow.Passes, "passes", 0, "with --follow, stop when the record has so many passes")
	c.Flags().DurationVar(&f.follow.Settle, "settle", 5*time.Second, "with --follow, take a file once it has not changed for this long")
	c.Flags().StringVar(&f.mpi, "mpi", "auto", "`auto|off`: whether to join the other ranks that an MPI launcher started")
	f.training.bind(c, &agent.Options{})
	f.scenario.bind(c)
	c.MarkFlagsMutuallyExclusive("resume", "force")
	return c
}

// stored returns the settings of the run that the flags go on with, if there is one.
func (f *trainFlags) stored() (s *experiments.Scenario, o agent.Options, err error) {
	dir := f.out.path
	follows := dir != "" && follow.Follows(dir)
	var scenario experiments.Scenario
	switch {
	case f.resume && dir == "":
		return nil, o, errors.New("--resume needs the run's folder in --out")
	case follows && f.follow.Inbox == "":
		return nil, o, fmt.Errorf("the run in %s follows a folder of traces; give --follow again, or choose another --out", dir)
	case follows || f.resume && f.follow.Inbox != "":
		scenario, o, err = follow.Stored(dir)
	case f.resume:
		if o, err = agent.ReadOptions(dir); err == nil {
			scenario, err = experiments.Open(filepath.Join(dir, agent.ScenarioFile))
		}
	default:
		return nil, o, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, agent.Options{}, nil
	}
	return &scenario, o, err
}

// settings returns the scenario and the options. A run that goes on starts from its own.
func (f *trainFlags) settings(args []string) (s experiments.Scenario, o agent.Options, err error) {
	stored, o, err := f.stored()
	if err != nil {
		return s, o, err
	}
	named := len(args) > 0 || f.scenario.name != ""
	// A run that was killed at once has written nothing, and starts again if the flags say what it is.
	if f.resume && stored == nil && !named && len(f.scenario.overrides)+len(f.training) == 0 {
		return s, o, fmt.Errorf("--resume: there is no run in %s", f.out.path)
	}
	if budget, _ := settings.Partition(f.training, &o.Budget); len(budget) > 0 {
		o.Budget = agent.Budget{}
		if err := settings.Apply(budget, &o.Budget); err == nil && o.Budget == (agent.Budget{}) {
			return s, o, errors.New("--time or --iterations must be above 0")
		}
	}
	if err := settings.Apply(f.training, &o); err != nil {
		return s, o, err
	}
	if stored != nil && !named {
		s, err = f.scenario.over(*stored)
	} else {
		s, err = f.scenario.open(args)
	}
	o.Resume, o.Force = f.resume, f.out.force
	o.Inputs = f.scenario.inputs(s)
	o.Dir = f.out.folder("runs/" + s.Base)
	return s, o, err
}

// join returns the ranks that share the run, or nil if this process works alone.
func (f *trainFlags) join(ctx context.Context) (*mpi.World, error) {
	switch f.mpi {
	case "auto":
		return mpi.Join(ctx, func(line string) { fmt.Fprintln(os.Stderr, withFlags(line)) })
	case "off":
		return nil, nil
	}
	return nil, fmt.Errorf("--mpi cannot be %q; use auto or off", f.mpi)
}

func (f *trainFlags) run(ctx context.Context, args []string) error {
	s, o, err := f.settings(args) // before any rank can have written
	if err != nil {
		return err
	}
	world, err := f.join(ctx)
	if err != nil {
		return err
	}
	if f.follow.Inbox != "" && world != nil {
		return errors.Join(errors.New("--follow runs in one process; start it without mpirun"), world.Leave(false))
	} else if f.follow.Inbox != "" {
		return f.keepLearning(ctx, s, o)
	}
	leads := world == nil || world.Rank() == 0
	if world != nil {
		o.Group = world
	}
	w, learned, err := train(ctx, s, o, leads)
	if world != nil {
		failed := err != nil && !errors.Is(err, context.Canceled)
		if failed {
			printError(err) // leaving ends the process
		}
		err = errors.Join(err, world.Leave(failed))
	}
	if stopped, ok := errors.AsType[*agent.StoppedError](err); ok {
		if stopped.Dir != o.Dir {
			say("The earlier run in " + o.Dir + " is untouched, since this one is not complete.")
		}
		say("Stopped and saved. Go on with: allot train --resume --out " + stopped.Dir)
		return nil
	}
	if err != nil || !leads {
		return err
	}
	say(fmt.Sprintf("Kept the policy of iteration %d, which validated best, in %s.", learned.Iteration, o.Dir))
	ev, err := evaluate(ctx, w, []experiments.Entrant{experiments.Learned(experiments.RunName(o.Dir), learned)}, nil, experiments.Options{Threads: o.Threads})
	if err != nil {
		return err
	}
	printEvaluation(ev)
	say("For CSV files and a report: allot eval --policy " + o.Dir)
	return nil
}

func train(ctx context.Context, s experiments.Scenario, o agent.Options, leads bool) (*experiments.Workload, *agent.Policy, error) {
	w, err := s.Load()
	if err != nil {
		return nil, nil, err
	}
	problem, err := w.Problem()
	if err != nil {
		return nil, nil, err
	}
	if leads {
		say(w.Notes...)
		w.Notes = nil
	}
	shown := progress{budget: o.OrDefault()}
	defer shown.finish()
	o.Say, o.Progress = func(line string) { say(line) }, shown.update
	learned, err := agent.Train(ctx, problem, o)
	return w, learned, err
}

func (f *trainFlags) keepLearning(ctx context.Context, s experiments.Scenario, o agent.Options) (err error) {
	o.Say = func(line string) { say(line) }
	if err = follow.Run(ctx, s, o, f.follow); errors.Is(err, context.Canceled) {
		say("Stopped. The same command, with --out " + o.Dir + ", goes on from here.")
		return nil
	}
	return err
}
