package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/kube"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/policy"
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
			if emit = strings.ToLower(emit); emit != "" && !slices.Contains(kube.Kinds, emit) {
				return fmt.Errorf("--emit cannot be %q; use one of %s", emit, strings.Join(kube.Kinds, ", "))
			}
			if len(args) == 0 || args[0] == "-" {
				return decide(&f, emit, "standard input", table.Decode(os.Stdin))
			}
			text, err := table.OpenText(args[0])
			if err != nil {
				return err
			}
			defer text.Close()
			return decide(&f, emit, args[0], text)
		},
	}
	f.bind(c)
	c.Flags().StringVar(&emit, "emit", "", "add Kubernetes patches, for objects of this `KIND` unless a job's manifest says: "+strings.Join(kube.Kinds, ", "))
	f.scenario.bind(c, "speeds", "gpu-type", "slot", "restart", "lengths", "max-wait", "elastic-range", "elastic-share", "curves")
	return c
}

func decide(f *policyFlags, emit, source string, in io.Reader) error {
	if len(f.names) != 1 {
		return errors.New("name one policy with --policy RUN, or --policy builtin")
	}
	entrants, s, err := f.open(nil)
	if err != nil {
		return err
	}
	sizer, _, err := s.Sizer()
	if err != nil {
		return err
	}
	p, snapshots, answers := entrants[0].New(), json.NewDecoder(in), json.NewEncoder(os.Stdout)
	snapshots.DisallowUnknownFields()
	for n := 1; ; n++ {
		var snapshot env.Snapshot
		var answer struct {
			*env.Decision
			Patches []kube.Patch `json:"patches,omitzero"`
		}
		if err = snapshots.Decode(&snapshot); errors.Is(err, io.EOF) && n > 1 {
			return nil
		} else if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s holds no snapshot", source)
		}
		if err == nil {
			answer.Decision, err = policy.Answer(p, s.Config, sizer, &snapshot)
		}
		if err == nil && emit != "" {
			answer.Patches, err = kube.Patches(&snapshot, answer.Decision, emit)
		}
		if err != nil {
			return fmt.Errorf("%s, snapshot %d: %w", source, n, err)
		}
		if err := answers.Encode(answer); err != nil {
			return err
		}
	}
}
