package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/job"
)

// snapshotPools are the pools that a snapshot's nodes make.
type snapshotPools struct {
	list   []job.Pool  // Each pool's nodes count as being as large as its largest.
	sizes  []nodeSizes // These are the nodes that each pool really has.
	poolOf []int
}

// groupNodes puts nodes in pools by their GPU types, and gives all nodes of a pool one spelling of the type.
// If other nodes have types, a node with neither a type nor GPUs joins the first pool.
func groupNodes(nodes []Node) (snapshotPools, error) {
	var p snapshotPools
	firstTyped := slices.IndexFunc(nodes, func(n Node) bool { return n.GPUType != "" && n.GPUs > 0 })
	for i := range nodes {
		node := &nodes[i]
		if firstTyped >= 0 && node.GPUType == "" && node.GPUs > 0 {
			return p, fmt.Errorf("node %.60q has no gpu_type, but other nodes have one", nodeName(nodes, i))
		}
		if firstTyped >= 0 && node.GPUType == "" {
			node.GPUType = nodes[firstTyped].GPUType
		}
		p.add(node)
	}
	if len(p.list) > maxPools {
		return p, fmt.Errorf("they have more than %d GPU types", maxPools)
	}
	for i, pool := range p.list {
		if pool.Node.GPUs == 0 && firstTyped >= 0 {
			pool.Node.GPUs = 1 // All GPUs of the type are out of service, and its real sizes keep jobs away.
			p.list[i] = pool
		}
		if CheckSize(pool.Cluster) != nil {
			return p, fmt.Errorf("there may be at most %d of a type, and the largest must have from 1 to %d GPUs "+
				"and at most %d CPUs", MaxNodes, MaxGPUsPerNode, MaxCPUsPerNode)
		}
	}
	return p, nil
}

// maxPools catches a gpu_type that is really the name of a node.
const maxPools = 64

// add puts a node in the pool of its type. It makes no more than one pool beyond the limit.
func (p *snapshotPools) add(node *Node) {
	number := slices.IndexFunc(p.list, func(pool job.Pool) bool { return pool.GPUType == node.GPUType })
	if number < 0 {
		sameType := func(pool job.Pool) bool { return job.SameGPUType(pool.GPUType, node.GPUType) }
		number = slices.IndexFunc(p.list, sameType)
	}
	if number < 0 && len(p.list) <= maxPools {
		p.list = append(p.list, job.Pool{GPUType: node.GPUType})
		p.sizes = append(p.sizes, nil)
	}
	if number < 0 {
		number = len(p.list) - 1
	}
	pool := &p.list[number]
	node.GPUType = pool.GPUType
	pool.Nodes++
	pool.Node.GPUs = max(pool.Node.GPUs, node.GPUs)
	pool.Node.CPUs = max(pool.Node.CPUs, node.CPUs, 1)
	p.sizes[number].add(node.Resources)
	p.poolOf = append(p.poolOf, number)
}

// hold reports whether the nodes of a class's pool really hold a shape.
func (p *snapshotPools) hold(c *job.Class, s job.Shape) bool {
	return p.sizes[c.Pool].hold(c.Model, s)
}

// size returns the job of a record, without the pools that cannot hold its smallest shape. It fails if none is left.
func (p *snapshotPools) size(r *job.Record, sizer *job.Sizer) (job.Job, error) {
	j, err := sizer.Size(r)
	if errors.Is(err, job.ErrTooLarge) {
		// The sizer's own advice is about the settings of a simulated cluster.
		return j, fmt.Errorf("%w: no type of GPU that it may use has room for its smallest size", job.ErrTooLarge)
	}
	if err != nil {
		return j, err
	}
	all := j.InEachPool()
	all = slices.DeleteFunc(all, func(in job.Alternative) bool { return !p.hold(in.Class, in.Class.Min) })
	if len(all) == 0 {
		least := j.Class.Model.Demand(j.Class.Min)
		return j, fmt.Errorf("%w: it needs at least %d GPUs and %d CPUs, and each of its pods must fit on one node",
			job.ErrTooLarge, least.GPUs, least.CPUs)
	}
	j.Class = all[0].Class
	j.Curve = all[0].Curve
	j.Alternatives = all[1:]
	return j, nil
}

// sizeReal is like size for a real job. If no pool has what the job requests, sizeReal lowers the record's
// limit. That cuts the request down, so that a policy that grants only requests can still run the job.
func (p *snapshotPools) sizeReal(r *job.Record, sizer *job.Sizer) (job.Job, error) {
	j, err := p.size(r, sizer)
	if err != nil || p.holdsRequest(j) {
		return j, err
	}
	r.MaxGPUs = int32(p.mostWorkers(j))
	j, err = p.size(r, sizer)
	if err != nil || p.holdsRequest(j) {
		return j, err
	}
	// The request has more PS than there are CPUs for, and no limit of a record bounds those.
	lowered := *r
	lowered.MinGPUs = int32(j.Class.Model.FromPods(j.Class.Min).Workers)
	lowered.Request = p.nearestToRequest(j.Class)
	return p.size(&lowered, sizer)
}

// nearestToRequest returns the fastest shape that a class's pool really holds, and that costs no more than the request.
func (p *snapshotPools) nearestToRequest(c *job.Class) job.Shape {
	for _, point := range slices.Backward(c.Frontier[:c.Within(c.Request.Cost)+1]) {
		if p.hold(c, point.Shape) {
			return c.Model.FromPods(point.Shape)
		}
	}
	return c.Model.FromPods(c.Min)
}

// holdsRequest reports whether some pool really has what a job requests. A pool of unequal nodes may not.
func (p *snapshotPools) holdsRequest(j job.Job) bool {
	return slices.ContainsFunc(classesOf(&j), func(c *job.Class) bool { return p.hold(c, c.Request.Shape) })
}

// mostWorkers returns the workers of a job's largest frontier point that some pool really holds.
func (p *snapshotPools) mostWorkers(j job.Job) (most int) {
	for _, c := range classesOf(&j) {
		for _, point := range c.Frontier {
			if p.hold(c, point.Shape) {
				most = max(most, c.Model.FromPods(point.Shape).Workers)
			}
		}
	}
	return most
}

// classAt returns a job's class in the pool of a placement, or its preferred class if the placement is empty.
func (p *snapshotPools) classAt(j job.Job, placement job.Placement) (*job.Class, error) {
	if len(placement) == 0 {
		return j.Class, nil
	}
	pool := p.poolOf[placement[0].Node]
	if slices.ContainsFunc(placement, func(part job.Part) bool { return p.poolOf[part.Node] != pool }) {
		return nil, errors.New("its nodes have more than one GPU type")
	}
	class := j.ClassIn(pool)
	if class == nil {
		return nil, fmt.Errorf("it runs on %.60s, which its allowed_gpu_types or its size rule out",
			p.list[pool].GPUType)
	}
	return class, nil
}
