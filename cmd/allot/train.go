package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/follow"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/resume"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/mpi"
	"github.com/allot-sched/allot/settings"
)

// An mpiMode says whether a process joins the other ranks that an MPI launcher started.
type mpiMode string

const (
	mpiAuto mpiMode = "auto"
	mpiOff  mpiMode = "off"
)

type trainFlags struct {
	out      outputFlags
	resume   bool
	also     string
	mpi      mpiMode
	follow   follow.Options
	training []settings.Assignment
	scenario scenarioFlags
}

func trainCommand() *cobra.Command {
	var f trainFlags
	c := &cobra.Command{
		Use:   "train [scenario]",
		Short: "Learn a policy, and show how it does against the heuristics",
		Long: `A scenario is a cluster, its jobs and an objective. Name one, and change any of its settings with a flag.
For a cluster's log, use the scenario allreduce with --trace, and give the cluster with --nodes or --pool.
The last 20% of the log is kept for the test. The policy and its settings are saved in --out.`,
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
	flags := c.Flags()
	flags.BoolVar(&f.resume, "resume", false, "go on from the checkpoint in --out, with its settings")
	flags.StringVar(&f.also, "also", "", "also learn from every scenario in this sweep `FILE`")
	flags.StringVar(&f.follow.Inbox, "follow", "",
		"keep learning from the traces that appear in this `DIR`, one pass for each")
	flags.IntVar(&f.follow.Passes, "passes", 0, "with --follow, stop after `N` passes in all")
	flags.DurationVar(&f.follow.Settle, "settle", 5*time.Second,
		"with --follow, take a file once it has not changed for this long")
	flags.StringVar((*string)(&f.mpi), "mpi", string(mpiAuto),
		"in the `MODE` auto, join the other ranks that an MPI launcher started; with off, train alone")
	cli.BindSettings(c, &f.training, &agent.Options{})
	f.scenario.bind(c)
	c.MarkFlagsMutuallyExclusive("resume", "force")
	for _, ofOtherJobs := range []string{"trace", "test-trace", "split", "origin", "also"} {
		c.MarkFlagsMutuallyExclusive("follow", ofOtherJobs)
	}
	c.PreRunE = func(*cobra.Command, []string) error {
		return refuseUnless(f.follow.Inbox != "", "--follow", c, "passes", "settle")
	}
	return c
}

func (f *trainFlags) run(ctx context.Context, args []string) error {
	// Every rank reads the run's folder before it joins the others, and so before any rank can write there.
	s, o, err := f.settings(args)
	if err != nil {
		return err
	}
	world, err := f.join(ctx)
	if err != nil {
		return err
	}
	if f.follow.Inbox != "" {
		if world != nil {
			refusal := errors.New("--follow runs in one process; start it without mpirun")
			return errors.Join(refusal, world.Leave(false))
		}
		return f.followTraces(ctx, s, o)
	}

	isLeader := true
	if world != nil {
		o.Group = world
		isLeader = world.Rank() == 0
	}
	w, learned, err := f.train(ctx, s, o, isLeader)
	if world != nil {
		err = leave(world, err)
	}
	if stopped, ok := errors.AsType[*agent.StoppedError](err); ok {
		sayStopped(stopped, o.Dir)
		return nil
	}
	if err != nil || !isLeader {
		return err
	}
	return showLearned(ctx, w, learned, o)
}

// settings returns the scenario and the options that the flags describe.
func (f *trainFlags) settings(args []string) (experiments.Scenario, agent.Options, error) {
	if err := f.scenario.takeName(args); err != nil {
		return experiments.Scenario{}, agent.Options{}, err
	}
	request := resume.Request{
		Dir:      f.out.path,
		Resume:   f.resume,
		Follow:   f.follow.Inbox != "",
		Scenario: f.scenario.Selection,
		Training: f.training,
	}
	s, o, err := request.Settings()
	if err != nil {
		return s, o, err
	}
	o.Dir = f.out.folder("runs/" + s.Base)
	o.Force = f.out.force
	o.Say = sayLine
	return s, o, nil
}

// join returns the ranks that share the run, or nil if this process works alone.
func (f *trainFlags) join(ctx context.Context) (*mpi.World, error) {
	switch f.mpi {
	case mpiAuto:
		return mpi.Join(ctx, warn)
	case mpiOff:
		return nil, nil
	}
	return nil, fmt.Errorf("--mpi cannot be %q; use auto or off", f.mpi)
}

// leave leaves the other ranks after training has ended with err, which may be nil.
func leave(world *mpi.World, err error) error {
	failed := err != nil && !errors.Is(err, context.Canceled)
	if failed {
		printError(err) // Leaving after a failure ends the process, so main would not print the error.
	}
	return errors.Join(err, world.Leave(failed))
}

// train loads a scenario and learns a policy, showing the progress. Only the leading rank prints the notes.
func (f *trainFlags) train(
	ctx context.Context, s experiments.Scenario, o agent.Options, isLeader bool,
) (*experiments.Workload, *agent.Policy, error) {
	w, err := s.Load()
	if err != nil {
		return nil, nil, err
	}
	problem, err := w.Problem()
	if err != nil {
		return nil, nil, err
	}
	if f.also != "" {
		problem.Others, err = sweep.ReadProblems(f.also)
		if err != nil {
			return nil, nil, err
		}
	}
	if isLeader {
		say(w.Notes...)
		w.Notes = nil
	}
	shown := progress{budget: o.Limits(problem)}
	defer shown.finish()
	o.Progress = shown.update
	o.Say = shown.say
	learned, err := agent.Train(ctx, problem, o)
	return w, learned, err
}

// sayStopped tells how to go on with a run that was to be written to dir.
func sayStopped(stopped *agent.StoppedError, dir string) {
	if stopped.Dir != dir {
		say("The earlier run in " + dir + " is untouched, since this one is not complete.")
	}
	say("Stopped and saved. Go on with: allot train --resume --out " + stopped.Dir)
}

// showLearned prints how a newly learned policy does against the heuristics.
func showLearned(ctx context.Context, w *experiments.Workload, learned *agent.Policy, o agent.Options) error {
	say("The run is in " + o.Dir + ".")
	candidates := []experiments.Entrant{experiments.Learned(experiments.RunName(o.Dir), learned)}
	against, err := quickHeuristics(w.Scenario, learned)
	if err != nil {
		return err
	}
	ev, err := compareAndSayNotes(ctx, w, candidates, against, experiments.Options{Threads: o.Threads})
	if err != nil {
		return err
	}
	printEvaluation(ev, impact.Of(ev))
	say("For CSV files and a report: allot eval --policy " + o.Dir)
	return nil
}

// quickHeuristics names the scenario's heuristics that need no more fitting than training has done.
// The others can take minutes to fit, and are left to allot eval.
func quickHeuristics(s experiments.Scenario, learned *agent.Policy) (names []string, err error) {
	all, err := s.Heuristics(nil)
	for _, h := range all {
		if len(h.Knobs) == 0 || learned.Constants[h.Name] != nil {
			names = append(names, h.Name)
		} else {
			say("Only allot eval compares with " + h.Name + ", which is slow to fit.")
		}
	}
	return names, err
}

// followTraces keeps learning from the traces that appear in the folder of --follow.
func (f *trainFlags) followTraces(ctx context.Context, s experiments.Scenario, o agent.Options) error {
	err := follow.Run(ctx, s, o, f.follow)
	if errors.Is(err, context.Canceled) {
		say("Stopped. The same command, with --out " + o.Dir + ", goes on from here.")
		return nil
	}
	return err
}
