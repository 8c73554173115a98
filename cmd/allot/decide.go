package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/decide"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/table"
)

// decideKeys are the settings of a scenario that matter on a real cluster.
var decideKeys = []string{
	"speeds", "gpu-type", "gpu-speed", "constant", "slot", "restart", "model-restart", "lengths", "max-wait",
	"elastic-range", "elastic-share", "curves",
	"rigid", "pinned", "interactive", "quota", "restarts-per-day", "objective", "weight", "gpu-price",
}

type decideFlags struct {
	policies policyFlags
	scenario scenarioFlags
	emit     string
}

func decideCommand() *cobra.Command {
	var f decideFlags
	c := &cobra.Command{
		Use:   "decide --policy RUN [SNAPSHOT.json]",
		Short: "Answer snapshots of a cluster with each job's workers, PS and nodes",
		Long:  "Read JSON snapshots from a file or standard input, and write one line of JSON for each.",
		Example: `  allot decide --policy runs/mine cluster.json
  allot decide --policy runs/mine --emit pytorchjob < cluster.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.policies.bind(c)
	c.Flags().StringVar(&f.emit, "emit", "",
		"add Kubernetes patches, for objects of this `KIND` unless a job's manifest says: "+
			"tfjob, pytorchjob, volcano or job")
	f.scenario.bind(c, decideKeys...)
	return c
}

func (f *decideFlags) run(_ *cobra.Command, args []string) error {
	e, s, err := f.policies.openOne(&f.scenario)
	if err != nil {
		return err
	}
	path := "-"
	if len(args) > 0 {
		path = args[0]
	}
	return f.withSnapshots(e, s, path, answerSnapshots)
}

// A snapshotHandler works through a stream of snapshots with a decider. Its messages name the stream as source.
type snapshotHandler func(d *decide.Decider, source string, snapshots io.Reader) error

// withSnapshots calls handle with a policy's decider and a file or, if the path is a dash, standard input.
func (f *decideFlags) withSnapshots(
	e experiments.Entrant, s experiments.Scenario, path string, handle snapshotHandler,
) error {
	decider, err := f.decider(e, s)
	if err != nil {
		return err
	}
	if closer, ok := decider.Policy.(io.Closer); ok {
		defer closer.Close()
	}
	if path == "-" {
		return handle(decider, "standard input", table.Decode(os.Stdin))
	}
	file, err := table.OpenText(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return handle(decider, path, file)
}

// decider returns the decider of a policy.
func (f *decideFlags) decider(e experiments.Entrant, s experiments.Scenario) (*decide.Decider, error) {
	var emit kube.Kind
	if f.emit != "" {
		var err error
		emit, err = kube.ParseKind(f.emit)
		if err != nil {
			return nil, fmt.Errorf("--emit: %w", err)
		}
	}
	if err := cli.CheckEffects(f.scenario.Overrides, e, s); err != nil {
		return nil, err
	}
	// The lengths are those of an evaluation, so that a recorded snapshot gets the recorded decision.
	d, err := s.WithDefaultLengths().Deploy(e)
	if err != nil {
		return nil, err
	}
	if err := d.Config.ValidateExceptNodes(); err != nil {
		return nil, err
	}
	isGeneral := e.Learned == nil || f.policies.names[0] == experiments.Builtin
	return &decide.Decider{
		Policy: d.Policy, Config: d.Config, Sizer: d.Sizer, MayGuess: isGeneral && s.Lengths == "", Emit: emit,
	}, nil
}

// answerSnapshots prints an answer to each snapshot.
func answerSnapshots(d *decide.Decider, source string, snapshots io.Reader) error {
	d.Warn = func(err error) {
		printError(fmt.Errorf("%s, %w", source, err))
	}
	if err := d.Stream(stdout, snapshots); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}
