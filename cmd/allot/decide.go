package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/decide"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/internal/table"
)

func decideCommand() *cobra.Command {
	var f policyFlags
	var emit string
	c := &cobra.Command{
		Use:   "decide --policy RUN [SNAPSHOT.json]",
		Short: "Answer snapshots of a cluster with each job's workers, PS and nodes",
		Long:  "Read JSON snapshots from a file or standard input, and write one line of JSON for each.",
		Example: `  allot decide --policy runs/mine cluster.json
  allot decide --policy runs/mine --emit pytorchjob < cluster.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			decider, err := newDecider(&f, emit)
			if err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				return stream(decider, "standard input", table.Decode(os.Stdin))
			}
			text, err := table.OpenText(args[0])
			if err != nil {
				return err
			}
			defer text.Close()
			return stream(decider, args[0], text)
		},
	}
	f.bind(c)
	c.Flags().StringVar(&emit, "emit", "",
		"add Kubernetes patches, for objects of this `KIND` unless a job's manifest says: tfjob, pytorchjob or volcano")
	f.scenario.bind(c, "speeds", "gpu-type", "constant", "slot", "restart", "lengths", "max-wait",
		"elastic-range", "elastic-share", "curves")
	return c
}

func newDecider(f *policyFlags, emit string) (d *decide.Decider, err error) {
	d = &decide.Decider{}
	if emit != "" {
		if d.Emit, err = kube.ParseKind(emit); err != nil {
			return nil, fmt.Errorf("--emit: %w", err)
		}
	}
	if len(f.names) != 1 {
		return nil, errors.New("name one policy with --policy: a run, builtin, or a heuristic such as tuned")
	}
	entrants, s, err := f.open(nil)
	if err != nil {
		return nil, err
	}
	e, err := s.Unfitted(entrants[0])
	if err != nil {
		return nil, err
	}
	if e.Learned != nil {
		s.Prior = e.Learned.Prior
	} else {
		s.Lengths = cmp.Or(s.Lengths, "unknown") // Only a learned policy can depend on stated lengths.
	}
	d.Policy = e.New()
	d.Config = e.Config(s.WithDefaultLengths().Config)
	d.Sizer, _, err = s.Sizer()
	return d, err
}

func stream(d *decide.Decider, source string, snapshots io.Reader) error {
	if closer, ok := d.Policy.(io.Closer); ok {
		defer closer.Close()
	}
	d.Warn = func(err error) { printError(fmt.Errorf("%s, %w", source, err)) }
	if err := d.Stream(stdout, snapshots); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}
