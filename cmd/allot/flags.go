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

// overrides are the settings that flags were given, to apply once it is known
// what they override.
type overrides []settings.Assignment

// override is the pflag.Value of one setting.
type override struct {
	settings.Field
	given *overrides
}

func (o override) String() string { return "" }
func (o override) Type() string   { return o.Kind() }

func (o override) Set(value string) error {
	given := *o.given
	if i := given.index(o.Key); i >= 0 && o.IsList() {
		given[i].Values = append(given[i].Values, value)
	} else {
		*o.given = append(*o.given, settings.Assignment{Key: o.Key, Values: []string{value}, Origin: "`" + o.Key + "`"})
	}
	return nil
}

func (o overrides) index(key string) int {
	return slices.IndexFunc(o, func(a settings.Assignment) bool { return a.Key == key })
}

// bind adds a flag for each setting of target or, if keys are given, for those.
func (o *overrides) bind(c *cobra.Command, target any, keys ...string) {
	c.Flags().SortFlags = false
	for _, f := range settings.Fields(target) {
		if len(keys) == 0 || slices.Contains(keys, f.Key) {
			c.Flags().Var(override{f, o}, f.Key, f.Usage())
		}
	}
}

// scenarioFlags choose a scenario and change its settings.
type scenarioFlags struct {
	name string
	overrides
}

func (f *scenarioFlags) bind(c *cobra.Command, keys ...string) {
	c.Flags().StringVar(&f.name, "scenario", "", strings.Join(experiments.Builtins, ", ")+" or a YAML `FILE`; the flags below override its settings (default ps)")
	f.overrides.bind(c, &experiments.Scenario{}, keys...)
}

// open returns the scenario that the flags describe. It may also be named by the one argument.
func (f *scenarioFlags) open(args []string) (experiments.Scenario, error) {
	if len(args) > 0 && f.name != "" {
		return experiments.Scenario{}, errors.New("the scenario is named twice; for several traces, repeat --trace or quote a pattern")
	} else if len(args) > 0 {
		f.name = args[0]
	}
	s, err := experiments.Open(f.name)
	if err != nil {
		return s, err
	}
	return f.over(s)
}

// over applies the flags to a scenario. New traces replace its test traces too.
func (f *scenarioFlags) over(s experiments.Scenario) (experiments.Scenario, error) {
	if f.index("trace") >= 0 {
		s.TestTrace = nil
	}
	if f.index("speeds") >= 0 {
		s.ForgetCarriedSpeeds()
	}
	err := settings.Apply(f.overrides, &s)
	return s, err
}

// inputs returns the files that a command reads for a scenario.
func (f *scenarioFlags) inputs(s experiments.Scenario) []string {
	if f.name == "" || slices.Contains(experiments.Builtins, f.name) {
		return s.Inputs()
	}
	return append(s.Inputs(), f.name)
}

// policyFlags name policies, and the scenario in which to run them.
type policyFlags struct {
	names    []string
	timeout  time.Duration
	scenario scenarioFlags
}

func (f *policyFlags) bind(c *cobra.Command) {
	c.Flags().StringArrayVar(&f.names, "policy", nil, "a `RUN`'s folder, builtin, a heuristic's name, or exec:COMMAND for a scheduler in another process")
	c.Flags().DurationVar(&f.timeout, "exec-timeout", experiments.ExecTimeout, "how long such a scheduler may take over one answer")
}

// open returns the policies and the scenario: the one named, or else that of the first run.
func (f *policyFlags) open(args []string) (entrants []experiments.Entrant, s experiments.Scenario, err error) {
	if s, err = f.scenario.open(args); err != nil {
		return nil, s, err
	}
	inherit := f.scenario.name == ""
	entrants = make([]experiments.Entrant, len(f.names))
	for _, builtin := range []bool{false, true} { // which policy is built in depends on the scenario
		for i, name := range f.names {
			if builtin != (name == experiments.Builtin) {
				continue
			}
			if entrants[i], err = experiments.OpenEntrant(name, s.Base, f.timeout); err != nil {
				return nil, s, err
			}
			if inherit && !builtin && entrants[i].Learned != nil {
				if s, err = experiments.ScenarioOf(entrants[i].Learned); err != nil {
					return nil, s, err
				}
				inherit = false
			}
		}
	}
	s, err = f.scenario.over(s)
	return entrants, s, err
}
