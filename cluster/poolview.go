package cluster

import (
	"slices"

	"github.com/allot-sched/allot/job"
)

// A PoolView shows one pool, and some jobs, as if they were the whole cluster. It lets a
// policy that knows nothing of pools decide within one. The zero value is ready to use.
type PoolView struct {
	pool  int
	nodes []int // These are the cluster's numbers of the pool's nodes, in rising order.
	jobs  []Job
	obs   Observation
}

// Decide calls decide with an observation of one pool, in which the nodes and the jobs are numbered
// from 0. The jobs must be in order of arrival, and those that cannot run in the pool are left out.
// A job that is in another pool is shown as holding nothing. During the call, the plan
// grants only the pool's resources. The function must not call [Plan.Clear].
func (v *PoolView) Decide(o *Observation, plan *Plan, pool int, jobs []*Job, decide func(*Observation, *Plan)) {
	v.showPool(o, pool)
	v.showJobs(jobs)
	if len(v.jobs) == 0 {
		return
	}
	plan.view = v
	decide(&v.obs, plan)
	plan.view = nil
}

// showPool starts the view's observation as a copy of o in which the other pools have nothing.
func (v *PoolView) showPool(o *Observation, pool int) {
	old := v.obs
	v.pool = pool
	v.obs = *o
	v.obs.Jobs = old.Jobs[:0]
	v.obs.jobs = nil
	v.obs.sorted = old.sorted[:0]
	v.obs.buckets = old.buckets
	v.obs.Capacity = o.Pools[pool].Capacity

	v.obs.Pools = old.Pools[:0]
	for _, p := range o.Pools {
		v.obs.Pools = append(v.obs.Pools, Pool{GPUType: p.GPUType})
	}
	v.obs.Pools[pool].Capacity = v.obs.Capacity

	v.obs.Nodes = old.Nodes[:0]
	v.nodes = v.nodes[:0]
	for node, capacity := range o.Nodes {
		if o.state.nodes.poolOf[node] == pool {
			v.nodes = append(v.nodes, node)
			v.obs.Nodes = append(v.obs.Nodes, capacity)
		}
	}
}

func (v *PoolView) showJobs(jobs []*Job) {
	v.jobs = slices.Grow(v.jobs[:0], len(jobs))
	for _, j := range jobs {
		option := job.IndexOfPool(j.Menu.Classes, v.pool)
		if option < 0 {
			continue
		}
		index := len(v.jobs)
		v.jobs = v.jobs[:index+1]
		shown := &v.jobs[index]
		v.showJob(shown, j, option)
		shown.Index = index
		v.obs.Jobs = append(v.obs.Jobs, shown)
	}
	v.obs.sorted = append(v.obs.sorted, v.obs.Jobs...)
}

// showJob makes shown a copy of j whose menu has only one of j's classes.
func (v *PoolView) showJob(shown, j *Job, option int) {
	placement := shown.Placement[:0]
	*shown = *j
	shown.Menu.Classes = j.Menu.Classes[option : option+1]
	shown.Placement = placement
	if j.Pool == v.pool {
		for _, part := range j.Placement {
			part.Node, _ = slices.BinarySearch(v.nodes, part.Node)
			shown.Placement = append(shown.Placement, part)
		}
		return
	}
	shown.Class = j.Menu.Classes[option]
	shown.Pool = v.pool
	shown.Held = job.Point{}
	shown.Batch = 0
	scale := j.Class.Request.Speed / shown.Class.Request.Speed
	shown.Remaining *= scale
	shown.Expected *= scale
	shown.Done *= scale
}

// clusterNode returns the cluster's number of a node that a policy named, or -1 if there is no such node.
func (p *Plan) clusterNode(node int) int {
	switch {
	case node < 0:
		return -1
	case p.view == nil && node < len(p.state.nodes.list):
		return node
	case p.view != nil && node < len(p.view.nodes):
		return p.view.nodes[node]
	}
	return -1
}

// offers reports whether the plan grants a pool's resources now.
func (p *Plan) offers(pool int) bool {
	return p.view == nil || p.view.pool == pool
}
