package agent_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

func ExampleTrain() {
	scenario, err := experiments.Open("dl2")
	if err != nil {
		log.Fatal(err)
	}
	workload, err := scenario.Load()
	if err != nil {
		log.Fatal(err)
	}
	problem, err := workload.Problem()
	if err != nil {
		log.Fatal(err)
	}
	problem.Fitted = heuristic.Defaults() // This skips the fitting of the heuristics, for speed.

	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	learned, err := agent.Train(context.Background(), problem, agent.Options{
		Learning: agent.Learning{Noise: agent.NumberOf(0.1)},
		Budget:   agent.Budget{Iterations: 5},
		Dir:      dir,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(learned.Agent, policytest.Test(learned.New))
	// Output: bid <nil>
}
