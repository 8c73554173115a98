package heuristic

import (
	"slices"
	"sort"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A tetrisStep is a job's next step along its frontier.
type tetrisStep struct {
	job       *env.Job
	point     int     // the index of the frontier point that the step leads to
	goal      int     // the index of the point at which the job stops growing
	remaining float64 // the job's remaining work, in GPU-seconds
}

// A stepGroup holds the steps that add the same tasks. Their alignments are equal, so only
// the step with the least remaining work can have the highest score.
type stepGroup struct {
	model  *job.Model
	tasks  job.Shape
	demand job.Resources
	steps  []tetrisStep // in order of falling remaining work
}

// repeat joins to a step, which adds some tasks, the job's following steps for as long as they
// add the same tasks and all fit in some resources. It returns the tasks of all those steps.
func (s *tetrisStep) repeat(tasks job.Shape, free job.Resources) job.Shape {
	frontier := s.job.Class.Frontier
	demand := s.job.Class.Model.Demand(tasks)
	all := tasks
	for free = free.Sub(demand); s.point < s.goal && free.Holds(demand); free = free.Sub(demand) {
		next := frontier[s.point+1].Shape
		if next != frontier[s.point].Add(tasks) || !frontier[s.goal].Holds(next) {
			break
		}
		s.point++
		all = all.Add(tasks)
	}
	return all
}

// advance turns a step into the job's following step, and returns the tasks which that adds. Placed
// tasks stay, so the step leads to the next point that contains them and is contained in the goal.
func (s *tetrisStep) advance() job.Shape {
	frontier := s.job.Class.Frontier
	var placed job.Shape
	if s.point != noPoint {
		placed = frontier[s.point].Shape
	}
	s.point++
	for !frontier[s.point].Holds(placed) || !frontier[s.goal].Holds(frontier[s.point].Shape) {
		s.point++
	}
	return frontier[s.point].Sub(placed)
}

// insert adds a step, after those with as much remaining work or more.
func (g *stepGroup) insert(step tetrisStep) {
	if last := len(g.steps) - 1; last < 0 || g.steps[last].remaining >= step.remaining {
		g.steps = append(g.steps, step)
		return
	}
	i := sort.Search(len(g.steps), func(i int) bool { return g.steps[i].remaining < step.remaining })
	g.steps = slices.Insert(g.steps, i, step)
}

// hasTaskWithin reports whether at least one of the group's tasks fits in some resources.
func (g *stepGroup) hasTaskWithin(free job.Resources) bool {
	return g.tasks.Workers > 0 && free.Holds(g.model.Worker) || g.tasks.PS > 0 && free.Holds(g.model.PS)
}

// alignment returns the dot product of the group's demand and what is free on a node, both
// as shares of the node's capacity.
func (g *stepGroup) alignment(free, capacity job.Resources) float64 {
	cpus := alignmentTerm(g.demand.CPUs, free.CPUs, capacity.CPUs)
	gpus := alignmentTerm(g.demand.GPUs, free.GPUs, capacity.GPUs)
	return cpus + gpus
}

// alignmentTerm returns one resource's part of an alignment. A demand counts up to a whole node.
func alignmentTerm(demand, free, capacity int) float64 {
	if demand == 0 || free == 0 {
		return 0
	}
	return float64(min(demand, capacity)*free) / float64(capacity*capacity)
}
