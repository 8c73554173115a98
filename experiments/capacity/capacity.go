// Package capacity finds the smallest cluster on which a policy serves jobs as well as they are served today.
package capacity

import (
	"context"
	"errors"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/stats"
	"github.com/allot-sched/allot/traces"
)

const (
	// A step of the search is the present number of nodes divided by stepsInCluster.
	stepsInCluster = 12

	// The search takes stepsBeyond more steps below the smallest cluster that matches, for the sake of the plot.
	stepsBeyond = 2

	// MaxGrowth limits the search, if the present cluster is too small, to clusters this many times as large.
	MaxGrowth = 4
)

// A Size is a cluster, and how the policy and today's scheduler do on it. It is a row of capacity.csv.
type Size struct {
	Nodes   int    `csv:"nodes"`
	GPUs    int    `csv:"gpus"`
	Cluster string `csv:"cluster"`

	// Load is the offered load of the test jobs, and TrainingLoad is that of the training jobs.
	Load         float64 `csv:"load"`
	TrainingLoad float64 `csv:"training_load"`

	MeanJCT       float64 `csv:"mean_jct_s"`
	MeanWait      float64 `csv:"mean_wait_s"`
	GPUHours      float64 `csv:"gpu_hours"`
	TodayMeanJCT  float64 `csv:"today_mean_jct_s"`
	TodayMeanWait float64 `csv:"today_mean_wait_s"`

	// Matches tells that the policy finishes every job, and that neither its mean JCT
	// nor its mean wait is above what today's scheduler has on the present cluster.
	Matches bool `csv:"matches"`
}

// A Result is the outcome of a search.
type Result struct {
	Policy string

	// Sizes lists the clusters that were tried, from the smallest up.
	Sizes []Size

	// Present is the cluster as it is. Smallest is the answer, and is nil if no cluster matches.
	Present, Smallest *Size

	// LimitedByJob tells that some job would not fit a cluster that is one node smaller than the answer.
	LimitedByJob bool
}

// Search plays an evaluation's subject on clusters of several sizes, whose pools keep their proportions.
// The evaluation must have the row [experiments.Today]. Nothing is fitted or trained again.
//
// Queues are noisy, so a cluster may match by luck. The search therefore goes down from the present size, stops at
// the first step that does not match, and then bisects that step. If the present size does not match, it goes up.
func Search(ctx context.Context, ev *experiments.Evaluation, threads int) (*Result, error) {
	today := ev.Row(experiments.Today)
	if today == nil || today == ev.Subject() {
		return nil, errors.New("name a `policy` to set against today's scheduler")
	}
	s := search{ctx: ctx, ev: ev, threads: threads, target: today.Summary, tooSmall: map[int]bool{}}
	present := ev.Scenario.CountNodes()
	step := max(present/stepsInCluster, 1)
	fails, matches := s.bracket(present, step)
	for matches > fails+1 {
		if middle := (fails + matches) / 2; s.matches(middle) {
			matches = middle
		} else {
			fails = middle
		}
	}
	for i := 1; i <= stepsBeyond && matches > 0 && fails < present; i++ {
		s.matches(fails - i*step)
	}
	if s.err != nil {
		return nil, s.err
	}
	slices.SortFunc(s.sizes, func(a, b Size) int { return a.Nodes - b.Nodes })
	return &Result{
		Policy:       ev.Subject().Played().Name,
		Sizes:        s.sizes,
		Present:      s.find(present),
		Smallest:     s.find(matches),
		LimitedByJob: s.tooSmall[matches-1],
	}, nil
}

type search struct {
	ctx     context.Context
	ev      *experiments.Evaluation
	threads int
	target  experiments.Measures

	sizes    []Size
	tooSmall map[int]bool // Some job does not fit these numbers of nodes.
	err      error        // After the first error, no cluster is played.
}

// bracket returns a number of nodes that does not match, and a greater one that does. Both are 0 if none does.
func (s *search) bracket(present, step int) (fails, matches int) {
	if s.matches(present) {
		matches = present
		for s.matches(matches - step) {
			matches -= step
		}
		return max(matches-step, 0), matches
	}
	most := min(MaxGrowth*present, cluster.MaxNodes)
	for fails = present; fails < most; step *= 2 {
		nodes := min(fails+step, most)
		if s.matches(nodes) {
			return fails, nodes
		}
		fails = nodes
	}
	return 0, 0
}

func (s *search) find(nodes int) *Size {
	if i := slices.IndexFunc(s.sizes, func(size Size) bool { return size.Nodes == nodes }); i >= 0 {
		return &s.sizes[i]
	}
	return nil
}

// matches plays a cluster with a number of nodes, unless that has been done, and reports whether it matches.
func (s *search) matches(nodes int) bool {
	if size := s.find(nodes); size != nil {
		return size.Matches
	}
	if nodes < len(s.ev.Scenario.AllPools()) || s.err != nil {
		return false
	}
	change := func(scenario *experiments.Scenario) { resize(&scenario.Config, nodes) }
	played, err := s.ev.Replay(s.ctx, change, s.threads, s.ev.Subject(), s.ev.Row(experiments.Today))
	if errors.Is(err, job.ErrTooLarge) {
		s.tooSmall[nodes] = true
		return false
	}
	if err != nil {
		s.err = err
		return false
	}
	m := played.Rows[0].Summary
	today := played.Rows[1].Summary
	capacity := played.Scenario.Capacity()
	size := Size{
		Nodes:         nodes,
		GPUs:          capacity.GPUs,
		Cluster:       played.Scenario.DescribeCluster(),
		Load:          traces.Load(capacity, played.Test...),
		TrainingLoad:  traces.Load(capacity, s.ev.Train...),
		MeanJCT:       float64(m.MeanJCT),
		MeanWait:      float64(m.MeanWait),
		GPUHours:      float64(m.GPUHours),
		TodayMeanJCT:  float64(today.MeanJCT),
		TodayMeanWait: float64(today.MeanWait),
		Matches:       m.Unfinished == 0 && m.MeanJCT <= s.target.MeanJCT && m.MeanWait <= s.waitLimit(),
	}
	s.sizes = append(s.sizes, size)
	return size.Matches
}

// waitLimit returns the longest mean wait that matches today's. A job waits up to a slot to be seen, even on an idle
// cluster, so a wait of one slot counts as none.
func (s *search) waitLimit() stats.Optional {
	return max(s.target.MeanWait, stats.Optional(s.ev.Scenario.Slot))
}

// resize gives a cluster a total number of nodes. Each pool keeps one node, and the others go
// one at a time to the pool that has the smallest share of its present nodes.
func resize(c *env.Config, nodes int) {
	if len(c.Pools) == 0 {
		c.Nodes = nodes
		return
	}
	present := c.Pools
	c.Pools = slices.Clone(present)
	for i := range c.Pools {
		c.Pools[i].Nodes = 1
	}
	for range nodes - len(present) {
		neediest := 0
		for i, pool := range c.Pools {
			if pool.Nodes*present[neediest].Nodes < c.Pools[neediest].Nodes*present[i].Nodes {
				neediest = i
			}
		}
		c.Pools[neediest].Nodes++
	}
}
