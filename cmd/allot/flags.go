package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/settings"
)

// bindSettings adds a flag for each setting of target or, if keys are given, for the settings with those keys.
// The flags do not change target. They collect assignments, to apply once it is known what they override.
func bindSettings(c *cobra.Command, given *[]settings.Assignment, target any, keys ...string) {
	c.Flags().SortFlags = false
	for _, field := range settings.Fields(target) {
		if len(keys) == 0 || slices.Contains(keys, field.Key) {
			c.Flags().Var(settingFlag{field: field, given: given}, field.Key, field.Usage())
		}
	}
}

// A settingFlag is the pflag.Value of one setting.
type settingFlag struct {
	field settings.Field
	given *[]settings.Assignment
}

func (f settingFlag) String() string { return "" }
func (f settingFlag) Type() string   { return f.field.Kind() }

// Set records a value. The values of a repeated flag make one assignment if the setting is a list.
func (f settingFlag) Set(value string) error {
	key := f.field.Key
	given := *f.given
	i := slices.IndexFunc(given, func(a settings.Assignment) bool { return a.Key == key })
	if i >= 0 && f.field.IsList() {
		given[i].Values = append(given[i].Values, value)
		return nil
	}
	*f.given = append(*f.given, settings.Assignment{Key: key, Values: []string{value}, Origin: "`" + key + "`"})
	return nil
}

// scenarioFlags choose a scenario and change its settings.
type scenarioFlags struct {
	experiments.Selection
}

// bind adds the flag --scenario, and a flag for each setting or, if keys are given, for the settings with those keys.
func (f *scenarioFlags) bind(c *cobra.Command, keys ...string) {
	builtins := strings.Join(experiments.Builtins, ", ")
	c.Flags().StringVar(&f.Name, "scenario", "",
		builtins+" or a YAML `FILE`; the flags below override its settings (default ps)")
	bindSettings(c, &f.Overrides, &experiments.Scenario{}, keys...)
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

// policyFlags name the policies to run.
type policyFlags struct {
	names   []string
	timeout time.Duration
}

func (f *policyFlags) bind(c *cobra.Command) {
	c.Flags().StringArrayVar(&f.names, "policy", nil,
		"a `RUN`'s folder, builtin, a heuristic's name, or exec:COMMAND for a scheduler in another process")
	c.Flags().DurationVar(&f.timeout, "exec-timeout", experiments.ExecTimeout,
		"how long such a scheduler may take over one answer")
}
