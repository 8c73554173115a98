package main

import (
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
)

// trainAndTest trains for an objective with some features, and evaluates the stored policy by the weighted JCT.
func trainAndTest(t *testing.T, objective env.ObjectiveName, features ...string) *experiments.Evaluation {
	t.Helper()
	training, err := load(objective)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if _, err := train(t.Context(), training, dir, features...); err != nil {
		t.Fatal(err)
	}
	stored, err := agent.LoadPolicy(dir)
	if err != nil {
		t.Fatal(err)
	}
	test, err := load("weighted-jct")
	if err != nil {
		t.Fatal(err)
	}
	evaluation, err := compare(t.Context(), test, stored)
	if err != nil {
		t.Fatal(err)
	}
	return evaluation
}

func score(e *experiments.Evaluation, name string) float64 {
	return float64(e.Row(name).Summary.Score)
}

// The policy can serve urgent jobs first only if the learner works, the feature shows
// those jobs, and the objective rewards serving them. Each rival lacks at least one of these.
func TestEachExtensionMatters(t *testing.T) {
	complete := trainAndTest(t, "weighted-jct", "urgent")
	learned := score(complete, "learned")
	rivals := map[string]float64{
		"tuned, where learning starts":      score(complete, "tuned"),
		"afs":                               score(complete, "afs"),
		"a policy without the feature":      score(trainAndTest(t, "weighted-jct"), "learned"),
		"a policy trained for the mean JCT": score(trainAndTest(t, env.JCT, "urgent"), "learned"),
	}
	for name, rival := range rivals {
		t.Logf("the policy scores %.0f, against %.0f for %s", learned, rival, name)
		if !(learned < 0.8*rival) {
			t.Errorf("the policy is not 20%% better than %s", name)
		}
	}
}
