package bench

import (
	"context"
	"errors"
	"os"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/stats"
)

const (
	simulatorTask = "simulator alone"
	trainingTask  = "training, end to end"

	// trainingTimeFactor is how many times longer whole training is timed than a network.
	trainingTimeFactor = 5

	// An iteration has enough pairs of perturbed policies to keep every thread busy.
	minPairs       = 16
	pairsPerThread = 4
)

// A trial is one timing of whole training.
type trial struct {
	task         string
	device       nn.DeviceName
	width, depth int
}

// timeTraining times training on the default scenario, at each width on each device.
func (o Options) timeTraining(ctx context.Context, devices []nn.DeviceName) (rates []Rate, err error) {
	problem, err := unfittedProblem()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "allot-bench")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	trials := []trial{
		// A network of one unit shows what the simulator, the features and the allocator alone allow.
		{task: simulatorTask, device: nn.CPU, width: 1, depth: 1},
		{task: trainingTask, device: nn.Gorgonia, width: 32, depth: 2},
	}
	for _, width := range o.Widths {
		for _, device := range devices {
			trials = append(trials, trial{task: trainingTask, device: device, width: width, depth: o.Depth})
		}
	}
	for _, t := range trials {
		rate, err := o.runTrial(ctx, t, problem, dir)
		if err != nil {
			return nil, err
		}
		rates = append(rates, rate)
	}
	return rates, nil
}

// runTrial trains into a folder. The clock starts after iteration 0, which only validates.
func (o Options) runTrial(ctx context.Context, t trial, problem *agent.Problem, dir string) (Rate, error) {
	threads := parallel.Threads(o.Threads)
	var first, last agent.Metrics
	training := agent.Options{
		Learning: agent.Learning{
			Learner: agent.Evolution,
			Width:   t.width,
			Depth:   t.depth,
			Pairs:   max(minPairs, pairsPerThread*threads),
		},
		Budget:   agent.Budget{Time: job.Seconds(trainingTimeFactor * o.Time.Seconds())},
		Hardware: agent.Hardware{Threads: threads, Device: t.device},
		Dir:      dir,
		Force:    true,
		Progress: func(m agent.Metrics) {
			if m.Iteration == 0 {
				first = m
			}
			last = m
		},
	}
	if _, err := agent.Train(ctx, problem, training); err != nil {
		return Rate{}, err
	}
	return Rate{
		Task:      t.task,
		Device:    string(t.device),
		Threads:   threads,
		Width:     t.width,
		Depth:     t.depth,
		Micros:    stats.None,
		GFLOPS:    stats.None,
		PerSecond: float64(last.Decisions) / (last.Elapsed - first.Elapsed),
	}, nil
}

// unfittedProblem returns the default scenario's problem, set to spend no time on fitting heuristics.
func unfittedProblem() (*agent.Problem, error) {
	s, err := experiments.Open("")
	if err != nil {
		return nil, err
	}
	w, err := s.Load()
	if err != nil {
		return nil, err
	}
	problem, err := w.Problem()
	if err != nil {
		return nil, err
	}
	problem.Fitted = heuristic.Defaults()

	// A short run validates far more often than a long one, so validation is kept as small as it can be.
	problem.ValidationJobs = 1
	return problem, nil
}
