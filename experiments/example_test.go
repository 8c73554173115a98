package experiments_test

import (
	"context"
	"fmt"
	"log"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/policy"
)

// shortestFirst is a heuristic of one's own. It serves jobs in order of remaining
// time, and gives each job the shape with the most speed for its cost.
func shortestFirst(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.SortedBy(env.RemainingTime) {
		plan.Grant(j, j.Class.Frontier[j.Class.Thriftiest].Shape)
	}
}

// This example evaluates a heuristic of one's own against two built-in heuristics.
func Example() {
	// Choose the cluster and the jobs. Every flag of allot eval that describes them is a setting.
	scenario, err := experiments.Open("ps")
	if err != nil {
		log.Fatal(err)
	}
	if err := scenario.Set("jobs", "150"); err != nil {
		log.Fatal(err)
	}
	workload, err := scenario.Load()
	if err != nil {
		log.Fatal(err)
	}

	// Play the heuristic and the baselines on the same held-out jobs.
	mine := experiments.Entrant{
		Name: "shortest-first",
		New:  func() policy.Policy { return policy.Func(shortestFirst) },
	}
	candidates := []experiments.Entrant{mine}
	against := []string{"fifo", "tuned"}
	evaluation, err := workload.Compare(context.Background(), candidates, against, experiments.Options{NoBound: true})
	if err != nil {
		log.Fatal(err)
	}

	// Each verdict rests on a 95% interval of the change in mean JCT, from c.Low to c.High.
	for _, c := range evaluation.Comparisons {
		fmt.Printf("%s against %s: %s\n", c.Policy, c.Against, c.Verdict)
	}
	// Output:
	// shortest-first against fifo: better
	// shortest-first against tuned: worse
}
