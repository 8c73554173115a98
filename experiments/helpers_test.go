package experiments_test

import (
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy/heuristic"
)

// changes maps settings to their values. Several constants are separated by commas.
type changes map[string]string

// load returns the workload of a built-in scenario with some settings changed.
func load(t testing.TB, scenario string, changed changes) *experiments.Workload {
	t.Helper()
	s := fixture.Must(experiments.Open(scenario))
	for key, value := range changed {
		values := []string{value}
		if key == "constant" {
			values = strings.Split(value, ",")
		}
		fixture.Check(t, s.Set(key, values...))
	}
	w, err := s.Load()
	fixture.Check(t, err)
	return w
}

// train returns a policy that was trained on a workload, as the entrant "learned". No heuristic is fitted.
func train(t testing.TB, w *experiments.Workload, iterations int) experiments.Entrant {
	problem := fixture.Must(w.Problem())
	problem.Fitted = heuristic.Defaults()
	return trainOn(t, problem, iterations)
}

// trainOn is like train for a problem. It does not start from the general policy, which would need no learning.
func trainOn(t testing.TB, problem *agent.Problem, iterations int) experiments.Entrant {
	o := agent.Options{Dir: t.TempDir(), Budget: agent.Budget{Iterations: iterations}}
	o.Start = agent.FromTuned
	return experiments.Learned("learned", fixture.Must(agent.Train(t.Context(), problem, o)))
}

// builtin returns the entrant of the policy that ships for a scenario.
func builtin(scenario string) experiments.Entrant {
	return fixture.Must(experiments.OpenEntrant(experiments.Builtin, scenario, 0))
}

// compare evaluates candidates against heuristics, whose names are separated
// by commas. Only the comparison with all heuristics has a lower bound.
func compare(
	t testing.TB, w *experiments.Workload, against string, candidates ...experiments.Entrant,
) *experiments.Evaluation {
	o := experiments.Options{NoCurves: true, NoBound: against != experiments.AllHeuristics}
	return fixture.Must(w.Compare(t.Context(), candidates, strings.Split(against, ","), o))
}

func meanJCT(ev *experiments.Evaluation, row string) float64 {
	return float64(ev.Row(row).Summary.MeanJCT)
}
