package heuristic

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

var tetrisKnobs = []Knob{
	{Name: "weight", Default: 1, Values: []float64{1, 10, 1000}},      // of little remaining work, against alignment
	{Name: "enough", Default: 1, Values: []float64{0.3, 0.5, 0.7, 1}}, // the share of peak speed at which a job stops growing
	{Name: "repack", Default: 1, Values: onOrOff},                     // name the nodes; else unchanged jobs stay where they are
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
	job       *env.Job
	point     int
	tasks     job.Shape
	cpus      float64 // that the step needs, as a share of a node
	gpus      float64
	remaining float64 // work
}

func newTetris(c Constants, _ env.Objective) policy.Policy {
	return &tetris{weight: c["weight"], enough: c["enough"], repack: c["repack"] > 0}
}

func (t *tetris) Decide(obs *env.Observation, plan *env.Plan) {
	t.free, t.steps = append(t.free[:0], obs.Nodes...), t.steps[:0]
	t.placements = slices.Grow(t.placements[:0], len(obs.Jobs))[:len(obs.Jobs)]
	var alignment, remaining float64
	for i, j := range obs.Jobs {
		step := stepTo(j, 0, job.Shape{}, obs.Nodes[0])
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

func stepTo(j *env.Job, point int, from job.Shape, node job.Resources) packing {
	tasks := j.Class.Frontier[point].Sub(from)
	demand := j.Class.Model.Demand(tasks)
	return packing{j, point, tasks, share(demand.CPUs, node.CPUs), share(demand.GPUs, node.GPUs), j.Remaining * j.Class.Request.Cost}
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
	s := t.steps[best]
	frontier := s.job.Class.Frontier
	if t.spill(node, s) && frontier[s.point].Rate < t.enough {
		// Placed tasks stay, so the next step is to a point that contains this one.
		for next := s.point + 1; next < len(frontier); next++ {
			if from := frontier[s.point].Shape; frontier[next].Holds(from) {
				t.steps[best] = stepTo(s.job, next, from, capacity)
				return true
			}
		}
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
