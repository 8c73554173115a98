package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// A Parameter is a hyperparameter that a learner declares. The setting parameter gives it a
// value, as NAME=VALUE, and the learner reads that value with [Run.Parameter].
type Parameter struct {
	Name     string
	Default  float64
	Min, Max float64 // A value outside this range is refused.
}

// parseParameters returns the values of NAME=VALUE terms by name. A later term overrides an earlier one.
func parseParameters(terms []string) (map[string]float64, error) {
	values := map[string]float64{}
	for _, term := range terms {
		name, text, _ := strings.Cut(term, "=")
		value, ok := table.Finite(text)
		if !ok {
			return nil, fault.InSetting("parameter", "%q is not of the form NAME=NUMBER", term)
		}
		values[strings.TrimSpace(name)] = value
	}
	return values, nil
}

// completeParameters checks the given terms against the parameters that a learner declares. It returns a
// term for every declared parameter, sorted, so that a run stores the defaults too and equal settings are equal.
func completeParameters(learner LearnerName, declared []Parameter, given []string) ([]string, error) {
	values, err := parseParameters(given)
	if err != nil {
		return nil, err
	}
	var names, terms []string
	for _, p := range declared {
		value, ok := values[p.Name]
		if !ok {
			value = p.Default
		}
		if value < p.Min || value > p.Max {
			return nil, fault.InSetting("parameter", "%s is %g, and must be from %g to %g", p.Name, value, p.Min, p.Max)
		}
		names = append(names, p.Name)
		terms = append(terms, fmt.Sprintf("%s=%v", p.Name, NumberOf(value)))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(names, name) {
			return nil, fault.InSetting("parameter", "the learner %s has no parameter %q; it has [%s]",
				learner, name, strings.Join(names, ", "))
		}
	}
	slices.Sort(terms)
	return terms, nil
}
