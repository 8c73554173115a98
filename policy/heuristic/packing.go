package heuristic

import (
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A packing records the nodes on which Tetris has put each job's tasks in a round.
type packing struct {
	free       []job.Resources // what each node has left
	placements []job.Placement // one for each job of the observation
}

// reset starts a round with empty nodes.
func (p *packing) reset(obs *env.Observation) {
	p.free = append(p.free[:0], obs.Nodes...)
	p.placements = slices.Grow(p.placements[:0], len(obs.Jobs))[:len(obs.Jobs)]
	for i := range p.placements {
		p.placements[i] = p.placements[i][:0]
	}
}

// place puts a job's tasks on a first node and, if need be, on the following nodes. It places
// all of the tasks or none, and reports which.
func (p *packing) place(first int, j *env.Job, tasks job.Shape) bool {
	m := j.Class.Model
	if p.free[first].Holds(m.Demand(tasks)) {
		p.take(first, j, tasks)
		return true
	}
	if !p.fitsFrom(first, m, tasks) {
		return false
	}
	for node := first; tasks != (job.Shape{}); node++ {
		if taken := m.Fill(p.free[node], tasks); taken != (job.Shape{}) {
			p.take(node, j, taken)
			tasks = tasks.Sub(taken)
		}
	}
	return true
}

// fitsFrom reports whether the nodes from first on have room for some tasks between them.
func (p *packing) fitsFrom(first int, m *job.Model, tasks job.Shape) bool {
	for _, free := range p.free[first:] {
		tasks = tasks.Sub(m.Fill(free, tasks))
		if tasks == (job.Shape{}) {
			return true
		}
	}
	return false
}

// take puts tasks on a node that has room for them.
func (p *packing) take(node int, j *env.Job, tasks job.Shape) {
	p.free[node] = p.free[node].Sub(j.Class.Model.Demand(tasks))
	p.placements[j.Index] = p.placements[j.Index].With(node, tasks)
}
