package sweep

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/settings"
)

// A Cell is one scenario at one value of each varied setting, and at one origin.
type Cell struct {
	// Scenario is the name that the sweep's file gives the scenario.
	Scenario string

	// Setting and Value name the varied settings and their values. Several are joined by slashes.
	Setting string
	Value   string

	// Policies are trained on Train with Options, and are evaluated on Test.
	Train   experiments.Scenario
	Test    experiments.Scenario
	Options agent.Options

	// These name the varied settings with their values, in the folders of the cell's runs and of the cell itself.
	trainLabel string
	testLabel  string

	// origins is the entry that asks for rolling origins, or nil.
	origins *settings.Entry
}

const maxCells = 10_000

// An axis is a varied setting, with all of its values.
type axis struct {
	settings.Assignment
	testOnly bool
}

// withAxis adds an axis, in place of any earlier one like it. So a scenario's values replace those at the top.
func withAxis(axes []axis, a axis) []axis {
	i := slices.IndexFunc(axes, func(other axis) bool { return other.Key == a.Key && other.testOnly == a.testOnly })
	if i < 0 {
		return append(axes, a)
	}
	axes[i] = a
	return axes
}

// addScenario adds the cells of one scenario, given the entries that apply to it.
func (p *Plan) addScenario(name string, entries []settings.Entry) error {
	cell := Cell{Scenario: name}
	var ofScenario []settings.Entry
	var ofTest []settings.Assignment
	var axes []axis
	for _, e := range entries {
		if err := checkForm(e); err != nil {
			return err
		}
		nested, err := settings.Flat(e.Entries)
		if err != nil {
			return err
		}
		switch e.Key {
		case originsKey:
			cell.origins = &e
		case testKey:
			ofTest = append(ofTest, nested...)
		case varyKey, varyTestKey:
			for _, a := range nested {
				if err := p.checkAxis(a); err != nil {
					return err
				}
				axes = withAxis(axes, axis{Assignment: a, testOnly: e.Key == varyTestKey})
			}
		default:
			if err := p.checkSeed(e.Assignment); err != nil {
				return err
			}
			ofTraining, _ := settings.Partition([]settings.Assignment{e.Assignment}, &cell.Options)
			if len(ofTraining) == 0 {
				ofScenario = append(ofScenario, e)
			} else if err := settings.Apply(ofTraining, &cell.Options); err != nil {
				return err
			}
		}
	}
	scenario, err := experiments.FromEntries(ofScenario)
	if err != nil {
		return err
	}
	cell.Train = scenario
	return p.addCombinations(cell, axes, ofTest)
}

// addCombinations adds a copy of a cell for each combination of the axes' values.
// The assignments in ofTest make the cell's test scenario from its training scenario.
func (p *Plan) addCombinations(cell Cell, axes []axis, ofTest []settings.Assignment) error {
	if len(axes) == 0 {
		return p.addCell(cell, ofTest)
	}
	first := axes[0]
	if len(first.Values) == 0 {
		return fmt.Errorf("%s: give %s a list of values", first.Origin, first.Key)
	}
	for _, value := range first.Values {
		assignment := first.Assignment
		assignment.Values = []string{value}

		next := cell.labelled(first, value)
		nextOfTest := ofTest
		if first.testOnly {
			nextOfTest = append(slices.Clip(ofTest), assignment)
		} else if err := next.apply(assignment); err != nil {
			return err
		}
		if err := p.addCombinations(next, axes[1:], nextOfTest); err != nil {
			return err
		}
	}
	return nil
}

// apply changes a setting of the cell's scenario or of its training.
func (c *Cell) apply(a settings.Assignment) error {
	assignments := []settings.Assignment{a}
	if ofScenario, _ := settings.Partition(assignments, &c.Train); len(ofScenario) > 0 {
		return c.Train.Apply(ofScenario)
	}
	return settings.Apply(assignments, &c.Train, &c.Options)
}

// labelled returns the cell with one more varied setting in its Setting, its Value and its labels.
func (c Cell) labelled(a axis, value string) Cell {
	if c.Setting != "" {
		c.Setting += "/"
		c.Value += "/"
	}
	c.Setting += a.Key
	c.Value += value
	label := "_" + a.Key + "-" + filepath.Base(value) // A value may be a path.
	c.testLabel += label
	if !a.testOnly {
		c.trainLabel += label
	}
	return c
}

// addCell adds a cell, or a copy of the cell for each rolling origin.
func (p *Plan) addCell(cell Cell, ofTest []settings.Assignment) error {
	cell.Test = cell.Train
	if err := cell.Test.Apply(ofTest); err != nil {
		return err
	}
	cells, err := cell.atOrigins()
	if err != nil {
		return fmt.Errorf("%s: in %s, %w", cell.origins.Origin, cell.Scenario, err)
	}
	if len(p.Cells)+len(cells) > maxCells {
		return fmt.Errorf("a sweep may have at most %d cells", maxCells)
	}
	p.Cells = append(p.Cells, cells...)
	return nil
}

// atOrigins returns a copy of the cell for each rolling origin, or else just the cell.
func (c Cell) atOrigins() ([]Cell, error) {
	if c.origins == nil {
		return []Cell{c}, nil
	}
	count, err := strconv.Atoi(strings.Join(c.origins.Values, ","))
	switch {
	case err != nil:
		return nil, errors.New("origins must be one whole number")
	case count == 1:
		return []Cell{c}, nil
	case c.Train.Origin.IsSet() || c.Test.Origin.IsSet():
		return nil, errors.New("origins sets each origin in turn; leave out the setting origin")
	}
	trains, err := c.Train.AtOrigins(count)
	if err != nil {
		return nil, err
	}
	tests, err := c.Test.AtOrigins(count)
	if err != nil {
		return nil, err
	}
	cells := slices.Repeat([]Cell{c}, count)
	for i := range cells {
		cells[i].Train = trains[i]
		cells[i].Test = tests[i]
	}
	return cells, nil
}

// title names the cell among the others of its sweep.
func (c Cell) title() string {
	title := c.Scenario
	if c.Setting != "" {
		title += fmt.Sprintf(", %s %s", c.Setting, c.Value)
	}
	if c.Test.Origin.IsSet() {
		title += ", origin " + c.Test.Origin.String()
	}
	return title
}
