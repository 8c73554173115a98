package cluster

import (
	"github.com/allot-sched/allot/internal/bitset"
	"github.com/allot-sched/allot/job"
)

// A packer chooses nodes for tasks within one pool. It keeps the nodes that have the same
// free resources in one bucket, so that finding a node costs the same on any size of
// cluster. The buckets are in order of free GPUs, and then of free CPUs.
type packer struct {
	free     []job.Resources // This is indexed by node, and shared with the other pools' packers.
	total    job.Resources   // This is what is free in the pool.
	maxCPUs  int             // No node has more CPUs than this.
	buckets  []bucket
	occupied bitset.Set // These buckets have a node.
}

// A bucket is the nodes on which the same resources are free.
type bucket struct {
	free  job.Resources
	count int
	nodes bitset.Set
}

// newPacker returns a packer that has no nodes yet, for nodes up to a size.
func newPacker(free []job.Resources, largest job.Resources) packer {
	p := packer{free: free, maxCPUs: largest.CPUs}
	p.buckets = make([]bucket, p.bucketOf(largest)+1)
	p.occupied = bitset.New(len(p.buckets))
	return p
}

func (p *packer) bucketOf(free job.Resources) int {
	return free.GPUs*(p.maxCPUs+1) + free.CPUs
}

// add puts a node, on which some resources are free, in its bucket.
func (p *packer) add(node int, free job.Resources) {
	i := p.bucketOf(free)
	b := &p.buckets[i]
	if b.nodes == nil {
		b.free = free
		b.nodes = bitset.New(len(p.free))
	}
	b.count++
	p.occupied.Put(i, true)
	b.nodes.Put(node, true)
	p.free[node] = free
	p.total = p.total.Add(free)
}

// change adds an amount, which may be negative, to what is free on a node.
func (p *packer) change(node int, by job.Resources) {
	free := p.free[node]
	i := p.bucketOf(free)
	b := &p.buckets[i]
	b.count--
	p.occupied.Put(i, b.count > 0)
	b.nodes.Put(node, false)
	p.total = p.total.Sub(free)
	p.add(node, free.Add(by))
}

func (p *packer) take(m *job.Model, placement job.Placement) {
	for _, part := range placement {
		p.change(part.Node, m.Demand(part.Shape).Times(-1))
	}
}

func (p *packer) release(m *job.Model, placement job.Placement) {
	for _, part := range placement {
		p.change(part.Node, m.Demand(part.Shape))
	}
}

// pack takes room for a shape on few nodes. If the tasks fit on one node, they go to the
// fullest such node, which keeps the emptier nodes for larger jobs. Otherwise pack fills
// the node that holds the most tasks, and tries again with the tasks that are left.
// The placement is written over dst, and is empty if the shape does not fit.
func (p *packer) pack(dst job.Placement, m *job.Model, shape job.Shape) job.Placement {
	dst = dst[:0]
	if !p.total.Holds(m.Demand(shape)) {
		return dst
	}
	return p.packMore(dst, m, shape)
}

// packWorkersFirst is like pack, but no PS takes the CPUs that a worker needs beside its GPU.
func (p *packer) packWorkersFirst(dst job.Placement, m *job.Model, shape job.Shape) job.Placement {
	dst = p.pack(dst, m, job.Shape{Workers: shape.Workers})
	if len(dst) == 0 {
		return dst
	}
	return p.packMore(dst, m, job.Shape{PS: shape.PS})
}

// packMore adds tasks to a placement. If they do not fit, it frees the whole placement and returns it empty.
func (p *packer) packMore(dst job.Placement, m *job.Model, tasks job.Shape) job.Placement {
	for left := tasks; left != (job.Shape{}); {
		taken := left
		b := p.fullest(m.Demand(left))
		if b == nil {
			b, taken = p.roomiest(m, left)
			if b == nil {
				p.release(m, dst)
				return dst[:0]
			}
		}
		node := b.nodes.Next(0)
		p.change(node, m.Demand(taken).Times(-1))
		dst = dst.With(node, taken)
		left = left.Sub(taken)
	}
	return dst
}

// fullest returns the first bucket whose nodes hold a demand, or nil if there is none.
func (p *packer) fullest(demand job.Resources) *bucket {
	for i := p.occupied.Next(p.bucketOf(demand)); i >= 0; i = p.occupied.Next(i + 1) {
		if p.buckets[i].free.Holds(demand) {
			return &p.buckets[i]
		}
	}
	return nil
}

// roomiest returns the bucket whose nodes hold the most of some tasks, and the tasks that
// such a node holds. The bucket is nil if no node holds any.
func (p *packer) roomiest(m *job.Model, tasks job.Shape) (best *bucket, held job.Shape) {
	for i := p.occupied.Previous(len(p.buckets) - 1); i >= 0; i = p.occupied.Previous(i - 1) {
		// The buckets come by falling GPUs, so only one with more CPUs can beat the best so far.
		b := &p.buckets[i]
		if best != nil && best.free.CPUs >= b.free.CPUs {
			continue
		}
		fitting := m.Fill(b.free, tasks)
		if fitting.Tasks() <= held.Tasks() {
			continue
		}
		best = b
		held = fitting
		if b.free.CPUs == p.maxCPUs {
			break
		}
	}
	return best, held
}
