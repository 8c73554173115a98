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
	"github.com/allot-sched/allot/internal/settings"
)

type trainFlags struct {
	out      outputFlags
	resume   bool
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
	f.training.bind(c, &agent.Options{})
	f.scenario.bind(c)
	c.MarkFlagsMutuallyExclusive("resume", "force")
	return c
}

// settings returns the scenario and the options. A resume starts from those of its run.
func (f *trainFlags) settings(args []string) (s experiments.Scenario, o agent.Options, err error) {
	if f.resume && f.out.path == "" {
		return s, o, errors.New("--resume needs the run's folder in --out")
	}
	if f.resume && f.follow.Inbox == "" {
		stored := filepath.Join(f.out.path, agent.ScenarioFile)
		if _, err = os.Stat(stored); err == nil {
			o, err = agent.ReadOptions(f.out.path)
			if len(args) == 0 && f.scenario.name == "" {
				f.scenario.name = stored
			}
		}
		// A run that was killed at once has written nothing, and starts again if the flags say what it is.
		if errors.Is(err, fs.ErrNotExist) && len(args)+len(f.scenario.name)+len(f.scenario.overrides)+len(f.training) == 0 {
			return s, o, fmt.Errorf("--resume: there is no run in %s", f.out.path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, o, err
		}
	}
	if budget, _ := settings.Partition(f.training, &o.Budget); len(budget) > 0 {
		o.Budget = agent.Budget{}
		if err := settings.Apply(budget, &o.Budget); err == nil && o.Budget == (agent.Budget{}) {
			return s, o, errors.New("--time or --iterations must be above 0")
		}
	}
	o.Resume, o.Force = f.resume, f.out.force
	if err := settings.Apply(f.training, &o); err != nil {
		return s, o, err
	}
	s, err = f.scenario.open(args)
	o.Dir = f.out.folder("runs/" + s.Base)
	return s, o, err
}

func (f *trainFlags) run(ctx context.Context, args []string) error {
	s, o, err := f.settings(args) // before any rank can have written
	if err != nil {
		return err
	}
	world, err := mpi.Join()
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
	if errors.Is(err, context.Canceled) && learned != nil && leads {
		say("Stopped and saved. Go on with: allot train --resume --out " + o.Dir)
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
