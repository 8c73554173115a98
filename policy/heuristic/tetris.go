package heuristic

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

var tetrisKnobs = []Knob{
	// This is how much little remaining work counts against alignment.
	{Name: "weight", Default: 1, Values: []float64{0, 0.1, 1, 10, 1000, 1e6}},
	// A job stops growing at this share of its peak speed.
	{Name: "enough", Default: 1, Values: []float64{0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}},
	// The plan names the nodes. Otherwise a job whose shape is unchanged stays where it is.
	{Name: "repack", Default: 1, Values: onOrOff},
}

// tetris is Tetris (Grandl et al., 2014). It fills node after node, each time with the
// frontier step that has the highest score:
//
//	alignment - weight * (mean alignment / mean remaining work) * remaining work
//
// The alignment is the dot product of the step's demand and the node's free resources.
type tetris struct {
	weight float64
	enough float64
	repack bool

	singleSteps bool // Tests set this to place each step by itself, which is slower and changes no plan.

	// The remaining fields are the state of a round.
	packing packing
	groups  []stepGroup
	growing int // the number of steps in all groups
}

func newTetris(c Constants, _ float64) policy.Policy {
	return &tetris{weight: c["weight"], enough: c["enough"], repack: c.on("repack")}
}

func (t *tetris) Decide(obs *env.Observation, plan *env.Plan) {
	t.packing.reset(obs)
	t.groups = t.groups[:0]
	t.growing = len(obs.Jobs)
	var alignment, remaining float64
	for _, j := range slices.Backward(obs.SortedBy(remainingService)) {
		start := tetrisStep{job: j, point: noPoint, goal: t.goal(j.Class), remaining: remainingService(j)}
		group := t.groupOf(j.Class.Model, start.advance())
		group.insert(start)
		alignment += group.alignment(obs.Nodes[0], obs.Nodes[0])
		remaining += start.remaining
	}
	workWeight := t.weight * alignment / remaining
	for node, capacity := range obs.Nodes {
		t.fill(node, capacity, workWeight)
	}

	for i, j := range obs.Jobs {
		placement := t.packing.placements[i]
		if !t.repack {
			plan.Grant(j, placement.Shape())
			continue
		}
		for _, part := range placement {
			plan.GrantOn(j, part.Node, part.Shape)
		}
	}
}

// goal returns the index of the first frontier point that is fast enough.
func (t *tetris) goal(c *job.Class) int {
	goal := len(c.Frontier) - 1
	for goal > 0 && c.Frontier[goal-1].Rate >= t.enough {
		goal--
	}
	return goal
}

// fill places the best step on a node, again and again, until the node has no room for any.
func (t *tetris) fill(node int, capacity job.Resources, workWeight float64) {
	for t.growing > 0 {
		group := t.bestGroup(t.packing.free[node], capacity, workWeight)
		if group == nil {
			return
		}
		last := len(group.steps) - 1
		step := &group.steps[last]
		tasks := group.tasks
		if !t.singleSteps && t.keepsLead(group) {
			tasks = step.repeat(tasks, t.packing.free[node])
		}
		if !t.packing.place(node, step.job, tasks) || step.point == step.goal {
			group.steps = group.steps[:last]
			t.growing--
			continue
		}
		// If the job's next step adds the same tasks, it stays where it is, as the last of its group.
		if tasks = step.advance(); tasks != group.tasks {
			group.steps = group.steps[:last]
			t.groupOf(step.job.Class.Model, tasks).insert(*step)
		}
	}
}

// bestGroup returns the group whose last step has the highest score on a node, among the
// groups of which the node has room for a task. It returns nil if there is no such group.
func (t *tetris) bestGroup(free, capacity job.Resources, workWeight float64) *stepGroup {
	var best *stepGroup
	bestScore := math.Inf(-1)
	for i := range t.groups {
		g := &t.groups[i]
		if len(g.steps) == 0 || !g.hasTaskWithin(free) {
			continue
		}
		if score := g.alignment(free, capacity) - workWeight*g.steps[len(g.steps)-1].remaining; score > bestScore {
			best = g
			bestScore = score
		}
	}
	return best
}

// keepsLead reports whether the best group stays the best for as long as it takes steps for one job. It does if
// its steps are the smallest, since the alignments of larger steps fall faster as a node fills.
func (t *tetris) keepsLead(best *stepGroup) bool {
	for i := range t.groups {
		g := &t.groups[i]
		isLarger := g.demand.GPUs > best.demand.GPUs && g.demand.CPUs >= best.demand.CPUs
		if !isLarger && g != best && len(g.steps) > 0 {
			return false
		}
	}
	return best.demand.GPUs > 0
}

// groupOf returns the group of the steps that add some tasks, and adds the group if it is new.
func (t *tetris) groupOf(m *job.Model, tasks job.Shape) *stepGroup {
	for i := range t.groups {
		if g := &t.groups[i]; g.tasks == tasks && g.model.Worker == m.Worker {
			return g
		}
	}
	// Growing within the capacity keeps the memory of an earlier round's steps.
	t.groups = slices.Grow(t.groups, 1)[:len(t.groups)+1]
	g := &t.groups[len(t.groups)-1]
	*g = stepGroup{model: m, tasks: tasks, demand: m.Demand(tasks), steps: g.steps[:0]}
	return g
}
