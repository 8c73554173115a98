package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/output"
)

type exportFlags struct {
	policy string
	out    outputFlags
}

func exportCommand() *cobra.Command {
	var f exportFlags
	c := &cobra.Command{
		Use:   "export --policy RUN --out FILE.onnx",
		Short: "Write a policy's network as ONNX",
		Long: `The model takes a matrix named "features" and gives a matrix named "outputs", both with a row
for each job. The model's metadata names their columns.`,
		Example: "  allot export --policy runs/mine --out mine.onnx",
		Args:    cobra.NoArgs,
		RunE:    f.run,
	}
	c.Flags().StringVar(&f.policy, "policy", "", "a `RUN`'s folder, a policy's file, or builtin")
	f.out.bind(c, "the `FILE` to write")
	return c
}

func (f *exportFlags) run(*cobra.Command, []string) error {
	if f.policy == "" || f.out.path == "" {
		return errors.New("name a run with --policy, and the file to write with --out")
	}
	e, err := experiments.OpenEntrant(f.policy, experiments.Builtins[0], experiments.ExecTimeout)
	if err != nil {
		return err
	}
	if e.Learned == nil {
		return fmt.Errorf("--policy %s has no network; name a run, or builtin", f.policy)
	}
	model, err := e.Learned.ONNX()
	if err != nil {
		return err
	}
	if err := f.out.writeFile([]string{agent.PolicyPath(f.policy)}, output.Bytes(model)); err != nil {
		return err
	}
	spec := e.Learned.Spec
	say(fmt.Sprintf("Wrote %s, with %d inputs and %d outputs in each row.", f.out.path, spec.Inputs, spec.Outputs))
	return nil
}
