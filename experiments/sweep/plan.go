// Package sweep trains and evaluates over scenarios, values of settings and
// seeds, all from one YAML file:
//
//	seeds: [1, 2, 3]
//	against: [afs, tuned]        # default all
//	policies: ["exec:./mine"]    # evaluated beside the trained ones
//	origins: 3                   # rolling origins in each log
//	settings:                    # of every scenario
//	  iterations: 300
//	scenarios:
//	  small:
//	    scenario: dl2
//	    vary:                    # trains again for each value
//	      nodes: [24, 48]
//	    vary-test:               # tests the same policies at each value
//	      speed-error: [0, 0.2]
//	    test:                    # settings that differ only in the test
//	      episodes: 20
//
// A setting is any flag of allot train. The keys origins, vary, vary-test and
// test may stand in one scenario, or at the top for every scenario. Several varied
// settings give every combination, and an empty list of seeds trains nothing.
package sweep

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/settings"
)

// A Plan is what a sweep's file asks for.
type Plan struct {
	// Seeds lists the seeds with which each cell trains a policy.
	Seeds []uint64

	// Against names the heuristics to compare with, and Policies names further policies to evaluate.
	Against  []string
	Policies []string

	Cells []Cell

	// seedIsSetting tells that the file lists no seeds, so that each cell trains with its setting seed.
	seedIsSetting bool
}

// seedsOf returns the seeds with which a cell trains.
func (p *Plan) seedsOf(c Cell) []uint64 {
	if p.seedIsSetting {
		return []uint64{c.Options.Seed}
	}
	return p.Seeds
}

// These keys may stand at the top of a file, or in one scenario.
const (
	varyKey     = "vary"
	varyTestKey = "vary-test"
	testKey     = "test"
	originsKey  = "origins"
)

// Read reads a sweep's file.
func Read(path string) (*Plan, error) {
	entries, err := settings.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &Plan{Seeds: []uint64{0}, seedIsSetting: true}
	var shared, scenarios []settings.Entry
	for _, e := range entries {
		if err := checkForm(e); err != nil {
			return nil, err
		}
		switch e.Key {
		case "seeds":
			p.seedIsSetting = false
			p.Seeds, err = parseSeeds(e)
			if err != nil {
				return nil, err
			}
		case "against":
			p.Against = e.Values
		case "policies":
			p.Policies = e.Values
		case "settings":
			shared = append(shared, e.Entries...)
		case varyKey, varyTestKey, testKey, originsKey:
			shared = append(shared, e)
		case "scenarios":
			scenarios = parseScenarios(e)
		default:
			return nil, fmt.Errorf("%s: there is no key %q; "+
				"use scenarios, seeds, settings, vary, vary-test, test, origins, against or policies", e.Origin, e.Key)
		}
	}
	if len(scenarios) == 0 {
		return nil, fmt.Errorf("%s has no scenarios; add the likes of scenarios: [ps, dl2]", path)
	}
	for _, s := range scenarios {
		if len(s.Values) > 0 {
			return nil, fmt.Errorf("%s: %s takes a mapping of settings, such as {scenario: dl2}", s.Origin, s.Name)
		}
		if err := p.addScenario(s.Name, slices.Concat(shared, s.Entries)); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// checkForm refuses a key that has values where it takes a mapping, or the reverse, since those would be ignored.
func checkForm(e settings.Entry) error {
	switch e.Key {
	case "settings", varyKey, varyTestKey, testKey:
		if len(e.Values) > 0 {
			return fmt.Errorf("%s: %s takes a mapping of settings, such as {nodes: 4}", e.Origin, e.Key)
		}
	case "seeds", "against", "policies":
		if len(e.Entries) > 0 {
			return fmt.Errorf("%s: %s takes a list; put quotes around a value that has a colon", e.Origin, e.Key)
		}
	}
	return nil
}

// checkSeed refuses the setting seed in a file that lists its seeds, since the list would overrule it.
func (p *Plan) checkSeed(a settings.Assignment) error {
	if a.Key == "seed" && !p.seedIsSetting && len(p.Seeds) > 0 {
		return fmt.Errorf("%s: the file has seeds too; leave one of them out", a.Origin)
	}
	return nil
}

// checkAxis refuses a varied setting whose cells could not differ.
func (p *Plan) checkAxis(a settings.Assignment) error {
	isOf := func(target any) bool {
		matching, _ := settings.Partition([]settings.Assignment{a}, target)
		return len(matching) > 0
	}
	switch {
	case isOf(&agent.Hardware{}):
		return fmt.Errorf("%s: cells that differ only in %s would share one run; "+
			"run the sweep once for each value, each time into another folder", a.Origin, a.Key)
	case isOf(&agent.Options{}) && len(p.Seeds) == 0:
		return fmt.Errorf("%s: %s is a setting of training, and with no seeds nothing is trained", a.Origin, a.Key)
	}
	return p.checkSeed(a)
}

func parseSeeds(e settings.Entry) ([]uint64, error) {
	var seeds []uint64
	for _, text := range e.Values {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil || slices.Contains(seeds, seed) {
			return nil, fmt.Errorf("%s: seeds must be whole numbers that differ", e.Origin)
		}
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

// parseScenarios returns an entry for each scenario. The name of a built-in
// scenario in a list stands for the mapping NAME: {scenario: NAME}.
func parseScenarios(e settings.Entry) []settings.Entry {
	scenarios := e.Entries
	for _, name := range e.Values {
		base := settings.Assignment{Key: "scenario", Values: []string{name}, Origin: e.Origin}
		scenarios = append(scenarios, settings.Entry{Name: name, Entries: []settings.Entry{{Assignment: base}}})
	}
	return scenarios
}

// ReadProblems reads a sweep's file, and returns what there is to learn from in each of its cells.
func ReadProblems(path string) ([]agent.Problem, error) {
	p, err := Read(path)
	if err != nil {
		return nil, err
	}
	var problems []agent.Problem
	for _, c := range p.Cells {
		w, err := c.Train.Load()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.title(), err)
		}
		problem, err := w.Problem()
		if err != nil {
			return nil, err
		}
		problems = append(problems, *problem)
	}
	return problems, nil
}
