// Command extend adds a feature, an objective and a learner to Allot from another
// module. It trains a policy that favours urgent jobs, and compares it with heuristics.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/bid"
)

func init() {
	bid.RegisterFeature("urgent", urgentFeature)
	env.RegisterObjective("weighted-jct", func(float64) env.Objective { return weightedJCT{} })
	agent.RegisterLearner("best-of", agent.Method{
		New:        newBestOf,
		Parameters: []agent.Parameter{{Name: "spread", Default: 0.1, Max: 1}},
	})
}

// isUrgent picks one generated job in ten. With a real log, it could look at the job's user.
func isUrgent(id string) bool { return strings.HasSuffix(id, "0") }

// urgentFeature tells the network which jobs are urgent.
func urgentFeature(_ *env.Observation, j *env.Job) float32 {
	if isUrgent(j.ID) {
		return 1
	}
	return 0
}

// weightedJCT is the mean job completion time (JCT), in which an urgent job counts 50 times.
type weightedJCT struct{}

func (weightedJCT) String() string                { return "weighted JCT" }
func (o weightedJCT) Reward(r *env.Round) float64 { return -env.FinishedCost(o, r) }

func (weightedJCT) Cost(r *env.Result) float64 {
	if isUrgent(r.Record.ID) {
		return 50 * r.JCT()
	}
	return r.JCT()
}

// bestOf tries random changes to the weights on one window of jobs, and moves half way to the best change.
type bestOf struct {
	run   *agent.Run
	state *nn.State // Checkpoints hold this state, so a run can be resumed.
}

func newBestOf(run *agent.Run) (agent.Learner, error) {
	return &bestOf{run: run, state: run.State("weights", nil)}, nil
}

func (b *bestOf) Candidate() []float32 { return b.state.Weights }

func (b *bestOf) Step(iteration int, _ *agent.Metrics) error {
	const tries = 16
	spread := b.run.Parameter("spread")
	scores, err := b.run.Play(tries, func(e *agent.Episode) {
		copy(e.Weights, b.state.Weights)
		b.addNoise(e.Weights, spread, iteration, e.Index)
		e.DrawJobs(b.run.Rand(uint64(iteration)))
	})
	if err != nil {
		return err
	}
	best := slices.Index(scores, slices.Min(scores))
	b.addNoise(b.state.Weights, spread/2, iteration, best)
	return nil
}

// addNoise adds the change of one try. The iteration and the try decide the change, so it need not be stored.
func (b *bestOf) addNoise(weights []float32, deviation float64, iteration, try int) {
	rng := b.run.Rand(uint64(iteration), uint64(try))
	for i := range weights {
		weights[i] += float32(deviation * rng.NormFloat64())
	}
}

// load returns the jobs of the built-in scenario ps, to be judged by an objective.
func load(objective env.ObjectiveName) (*experiments.Workload, error) {
	scenario, err := experiments.Open("ps")
	if err != nil {
		return nil, err
	}
	scenario.Measure = objective
	return scenario.Load()
}

// train learns a small bid policy that sees some extra features, and writes the run's files to dir.
func train(ctx context.Context, w *experiments.Workload, dir string, features ...string) (*agent.Policy, error) {
	problem, err := w.Problem()
	if err != nil {
		return nil, err
	}
	return agent.Train(ctx, problem, agent.Options{
		Learning: agent.Learning{Learner: "best-of", Features: features, Width: 4},
		Budget:   agent.Budget{Iterations: 100},
		Dir:      dir,
	})
}

// compare plays a policy and two heuristics on the test jobs.
func compare(ctx context.Context, w *experiments.Workload, p *agent.Policy) (*experiments.Evaluation, error) {
	candidates := []experiments.Entrant{experiments.Learned("learned", p)}
	return w.Compare(ctx, candidates, []string{"afs", "tuned"}, experiments.Options{})
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: extend DIR, where DIR is a new folder for the run's files")
	}
	ctx := context.Background()
	workload, err := load("weighted-jct")
	if err != nil {
		log.Fatal(err)
	}
	learned, err := train(ctx, workload, os.Args[1], "urgent")
	if err != nil {
		log.Fatal(err)
	}
	evaluation, err := compare(ctx, workload, learned)
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range evaluation.Rows {
		fmt.Printf("%-8s weighted JCT %6.0f s, mean JCT %5.0f s\n", row.Name, row.Summary.Score, row.Summary.MeanJCT)
	}
}
