// Package sweep trains and evaluates over scenarios, values of settings and
// seeds, all from one YAML file:
//
//	seeds: [1, 2, 3]
//	against: [afs, tuned]        # default all
//	policies: ["exec:./mine"]    # evaluated beside the trained ones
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
// A setting is any flag of allot train. The keys vary, vary-test and test may
// also stand at the top, for every scenario. Several varied settings give every
// combination, and an empty list of seeds trains nothing.
package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/settings"
)

// A Plan is what a sweep's file asks for.
type Plan struct {
	Seeds             []uint64
	Against, Policies []string
	Cells             []Cell
}

// A Cell is one scenario at one value of each varied setting.
type Cell struct {
	Scenario       string
	Setting, Value string // several are joined by slashes
	Train, Test    experiments.Scenario
	Options        agent.Options
}

const maxCells = 10_000

// Read reads a sweep's file.
func Read(path string) (*Plan, error) {
	entries, err := settings.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &Plan{Seeds: []uint64{0}}
	var shared, scenarios []settings.Entry
	for _, e := range entries {
		switch e.Key {
		case "seeds":
			p.Seeds, err = parseSeeds(e)
		case "against":
			p.Against = e.Values
		case "policies":
			p.Policies = e.Values
		case "settings":
			shared = append(shared, e.Entries...)
		case "vary", "vary-test", "test":
			shared = append(shared, e)
		case "scenarios":
			scenarios = e.Entries
			for _, name := range e.Values { // a list of built-in ones
				a := settings.Assignment{Key: "scenario", Values: []string{name}, Origin: e.Origin}
				scenarios = append(scenarios, settings.Entry{Name: name, Entries: []settings.Entry{{Assignment: a}}})
			}
		default:
			err = fmt.Errorf("%s: there is no key %q; use scenarios, seeds, settings, vary, vary-test, test, against or policies", e.Origin, e.Key)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(scenarios) == 0 {
		return nil, fmt.Errorf("%s has no scenarios; add the likes of scenarios: [ps, dl2]", path)
	}
	for _, s := range scenarios {
		if len(s.Values) > 0 {
			return nil, fmt.Errorf("%s: %s takes a mapping of settings, such as {scenario: dl2}", s.Origin, s.Name)
		}
		if err := p.addCells(s.Name, slices.Concat(shared, s.Entries)); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func parseSeeds(e settings.Entry) (seeds []uint64, err error) {
	for _, text := range e.Values {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil || slices.Contains(seeds, seed) {
			return nil, fmt.Errorf("%s: seeds must be whole numbers that differ", e.Origin)
		}
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

// An axis is a varied setting.
type axis struct {
	settings.Assignment
	testOnly bool
}

func (p *Plan) addCells(name string, entries []settings.Entry) (err error) {
	var plain []settings.Entry
	var axes []axis
	var test []settings.Assignment
	base := Cell{Scenario: name}
	for _, e := range entries {
		inner, err := settings.Flat(e.Entries)
		switch own, _ := settings.Partition([]settings.Assignment{e.Assignment}, &base.Options); {
		case e.Key == "test":
			test = append(test, inner...)
		case e.Key == "vary" || e.Key == "vary-test":
			for _, a := range inner {
				axes = append(axes, axis{a, e.Key == "vary-test"})
			}
		case len(own) > 0:
			err = settings.Apply(own, &base.Options)
		default:
			plain = append(plain, e)
		}
		if err != nil {
			return err
		}
	}
	if base.Train, err = experiments.FromEntries(plain); err != nil {
		return err
	}
	return p.expand(base, axes, test)
}

// expand adds a cell for each combination of the axes' values.
func (p *Plan) expand(c Cell, axes []axis, test []settings.Assignment) error {
	if len(p.Cells) == maxCells {
		return fmt.Errorf("a sweep may have at most %d cells", maxCells)
	}
	if len(axes) == 0 {
		c.Test, c.Setting, c.Value = c.Train, strings.TrimPrefix(c.Setting, "/"), strings.TrimPrefix(c.Value, "/")
		err := settings.Apply(test, &c.Test)
		p.Cells = append(p.Cells, c)
		return err
	}
	if len(axes[0].Values) == 0 {
		return fmt.Errorf("%s: give %s a list of values", axes[0].Origin, axes[0].Key)
	}
	for _, value := range axes[0].Values {
		next, a, nextTest := c, axes[0].Assignment, test
		next.Setting, next.Value, a.Values = c.Setting+"/"+a.Key, c.Value+"/"+value, []string{value}
		if axes[0].testOnly {
			nextTest = append(slices.Clip(test), a)
		} else if err := settings.Apply([]settings.Assignment{a}, &next.Train, &next.Options); err != nil {
			return err
		}
		if err := p.expand(next, axes[1:], nextTest); err != nil {
			return err
		}
	}
	return nil
}
