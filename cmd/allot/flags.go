package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/cmd/internal/cli"
	"github.com/allot-sched/allot/experiments"
)

// scenarioFlags choose a scenario and change its settings.
type scenarioFlags struct {
	experiments.Selection
}

// bind adds the flag --scenario, and a flag for each setting or, if keys are given, for the settings with those keys.
func (f *scenarioFlags) bind(c *cobra.Command, keys ...string) {
	builtins := strings.Join(experiments.Builtins, ", ")
	c.Flags().StringVar(&f.Name, "scenario", "",
		builtins+" or a YAML `FILE`; the flags below override its settings (default the run's, or ps)")
	cli.BindSettings(c, &f.Overrides, &experiments.Scenario{}, keys...)
}

// takeName lets a command's one argument, if there is one, name the scenario.
func (f *scenarioFlags) takeName(args []string) error {
	if len(args) == 0 {
		return nil
	}
	if f.Name != "" {
		return errors.New("the scenario is named twice; for several traces, repeat --trace or quote a pattern")
	}
	f.Name = args[0]
	return nil
}

// refuseUnless returns an error if some of a command's flags were given without the purpose that they serve.
func refuseUnless(served bool, purpose string, c *cobra.Command, names ...string) error {
	for _, name := range names {
		if !served && c.Flags().Changed(name) {
			return fmt.Errorf("--%s is only for %s; leave it out", name, purpose)
		}
	}
	return nil
}

// policyFlags name the policies to run.
type policyFlags struct {
	names   []string
	timeout time.Duration
}

func (f *policyFlags) bind(c *cobra.Command) {
	c.Flags().StringArrayVar(&f.names, "policy", nil,
		"the folder of a `RUN`, builtin, a heuristic's name, or exec:COMMAND for another program")
	c.Flags().DurationVar(&f.timeout, "exec-timeout", experiments.ExecTimeout,
		"the `TIME` that such a program may take over one answer")
}

var errNotOnePolicy = errors.New("name one policy with --policy: a run, builtin, or a heuristic such as tuned")

// openOne returns the one policy that the flags name, with its scenario.
func (f *policyFlags) openOne(scenario *scenarioFlags) (e experiments.Entrant, s experiments.Scenario, err error) {
	if len(f.names) != 1 {
		return e, s, errNotOnePolicy
	}
	entrants, s, err := scenario.OpenEntrants(f.names, f.timeout)
	if err != nil {
		return e, s, err
	}
	return entrants[0], s, nil
}
