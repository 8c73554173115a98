package experiments

import (
	"context"
	"maps"
	"slices"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/policy/heuristic"
)

// specialists returns those of [heuristic.Specialists] that suit the scenario.
func (s Scenario) specialists() []heuristic.Heuristic {
	unsuited := func(h heuristic.Heuristic) bool { return !h.Suits(s.Config, s.Batch) }
	return slices.DeleteFunc(slices.Clone(heuristic.Specialists), unsuited)
}

// fitOthers returns the constants that a policy has stored, and fits those of the entrants that it lacks.
// Training does not fit [heuristic.Specialists], since their exact search would take much of its time.
func fitOthers(
	ctx context.Context, problem *agent.Problem, stored *agent.Policy, entrants []Entrant, hardware agent.Hardware,
) (map[string]heuristic.Constants, error) {
	var others []heuristic.Heuristic
	for _, e := range entrants {
		if e.Heuristic != nil && len(e.Heuristic.Knobs) > 0 && stored.Constants[e.Heuristic.Name] == nil {
			others = append(others, *e.Heuristic)
		}
	}
	if len(others) == 0 {
		return stored.Constants, nil
	}
	fitted, err := agent.Fit(ctx, problem, others, hardware)
	if err != nil {
		return nil, err
	}
	maps.Copy(fitted, stored.Constants)
	return fitted, nil
}
