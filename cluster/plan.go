package cluster

import "github.com/allot-sched/allot/job"

// A Plan is a policy's answer for one round. It starts empty, so a job that is granted
// nothing stops. A plan refuses any grant that would exceed the cluster, or break a job's
// terms. When the plan is placed, the state changes it where quotas or the longest wait call for that.
type Plan struct {
	state *State
	err   error
	view  *PoolView // This is nil unless a policy is deciding within one pool.

	free     job.Resources   // This is what has not been granted, in all pools together.
	poolFree []job.Resources // This is what has not been granted in each pool.
	nodeFree []job.Resources // This is what GrantOn has left of each node. It is empty until it is needed.

	// order lists the jobs by their first grants, which is the order in which they are placed.
	order []*entry
}

// A grant is one job's part of a plan.
type grant struct {
	shape  job.Shape
	demand job.Resources
	pool   int
	batch  int           // This is 0 unless the policy chose the batch size.
	named  job.Placement // This is empty unless the policy chose the nodes.
	listed bool          // This tells that the job is in the plan's order.
}

// Plan returns the plan for a policy to fill in. It is the same object in every round.
func (s *State) Plan() *Plan {
	return &s.plan
}

// Clear takes back every grant.
func (p *Plan) Clear() {
	p.takeBack()
	nodes := &p.state.nodes
	p.free = nodes.offeredTotal
	p.poolFree = p.poolFree[:0]
	for _, pool := range nodes.offeredPools {
		p.poolFree = append(p.poolFree, pool.Capacity)
	}
	p.nodeFree = p.nodeFree[:0]
}

// takeBack blanks the grant of each job in the plan.
func (p *Plan) takeBack() {
	for _, e := range p.order {
		g := &e.grant
		g.shape = job.Shape{}
		g.demand = job.Resources{}
		g.named = g.named[:0]
		g.listed = false
	}
	p.order = p.order[:0]
}

// entryOf returns the entry of a job of this round's observation, and nil for any other job.
func (p *Plan) entryOf(j *Job) *entry {
	e := j.entry
	if e == nil || !e.visible || e.state != p.state {
		return nil
	}
	return e
}

// Grant gives a job a shape in place of any earlier grant, and reports whether the plan
// accepted it. The shape must be in the job's range and fit in what is free.
//
// The job gets the best batch size for the shape, and the state chooses the nodes. The pool is
// the job's present one if that has room, or else the first in the job's menu that has.
// A job that was given nodes with [Plan.GrantOn] keeps those.
func (p *Plan) Grant(j *Job, s job.Shape) bool {
	e := p.entryOf(j)
	if e == nil {
		return false
	}
	if s == e.Held.Shape && e.Running() && len(e.grant.named) == 0 {
		// Most grants are of what the job holds, which needs no look at the job's class.
		return p.setGrant(e, e.Pool, s, e.Held.Demand) || p.grantElsewhere(e, s)
	}
	return p.grantIn(e, e.class, s) || p.grantElsewhere(e, s)
}

func (p *Plan) grantElsewhere(e *entry, s job.Shape) bool {
	for _, class := range e.classes {
		if class != e.class && p.grantIn(e, class, s) {
			return true
		}
	}
	return false
}

// Accepts reports whether [Plan.Grant] would accept a shape for a job.
func (p *Plan) Accepts(j *Job, s job.Shape) bool {
	e := p.entryOf(j)
	if e == nil {
		return false
	}
	for _, class := range e.classes {
		if e.grant.canBecome(class, s) && p.affords(&e.grant, class.Pool, class.Model.Demand(s)) {
			return true
		}
	}
	return false
}

// GrantConfiguration is like [Plan.Grant], but the policy chooses the pool, and may choose the batch size.
func (p *Plan) GrantConfiguration(j *Job, c job.Configuration) bool {
	e := p.entryOf(j)
	if e == nil {
		return false
	}
	option := e.optionIn(c.Pool)
	if option < 0 {
		return false
	}
	class := e.classes[option]
	if c.Batch != 0 && !class.AllowsBatch(c.Shape, c.Batch) || !p.grantIn(e, class, c.Shape) {
		return false
	}
	e.grant.batch = c.Batch
	return true
}

// grantIn gives a job a shape of one of its classes, and reports whether the plan accepted it.
func (p *Plan) grantIn(e *entry, class *job.Class, s job.Shape) bool {
	return e.grant.canBecome(class, s) && p.setGrant(e, class.Pool, s, class.Model.Demand(s))
}

// canBecome reports whether a grant may be replaced by a shape of a class, if there is room.
func (g *grant) canBecome(class *job.Class, s job.Shape) bool {
	return len(g.named) == 0 && (class.Allows(s) || s == job.Shape{})
}

