package serve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
)

// A layout is the nodes and pools for which a state was built.
type layout struct {
	seen  []cluster.Node // These are the nodes as the view had them.
	nodes []cluster.Node // These are the nodes that the state has.
	index map[string]int // This gives a node's place in nodes.
	pools *cluster.NodePools
	sizer *job.Sizer

	closed []bool // This tells of each of nodes whether it takes no new pods in the last view.
}

// newLayout puts nodes in pools. If some GPUs state their type, the nodes whose GPUs state none are left out.
func newLayout(nodes []Node, p *Policy) (*layout, error) {
	l := &layout{index: make(map[string]int, len(nodes))}
	hasTypes := slices.ContainsFunc(nodes, func(n Node) bool { return n.GPUs > 0 && n.GPUType != "" })
	for _, node := range nodes {
		l.seen = append(l.seen, node.Node)
		if node.GPUs == 0 {
			node.GPUType = "" // The node joins the first pool, where it can hold parameter servers.
		} else if hasTypes && node.GPUType == "" {
			continue
		}
		l.index[node.Name] = len(l.nodes)
		l.nodes = append(l.nodes, node.Node)
	}
	if !slices.ContainsFunc(l.nodes, func(n cluster.Node) bool { return n.GPUs > 0 }) {
		return nil, errors.New("no node has GPUs")
	}
	var err error
	l.pools, err = cluster.GroupNodes(l.nodes)
	if err != nil {
		return nil, fmt.Errorf("the cluster's nodes cannot be used: %w", err)
	}
	sizer := p.Sizer.ForRealJobs()
	sizer.Pools = l.pools.List()
	for _, pool := range sizer.Pools {
		// A type whose speed nobody has stated starts as the equal of the others, until reports tell more.
		if pool.GPUType != "" && sizer.GPUSpeed(pool.GPUType) == 0 {
			sizer.GPUSpeeds = append(slices.Clip(sizer.GPUSpeeds), job.GPUSpeed{GPUType: pool.GPUType, Factor: 1})
		}
	}
	l.sizer = &sizer
	return l, nil
}

// describes reports whether the layout was made for just these nodes.
func (l *layout) describes(nodes []Node) bool {
	return slices.EqualFunc(l.seen, nodes, func(a cluster.Node, b Node) bool { return a == b.Node })
}

// noteClosed notes which nodes take no new pods. The layout must describe the nodes.
func (l *layout) noteClosed(nodes []Node) {
	l.closed = make([]bool, len(l.nodes))
	for _, node := range nodes {
		if i, ok := l.index[node.Name]; ok {
			l.closed[i] = node.Closed
		}
	}
}

// isUniform reports whether all the cluster's GPUs are in one pool.
func (l *layout) isUniform() bool {
	return len(l.pools.List()) == 1 && len(l.nodes) == len(l.seen)
}

// typeOf returns the type of a pool's GPUs, which may be empty.
func (l *layout) typeOf(pool int) string {
	return l.pools.List()[pool].GPUType
}

// poolOf returns the pool that has a type of GPU, or -1 if there is none.
func (l *layout) poolOf(gpuType string) int {
	return slices.IndexFunc(l.pools.List(), func(p job.Pool) bool { return job.SameGPUType(p.GPUType, gpuType) })
}

// A site sums up where the pods of a job are. It leaves out the pods that are leaving.
type site struct {
	placement job.Placement // As in the state, a pod of several GPUs counts as one worker.
	shape     job.Shape     // This counts the tasks that are on nodes, with each GPU as a worker.
	pool      int           // This is the pool of the workers, or -1 if none is on a node.
	running   bool          // This tells that every pod is running.
	stray     bool          // This tells that the workers are in several pools, or outside them all.
	open      bool          // This tells that some worker is on a node that takes new pods.
}

// locate fills in the site from a job's pods.
func (at *site) locate(j *trackedJob, l *layout) {
	*at = site{placement: at.placement[:0], pool: -1, running: true}
	for _, pod := range j.Pods {
		if pod.Leaving {
			continue
		}
		at.running = at.running && pod.Running
		if pod.Node == "" {
			continue
		}
		node, known := l.index[pod.Node]
		if !known {
			at.stray = true
			continue
		}
		at.shape = at.shape.Add(pod.Tasks)
		at.placement = at.placement.With(node, job.Shape{Workers: min(pod.Tasks.Workers, 1), PS: pod.Tasks.PS})
		if pod.Tasks.Workers > 0 {
			at.stray = at.stray || at.pool >= 0 && at.pool != l.pools.Of(node)
			at.pool = l.pools.Of(node)
			at.open = at.open || !l.closed[node]
		}
	}
}
