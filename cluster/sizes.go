package cluster

import "github.com/allot-sched/allot/job"

// nodeSizes counts the nodes of a pool by their capacities. The zero value has no nodes.
type nodeSizes map[job.Resources]int

func (n *nodeSizes) add(capacity job.Resources) {
	if *n == nil {
		*n = nodeSizes{}
	}
	(*n)[capacity]++
}

// hold reports whether a shape would fit on the nodes if they were empty. The sum of their
// capacities does not tell that, since a worker needs all of its GPUs and CPUs on one node.
func (n nodeSizes) hold(m *job.Model, s job.Shape) bool {
	var workers, cpus int
	for capacity, count := range n {
		workers += count * m.Fill(capacity, job.Shape{Workers: s.Workers}).Workers
		cpus += count * (capacity.CPUs - capacity.CPUs%max(m.PS.CPUs, 1)) // No PS can use the remainder.
		if workers >= s.Workers && cpus >= m.Demand(s).CPUs {
			return true
		}
	}
	return false
}

// sizesIn returns the capacities that a pool's nodes have now.
func (t *nodeTable) sizesIn(pool int) nodeSizes {
	if t.sizes == nil {
		t.sizes = make([]nodeSizes, len(t.packers))
		for node, capacity := range t.capacity {
			t.sizes[t.poolOf[node]].add(capacity)
		}
	}
	return t.sizes[pool]
}

// couldHold reports whether a class's smallest shape would fit in its pool if no job were running.
func (t *nodeTable) couldHold(class *job.Class) bool {
	return t.sizesIn(class.Pool).hold(class.Model, class.Frontier[0].Shape)
}

// isHardToPlace reports whether a class's jobs have pods of several GPUs, only one shape, or unequal nodes.
// Any other job whose grant does not fit the nodes gets a shape that is nearly as large.
func (t *nodeTable) isHardToPlace(class *job.Class) bool {
	return class.Model.WorkersPerPod() > 1 || len(class.Frontier) == 1 || len(t.sizesIn(class.Pool)) > 1
}

// pack takes room for a shape in a class's pool, as [packer.pack] does. A PS is fastest beside
// workers, but a shape may fit only if its PS go to the nodes that have CPUs to spare.
func (t *nodeTable) pack(dst job.Placement, class *job.Class, shape job.Shape) job.Placement {
	p := &t.packers[class.Pool]
	dst = p.pack(dst, class.Model, shape)
	if len(dst) == 0 && shape.PS > 0 && p.total.Holds(class.Model.Demand(shape)) && t.isHardToPlace(class) {
		return p.packWorkersFirst(dst, class.Model, shape)
	}
	return dst
}
