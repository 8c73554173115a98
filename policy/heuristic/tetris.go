package heuristic

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

var tetrisKnobs = []Knob{
	{Name: "weight", Default: 1, Values: []float64{1, 10, 1000}},           // of little remaining work, against alignment
	{Name: "enough", Default: 1, Values: []float64{0.3, 0.5, 0.7, 0.9, 1}}, // the share of peak speed at which a job stops growing
	{Name: "repack", Default: 1, Values: onOrOff},                          // name the nodes; else unchanged jobs stay where they are
}

// tetris (Grandl et al., 2014) fills node after node with the frontier step that
// best combines alignment with the node's free resources and little remaining work.
type tetris struct {
	weight, enough float64
	repack         bool
	free           []job.Resources
	groups         []group
	placements     []job.Placement // by job
}

// A packing is a job's next step.
type packing struct {
	job         *env.Job
	point, goal int     // on its frontier
	remaining   float64 // work
}

// A group holds the steps that need the same tasks. They align alike, so only the
// last, which has least remaining work, can be the best.
type group struct {
	model  *job.Model
	tasks  job.Shape
	demand job.Resources
	steps  []packing
}

func newTetris(c Constants, _ float64) policy.Policy {
	return &tetris{weight: c["weight"], enough: c["enough"], repack: c["repack"] > 0}
}

func (t *tetris) Decide(obs *env.Observation, plan *env.Plan) {
	t.free, t.groups = append(t.free[:0], obs.Nodes...), t.groups[:0]
	t.placements = slices.Grow(t.placements[:0], len(obs.Jobs))[:len(obs.Jobs)]
	var alignment, remaining float64
	for _, j := range slices.Backward(obs.SortedBy(remainingService)) {
		goal := len(j.Class.Frontier) - 1
		for goal > 0 && j.Class.Frontier[goal-1].Rate >= t.enough {
			goal--
		}
		t.placements[j.Index] = t.placements[j.Index][:0]
		g := t.offer(packing{j, -1, goal, remainingService(j)}, job.Shape{})
		alignment, remaining = alignment+g.alignment(obs.Nodes[0], obs.Nodes[0]), remaining+remainingService(j)
	}
	for node := range t.free {
		for more := true; more; {
			more = t.placeBest(node, obs.Nodes[node], t.weight*alignment/remaining)
		}
	}
	for i, j := range obs.Jobs {
		if !t.repack {
			plan.Grant(j, t.placements[i].Shape())
			continue
		}
		for _, part := range t.placements[i] {
			plan.GrantOn(j, part.Node, part.Shape)
		}
	}
}

func remainingService(j *env.Job) float64 { return j.Remaining * j.Class.Request.Cost }

// offer files the step from a shape to the next frontier point on the way to the
// goal. Placed tasks stay, so that point contains the shape and is contained in the goal.
func (t *tetris) offer(s packing, from job.Shape) *group {
	frontier, m := s.job.Class.Frontier, s.job.Class.Model
	for s.point++; !frontier[s.point].Holds(from) || !frontier[s.goal].Holds(frontier[s.point].Shape); {
		s.point++
	}
	tasks, i := frontier[s.point].Sub(from), 0
	for i < len(t.groups) && (t.groups[i].tasks != tasks || t.groups[i].model.Worker != m.Worker) {
		i++
	}
	if i == len(t.groups) {
		t.groups = slices.Grow(t.groups, 1)[:i+1]
		t.groups[i] = group{m, tasks, m.Demand(tasks), t.groups[i].steps[:0]}
	}
	g, at := &t.groups[i], len(t.groups[i].steps)
	for g.steps = append(g.steps, s); at > 0 && g.steps[at-1].remaining < s.remaining; at-- {
		g.steps[at] = g.steps[at-1]
	}
	g.steps[at] = s
	return g
}

// alignment is the product of the group's demand and what is free, both as shares of a node.
func (g *group) alignment(free, node job.Resources) float64 {
	term := func(need, free, all int) float64 {
		if need == 0 || free == 0 {
			return 0
		}
		return float64(min(need, all)*free) / float64(all*all)
	}
	return term(g.demand.CPUs, free.CPUs, node.CPUs) + term(g.demand.GPUs, free.GPUs, node.GPUs)
}

// placeBest tries the best step of which the node holds a task, and reports whether there was one.
func (t *tetris) placeBest(node int, capacity job.Resources, weight float64) bool {
	var best *group
	free, score := t.free[node], math.Inf(-1)
	for i := range t.groups {
		if g := &t.groups[i]; len(g.steps) > 0 && (free.Holds(g.model.Worker) && g.tasks.Workers > 0 || free.Holds(g.model.PS) && g.tasks.PS > 0) {
			if x := g.alignment(free, capacity) - weight*g.steps[len(g.steps)-1].remaining; x > score {
				best, score = g, x
			}
		}
	}
	if best == nil {
		return false
	}
	s := best.steps[len(best.steps)-1]
	if best.steps = best.steps[:len(best.steps)-1]; t.spill(node, s.job, best.tasks) && s.point < s.goal {
		t.offer(s, s.job.Class.Frontier[s.point].Shape)
	}
	return true
}

// spill places a step on a node and, if need be, the following ones. It places all of it or none.
func (t *tetris) spill(first int, j *env.Job, tasks job.Shape) bool {
	m, left, end := j.Class.Model, tasks, first
	if t.free[first].Holds(m.Demand(tasks)) {
		t.take(first, j, tasks)
		return true
	}
	for ; left != (job.Shape{}); end++ {
		if end == len(t.free) {
			return false
		}
		left = left.Sub(m.Fill(t.free[end], left))
	}
	for node, left := first, tasks; node < end; node++ {
		if taken := m.Fill(t.free[node], left); taken != (job.Shape{}) {
			t.take(node, j, taken)
			left = left.Sub(taken)
		}
	}
	return true
}

func (t *tetris) take(node int, j *env.Job, tasks job.Shape) {
	t.free[node], t.placements[j.Index] = t.free[node].Sub(j.Class.Model.Demand(tasks)), t.placements[j.Index].With(node, tasks)
}