// GrantOn gives a job more tasks, on a node of the policy's choice, and reports whether
// the plan accepted them. The tasks must fit on the node and within the job's largest shape,
// and all of a job's nodes must be in one pool. A job that ends up with less than its
// smallest shape holds its tasks and makes no progress.
func (p *Plan) GrantOn(j *Job, node int, tasks job.Shape) bool {
	e := p.entryOf(j)
	node = p.clusterNode(node)
	if e == nil || node < 0 || !tasks.Holds(job.Shape{}) || tasks == (job.Shape{}) {
		return false
	}
	g := &e.grant
	pool := p.state.nodes.poolOf[node]
	option := e.optionIn(pool)
	if option < 0 {
		return false
	}
	if g.shape != (job.Shape{}) && (len(g.named) == 0 || g.pool != pool) {
		return false // The job has a grant without nodes, or nodes in another pool.
	}
	class := e.classes[option]
	if !class.Max.Sub(g.shape).Holds(tasks) {
		return false
	}
	demand := class.Model.Demand(tasks)
	if !p.freeByNode()[node].Holds(demand) || !p.setGrant(e, pool, g.shape.Add(tasks), g.demand.Add(demand)) {
		return false
	}
	p.nodeFree[node] = p.nodeFree[node].Sub(demand)
	g.named = g.named.With(node, tasks)
	return true
}

// affords reports whether a pool has room for a job's grant to be replaced by one with another demand.
func (p *Plan) affords(g *grant, pool int, demand job.Resources) bool {
	room := p.poolFree[pool]
	if pool == g.pool {
		room = room.Add(g.demand)
	}
	return room.Holds(demand) && p.offers(pool)
}

// setGrant replaces a job's grant if the plan affords that, and reports whether it did. Every grant goes through it.
func (p *Plan) setGrant(e *entry, pool int, s job.Shape, demand job.Resources) bool {
	g := &e.grant
	if !p.affords(g, pool, demand) {
		return false
	}
	p.free = p.free.Add(g.demand).Sub(demand)
	p.poolFree[g.pool] = p.poolFree[g.pool].Add(g.demand)
	p.poolFree[pool] = p.poolFree[pool].Sub(demand)
	g.shape = s
	g.demand = demand
	g.pool = pool
	g.batch = 0
	if !g.listed {
		g.listed = true
		p.order = append(p.order, e)
	}
	return true
}

// Granted returns the shape that a job has been granted so far.
func (p *Plan) Granted(j *Job) job.Shape {
	e := p.entryOf(j)
	if e == nil {
		return job.Shape{}
	}
	return e.grant.shape
}

// GrantedPool returns the pool of what a job has been granted so far. Without a grant, that is the job's own pool.
func (p *Plan) GrantedPool(j *Job) int {
	if p.Granted(j) == (job.Shape{}) {
		return j.Pool
	}
	return j.entry.grant.pool
}

// Free returns what has not been granted, in all pools together.
func (p *Plan) Free() job.Resources {
	if p.view != nil {
		return p.poolFree[p.view.pool]
	}
	return p.free
}

// FreeIn returns what has not been granted in a pool, or nothing if there is no such pool.
func (p *Plan) FreeIn(pool int) job.Resources {
	if pool < 0 || pool >= len(p.poolFree) || !p.offers(pool) {
		return job.Resources{}
	}
	return p.poolFree[pool]
}

// FreeOn returns what [Plan.GrantOn] has left of a node, or nothing if there is no such node.
func (p *Plan) FreeOn(node int) job.Resources {
	free := p.freeByNode()
	node = p.clusterNode(node)
	if node < 0 {
		return job.Resources{}
	}
	return free[node]
}

// freeByNode returns what GrantOn has left of each node.
func (p *Plan) freeByNode() []job.Resources {
	if len(p.nodeFree) == 0 {
		p.nodeFree = append(p.nodeFree, p.state.nodes.offered...)
	}
	return p.nodeFree
}

// Abort makes the round fail with err. It is for policies that can break, such as
// those in another process.
func (p *Plan) Abort(err error) {
	p.err = err
}

// forgetNodes leaves the choice of nodes to the state, even where the policy named them.
func (p *Plan) forgetNodes() {
	for _, e := range p.order {
		e.grant.named = e.grant.named[:0]
	}
	p.nodeFree = p.nodeFree[:0]
}

// namesNodes reports whether the policy may have chosen nodes.
func (p *Plan) namesNodes() bool {
	return len(p.nodeFree) > 0
}
