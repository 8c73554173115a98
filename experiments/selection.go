package experiments

import (
	"time"

	"github.com/allot-sched/allot/settings"
)

// A Selection is a user's choice of a scenario, with changes to its settings.
type Selection struct {
	// Name is the name of a built-in scenario or of a file. If it is empty, the scenario
	// is that of a run, where one is at hand, and otherwise the default.
	Name string

	// Overrides change the scenario's settings, wherever the scenario came from.
	Overrides []settings.Assignment
}

// Open returns the named scenario, or else the default, with the overrides applied.
func (sel Selection) Open() (Scenario, error) {
	s, err := Open(sel.Name)
	if err != nil {
		return s, err
	}
	return sel.Override(s)
}

// Override returns a scenario with the overrides applied. New traces replace the scenario's
// test traces too, and new speeds replace any that came with a policy.
func (sel Selection) Override(s Scenario) (Scenario, error) {
	for _, override := range sel.Overrides {
		switch override.Key {
		case "trace":
			s.TestTrace = nil
		case "speeds":
			s.ForgetCarriedSpeeds()
		}
	}
	err := s.Apply(sel.Overrides)
	return s, err
}

// Inputs returns the files and folders that the selected scenario s reads, and its own file if it has one.
func (sel Selection) Inputs(s Scenario) []string {
	if sel.Name == "" || isBuiltin(sel.Name) {
		return s.Inputs()
	}
	return append(s.Inputs(), sel.Name)
}

// OpenEntrants opens policies as [OpenEntrant] does, and returns them with the scenario in which to play them.
// If the selection names no scenario, the scenario is the one on which the first of the runs was trained.
func (sel Selection) OpenEntrants(names []string, timeout time.Duration) ([]Entrant, Scenario, error) {
	s, err := sel.Open()
	if err != nil {
		return nil, s, err
	}
	entrants := make([]Entrant, len(names))
	for i, name := range names {
		if name == Builtin {
			continue // The built-in policy depends on the scenario, which is not settled yet.
		}
		entrants[i], err = OpenEntrant(name, s.Base, timeout)
		if err != nil {
			return nil, s, err
		}
	}
	if first := firstLearned(entrants); first != nil && sel.Name == "" {
		s, err = ScenarioOf(first.Learned)
		if err != nil {
			return nil, s, err
		}
		s, err = sel.Override(s)
		if err != nil {
			return nil, s, err
		}
	}
	for i, name := range names {
		if name != Builtin {
			continue
		}
		entrants[i], err = OpenEntrant(name, s.Base, timeout)
		if err != nil {
			return nil, s, err
		}
	}
	return entrants, s, nil
}
