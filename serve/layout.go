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

// noteClosed notes which nodes take no new pods. Those include a node that offers fewer GPUs than its
// pods hold, as one does while its device plugin restarts. The layout must describe the view's nodes.
func (l *layout) noteClosed(view *View) {
	held := make(map[string]int, len(view.Nodes))
	count := func(pods []Pod) {
		for _, pod := range pods {
			held[pod.Node] += pod.Needs.GPUs
		}
	}
	count(view.Others)
	for _, j := range view.Jobs {
		count(j.Pods)
	}
	l.closed = make([]bool, len(l.nodes))
	for _, node := range view.Nodes {
		if i, ok := l.index[node.Name]; ok {
			l.closed[i] = node.Closed || held[node.Name] > node.GPUs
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
