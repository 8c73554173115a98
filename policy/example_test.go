package policy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/policy"
)

// thrifty serves short jobs first, each at the shape with the most speed for its cost.
func thrifty(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.SortedBy(env.RemainingTime) {
		plan.Grant(j, j.Class.Frontier[j.Class.Thriftiest].Shape)
	}
}

// This example evaluates a new policy beside two built-in ones.
func Example() {
	scenario, err := experiments.Open("ps")
	if err != nil {
		log.Fatal(err)
	}
	workload, err := scenario.Load()
	if err != nil {
		log.Fatal(err)
	}
	mine := experiments.Entrant{Name: "thrifty", New: func() policy.Policy { return policy.Func(thrifty) }}
	against := []string{"fifo", "tuned"}
	options := experiments.Options{NoBound: true}
	evaluation, err := workload.Compare(context.Background(), []experiments.Entrant{mine}, against, options)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range evaluation.Comparisons {
		fmt.Println(c.Policy, "against", c.Against+":", c.Verdict)
	}
	// Output:
	// thrifty against fifo: better
	// thrifty against tuned: worse
}
