package env

import "github.com/allot-sched/allot/job"

// A Plan is a policy's answer for one round. It starts empty, so a job that is
// granted nothing stops. A plan never exceeds the cluster: a grant that would
// is refused.
type Plan struct {
	obs      *Observation
	free     job.Resources
	order    []*Job          // by first grant, which is the order of placing
	nodeFree []job.Resources // less the named grants; empty until it is needed
	err      error
}

// grant is a job's part of the plan.
type grant struct {
	granted job.Shape
	demand  job.Resources
	named   job.Placement // if the policy chose the nodes
	listed  bool          // in Plan.order
}

// Clear takes back every grant.
func (p *Plan) Clear() {
	for _, j := range p.order {
		j.grant = grant{named: j.named[:0]}
	}
	p.free, p.order, p.nodeFree = p.obs.Capacity, p.order[:0], p.nodeFree[:0]
}

// Grant gives a job a shape in place of any earlier one, and leaves the choice
// of nodes to the simulator. It reports whether the shape is in the job's range
// and fits in what is free. A job that was given nodes by name keeps those.
func (p *Plan) Grant(j *Job, s job.Shape) bool {
	demand := j.Class.Model.Demand(s)
	free := p.free.Add(j.demand).Sub(demand)
	if !free.Holds(job.Resources{}) || len(j.named) > 0 || !j.Class.Allows(s) && s != (job.Shape{}) {
		return false
	}
	p.free, j.granted, j.demand = free, s, demand
	p.list(j)
	return true
}

// GrantOn gives a job more tasks, on a node of the policy's choice. It reports
// whether they fit there and under the job's cap. A job that ends up with less
// than its minimum holds its tasks and makes no progress.
func (p *Plan) GrantOn(j *Job, node int, tasks job.Shape) bool {
	demand, s := j.Class.Model.Demand(tasks), j.granted.Add(tasks)
	if !tasks.Holds(job.Shape{}) || s == j.granted || !j.Class.Max.Holds(s) || len(j.named) == 0 && j.granted != (job.Shape{}) ||
		!p.free.Holds(demand) || !p.FreeOn(node).Holds(demand) {
		return false
	}
	p.free, p.nodeFree[node] = p.free.Sub(demand), p.nodeFree[node].Sub(demand)
	j.granted, j.demand, j.named = s, j.demand.Add(demand), j.named.With(node, tasks)
	p.list(j)
	return true
}

func (p *Plan) list(j *Job) {
	if !j.listed {
		j.listed, p.order = true, append(p.order, j)
	}
}

// Granted returns what a job has been granted so far.
func (p *Plan) Granted(j *Job) job.Shape { return j.granted }

// Free returns what has not been granted.
func (p *Plan) Free() job.Resources { return p.free }

// FreeOn returns what [Plan.GrantOn] has left of a node, or nothing if there is
// no such node.
func (p *Plan) FreeOn(node int) job.Resources {
	if len(p.nodeFree) == 0 {
		p.nodeFree = append(p.nodeFree, p.obs.Nodes...)
	}
	if uint(node) >= uint(len(p.nodeFree)) {
		return job.Resources{}
	}
	return p.nodeFree[node]
}

// Abort makes the step fail with err. It is for policies that can break, such as
// those in another process.
func (p *Plan) Abort(err error) { p.err = err }

// forgetNodes leaves the choice of nodes to the simulator, even where the policy named them.
func (p *Plan) forgetNodes() {
	for _, j := range p.order {
		j.named = j.named[:0]
	}
	p.nodeFree = p.nodeFree[:0]
}
