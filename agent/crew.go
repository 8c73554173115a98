package agent

import (
	"context"
	"fmt"
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// A Group is the processes that share a run, as MPI's ranks do. All of them make
// the same calls in the same order, and only rank 0 touches the run's folder.
type Group interface {
	Rank() int
	LocalRank() int // among the processes of its machine
	Size() int
	Sum(values []float64) error // over all ranks, in place
	Sum32(values []float32) error
	Broadcast(data []byte) ([]byte, error) // rank 0's
}

type alone struct{}

func (alone) Rank() int                             { return 0 }
func (alone) LocalRank() int                        { return 0 }
func (alone) Size() int                             { return 1 }
func (alone) Sum([]float64) error                   { return nil }
func (alone) Sum32([]float32) error                 { return nil }
func (alone) Broadcast(data []byte) ([]byte, error) { return data, nil }

// A crew plays episodes on the threads of all ranks.
type crew struct {
	group  Group
	config env.Config
	envs   []*env.Env // by thread, each made by the thread that uses it
}

func newCrew(c env.Config, threads int, g Group) *crew {
	return &crew{group: g, config: c, envs: make([]*env.Env, threads)}
}

// An outcome is that of one episode.
type outcome struct{ score, decisions float64 }

// A match is a policy and the jobs that it is to play.
type match func(thread, task int) (policy.Policy, []job.Job, error)

// play plays numbered episodes, and gives every rank the outcome of each. Each
// is computed once and summed with zeros, so the bits are those of one process.
func (c *crew) play(tasks int, set match) ([]outcome, error) {
	rank, size := c.group.Rank(), c.group.Size()
	sums := make([]float64, 2*tasks)
	err := parallel.For(len(c.envs), (tasks-rank+size-1)/size, func(thread, n int) error {
		task := rank + n*size
		p, jobs, err := set(thread, task)
		if err != nil {
			return err
		}
		if c.envs[thread] == nil {
			c.envs[thread] = env.New(c.config)
		}
		decisions, err := policy.Play(c.envs[thread], p, jobs)
		copy(sums[2*task:], []float64{env.Score(c.config.Objective(), c.envs[thread].Results()), float64(decisions)})
		return err
	})
	if err == nil {
		err = c.group.Sum(sums)
	}
	outcomes := make([]outcome, tasks)
	for i := range outcomes {
		outcomes[i] = outcome{sums[2*i], sums[2*i+1]}
	}
	return outcomes, err
}

// pool returns the outcome of all episodes together. Its score is the geometric
// mean, or the one window with the longest jobs would decide everything.
func pool(outcomes []outcome) (all outcome) {
	for _, o := range outcomes {
		all = outcome{all.score + math.Log(o.score), all.decisions + o.decisions}
	}
	all.score = math.Exp(all.score / float64(len(outcomes)))
	return all
}

// any reports whether something holds on any rank.
func (c *crew) any(here bool) (bool, error) {
	votes := []float64{0}
	if here {
		votes[0] = 1
	}
	err := c.group.Sum(votes)
	return votes[0] > 0, err
}

// agree returns an error on every rank unless all ranks give the same description of something.
func (c *crew) agree(what, description string) error {
	var mine []byte
	if c.group.Rank() == 0 {
		mine = []byte(description)
	}
	first, err := c.group.Broadcast(mine)
	if err != nil {
		return err
	}
	differs, err := c.any(string(first) != description)
	if err == nil && differs {
		err = fmt.Errorf("the ranks differ in their %s; start every rank with the same program, flags and files", what)
	}
	return err
}

// cancelled returns an error on every rank if the context has ended on any.
func (c *crew) cancelled(ctx context.Context) error {
	stop, err := c.any(ctx.Err() != nil)
	if err == nil && stop {
		return context.Canceled
	}
	return err
}
