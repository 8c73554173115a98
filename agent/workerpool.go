package agent

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// A workerPool plays episodes on the threads of all ranks.
type workerPool struct {
	group Group

	// Each thread makes its own simulator for some settings when it first needs one.
	envs []map[*env.Config]*env.Env
}

func newWorkerPool(threads int, group Group) *workerPool {
	p := &workerPool{group: group}
	for range threads {
		p.envs = append(p.envs, map[*env.Config]*env.Env{})
	}
	return p
}

// A task is an episode that is ready to play.
type task struct {
	config   *env.Config
	policy   policy.Policy
	jobs     []job.Job
	onFinish func([]env.Result) // This function may be nil.
}

// play plays count episodes. It returns, on every rank, the score of each episode and the
// job-decisions of all. The function prepare is called on the thread that is to play an episode.
func (p *workerPool) play(
	count int, prepare func(thread, index int) (task, error),
) (scores []float64, decisions int64, err error) {
	// One rank fills in each episode's score and decisions. The other ranks leave
	// zeros there, so the sums over all ranks have the bits that one process would get.
	outcomes := make([]float64, 2*count)
	rank := p.group.Rank()
	ranks := p.group.Size()
	localCount := (count - rank + ranks - 1) / ranks
	err = parallel.For(len(p.envs), localCount, func(thread, n int) error {
		index := rank + n*ranks
		t, err := prepare(thread, index)
		if err != nil {
			return err
		}
		score, decisions, err := p.playTask(thread, t)
		outcomes[index] = score
		outcomes[count+index] = float64(decisions)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	if err := p.group.Sum(outcomes); err != nil {
		return nil, 0, err
	}
	for _, n := range outcomes[count:] {
		decisions += int64(n)
	}
	return outcomes[:count:count], decisions, nil
}

func (p *workerPool) playTask(thread int, t task) (score float64, decisions int, err error) {
	simulator := p.envs[thread][t.config]
	if simulator == nil {
		simulator = env.New(*t.config)
		p.envs[thread][t.config] = simulator
	}
	decisions, err = policy.Play(simulator, t.policy, t.jobs)
	if err != nil {
		return 0, 0, err
	}
	results := simulator.Results()
	if t.onFinish != nil {
		t.onFinish(results)
	}
	return env.Score(t.config.Objective(), results), decisions, nil
}

// geometricMean combines the scores of several windows. With the arithmetic
// mean, the one window with the longest jobs would decide everything.
func geometricMean(scores []float64) float64 {
	sum := 0.0
	for _, score := range scores {
		sum += math.Log(score)
	}
	return math.Exp(sum / float64(len(scores)))
}

// countJobs returns the number of jobs in some windows.
func countJobs(windows [][]job.Job) (count int) {
	for _, window := range windows {
		count += len(window)
	}
	return count
}
