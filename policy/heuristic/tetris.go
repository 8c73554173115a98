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
	steps          []packing       // of the jobs that can still grow
	placements     []job.Placement // by job
}

// A packing is a job's next step.
type packing struct {
	job         *env.Job
	point, goal int // on its frontier
	tasks       job.Shape
	cpus        float64 // that the step needs, as a share of a node
	gpus        float64
	remaining   float64 // work
}

func newTetris(c Constants, _ env.Objective) policy.Policy {
	return &tetris{weight: c["weight"], enough: c["enough"], repack: c["repack"] > 0}
}

func (t *tetris) Decide(obs *env.Observation, plan *env.Plan) {
	t.free, t.steps = append(t.free[:0], obs.Nodes...), t.steps[:0]
	t.placements = slices.Grow(t.placements[:0], len(obs.Jobs))[:len(obs.Jobs)]
	var alignment, remaining float64
	for i, j := range obs.Jobs {
		goal := slices.IndexFunc(j.Class.Frontier, func(p job.Point) bool { return p.Rate >= t.enough })
		step := packing{job: j, point: -1, goal: goal, remaining: j.Remaining * j.Class.Request.Cost}
		step.advance(job.Shape{}, obs.Nodes[0])
		t.steps, t.placements[i] = append(t.steps, step), t.placements[i][:0]
		alignment, remaining = alignment+step.cpus+step.gpus, remaining+step.remaining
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

// advance sets the step from a shape to the next frontier point on the way to the
// goal. Placed tasks stay, so that point contains the shape and is contained in the goal.
func (s *packing) advance(from job.Shape, node job.Resources) {
	frontier := s.job.Class.Frontier
	for s.point++; !frontier[s.point].Holds(from) || !frontier[s.goal].Holds(frontier[s.point].Shape); {
		s.point++
	}
	s.tasks = frontier[s.point].Sub(from)
	demand := s.job.Class.Model.Demand(s.tasks)
	s.cpus, s.gpus = share(demand.CPUs, node.CPUs), share(demand.GPUs, node.GPUs)
}

func share(part, whole int) float64 { return min(float64(part)/float64(max(whole, 1)), 1) }

// placeBest tries the best step of which the node holds a task, and reports whether there was one.
func (t *tetris) placeBest(node int, capacity job.Resources, weight float64) bool {
	free, best, score := t.free[node], -1, math.Inf(-1)
	cpus, gpus := share(free.CPUs, capacity.CPUs), share(free.GPUs, capacity.GPUs)
	for i := range t.steps {
		s := &t.steps[i]
		if x := s.cpus*cpus + s.gpus*gpus - weight*s.remaining; x > score && s.job.Class.Model.Fill(free, s.tasks) != (job.Shape{}) {
			best, score = i, x
		}
	}
	if best < 0 {
		return false
	}
	if s := &t.steps[best]; t.spill(node, *s) && s.point < s.goal {
		s.advance(s.job.Class.Frontier[s.point].Shape, capacity)
		return true
	}
	t.steps = slices.Delete(t.steps, best, best+1)
	return true
}

// spill places a step on a node and, if need be, the following ones. It places all of it or none.
func (t *tetris) spill(first int, s packing) bool {
	m, left, end := s.job.Class.Model, s.tasks, first
	for ; left != (job.Shape{}); end++ {
		if end == len(t.free) {
			return false
		}
		left = left.Sub(m.Fill(t.free[end], left))
	}
	for node, left := first, s.tasks; node < end; node++ {
		if taken := m.Fill(t.free[node], left); taken != (job.Shape{}) {
			t.free[node], left = t.free[node].Sub(m.Demand(taken)), left.Sub(taken)
			t.placements[s.job.Index] = t.placements[s.job.Index].With(node, taken)
		}
	}
	return true
}
