package cluster

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
)

// A Node is a machine and its capacity.
type Node struct {
	Name string `json:"name"` // A node that has no name goes by its number.
	job.Resources

	// GPUType puts the node in a pool. Pools are numbered in the order in which their types first appear.
	GPUType string `json:"gpu_type"`
}

// A Pool is the nodes of one GPU type. A job runs within one pool.
type Pool struct {
	GPUType  string
	Capacity job.Resources
}

// Type returns the pool's type of GPU.
func (p Pool) Type() string {
	return p.GPUType
}

// These are the limits on a cluster.
const (
	MaxNodes       = 100_000
	MaxGPUsPerNode = 128
	MaxCPUsPerNode = 1024
)

// CheckSize reports a count of nodes, or a size of node, that is out of range.
func CheckSize(c job.Cluster) error {
	return errors.Join(
		fault.OutOfRange("nodes", c.Nodes, 1, MaxNodes),
		fault.OutOfRange("gpus-per-node", c.Node.GPUs, 1, MaxGPUsPerNode),
		fault.OutOfRange("cpus-per-node", c.Node.CPUs, 1, MaxCPUsPerNode),
	)
}

// NodeDown notes that a node has failed. The jobs that had tasks on the node lose all that
// they held, pinned ones too. The moves are valid until the next event of a node or the next plan.
func (s *State) NodeDown(node int) []Move {
	s.nodes.down[node] = true
	return s.resize(node)
}

// NodeUp notes that a node is back.
func (s *State) NodeUp(node int) {
	s.nodes.down[node] = false
	s.resize(node)
}

// Reserve sets how much of a node is held by work that is not the scheduler's. If the jobs
// on the node no longer fit, the latest ones are stopped, as by [State.NodeDown].
func (s *State) Reserve(node int, held job.Resources) []Move {
	s.nodes.reserved[node] = atMost(atLeastZero(held), s.nodes.list[node].Resources)
	return s.resize(node)
}

// resize brings a node's capacity up to date, after stopping the jobs for which it is too small.
func (s *State) resize(node int) []Move {
	s.tidy()
	s.observed = false
	s.moves = s.moves[:0]
	for _, e := range s.jobs {
		e.charge(s.uncharged)
	}
	s.uncharged = 0

	t := &s.nodes
	capacity := t.list[node].Sub(t.reserved[node])
	if t.down[node] {
		capacity = job.Resources{}
	}
	change := capacity.Sub(t.capacity[node])
	for _, e := range slices.Backward(s.jobs) {
		if t.free[node].Add(change).Holds(job.Resources{}) {
			break
		}
		if slices.ContainsFunc(e.Placement, func(part job.Part) bool { return part.Node == node }) {
			t.release(e.class, e.Placement)
			e.next = e.next[:0]
			s.move(e)
		}
	}
	t.setCapacity(node, capacity)
	return s.moves
}

// setCapacity changes what a node has for jobs. The jobs on the node must fit in that.
func (t *nodeTable) setCapacity(node int, capacity job.Resources) {
	t.packers[t.poolOf[node]].change(node, capacity.Sub(t.capacity[node]))
	t.capacity[node] = capacity
	t.sizes = nil
	t.withheld = true
}

// A nodeTable tracks the capacity of each node, and what is free on it.
type nodeTable struct {
	list     []Node
	poolOf   []int
	down     []bool
	reserved []job.Resources
	capacity []job.Resources // This is what each node has for jobs, after failures and reservations.
	free     []job.Resources // This is what no job holds. The packers keep it up to date.
	packers  []packer        // There is one for each pool.
	sizes    []nodeSizes     // This sums up capacity for each pool. It is nil until it is needed.

	// These are the capacities offered to the policy. They leave out what jobs that
	// are not in the observation hold.
	offered      []job.Resources
	offeredPools []Pool
	offeredTotal job.Resources
	withheld     bool // This tells that offered may differ from capacity.

	// These are the policy's copies. A cluster can have many nodes, so the nodes are copied only after a change.
	shown      []job.Resources
	shownPools []Pool
	shownStale bool
}

func newNodeTable(nodes []Node) nodeTable {
	t := nodeTable{
		list:     nodes,
		poolOf:   make([]int, len(nodes)),
		down:     make([]bool, len(nodes)),
		reserved: make([]job.Resources, len(nodes)),
		capacity: make([]job.Resources, len(nodes)),
		free:     make([]job.Resources, len(nodes)),
		withheld: true,
	}
	for i, node := range nodes {
		pool := slices.IndexFunc(t.offeredPools, func(p Pool) bool { return p.GPUType == node.GPUType })
		if pool < 0 {
			pool = len(t.offeredPools)
			t.offeredPools = append(t.offeredPools, Pool{GPUType: node.GPUType})
		}
		t.poolOf[i] = pool
		t.capacity[i] = node.Resources
	}
	largestNode := largest(nodes)
	for range t.offeredPools {
		t.packers = append(t.packers, newPacker(t.free, largestNode))
	}
	for i, node := range nodes {
		t.packers[t.poolOf[i]].add(i, node.Resources)
	}
	return t
}

// name returns the name that a node has in snapshots and decisions.
func (t *nodeTable) name(node int) string {
	return nodeName(t.list, node)
}

func nodeName(nodes []Node, node int) string {
	return cmp.Or(nodes[node].Name, strconv.Itoa(node))
}

// take marks a placement's resources as held.
func (t *nodeTable) take(class *job.Class, placement job.Placement) {
	t.packers[class.Pool].take(class.Model, placement)
}

// release marks a placement's resources as free.
func (t *nodeTable) release(class *job.Class, placement job.Placement) {
	t.packers[class.Pool].release(class.Model, placement)
}

// offerAll offers the whole capacity of every node to the policy.
func (t *nodeTable) offerAll() {
	if !t.withheld {
		return
	}
	t.offered = append(t.offered[:0], t.capacity...)
	t.offeredTotal = job.Resources{}
	for i := range t.offeredPools {
		t.offeredPools[i].Capacity = job.Resources{}
	}
	for node, capacity := range t.capacity {
		pool := &t.offeredPools[t.poolOf[node]]
		pool.Capacity = pool.Capacity.Add(capacity)
		t.offeredTotal = t.offeredTotal.Add(capacity)
	}
	t.withheld = false
	t.shownStale = true
}

// withhold takes a placement's resources out of what is offered to the policy.
func (t *nodeTable) withhold(class *job.Class, placement job.Placement) {
	pool := &t.offeredPools[class.Pool]
	for _, part := range placement {
		demand := class.Model.Demand(part.Shape)
		t.offered[part.Node] = t.offered[part.Node].Sub(demand)
		t.offeredTotal = t.offeredTotal.Sub(demand)
		pool.Capacity = pool.Capacity.Sub(demand)
		t.withheld = true
		t.shownStale = true
	}
}

// show returns the policy's copies of the capacities that are offered.
func (t *nodeTable) show() ([]job.Resources, []Pool) {
	if t.shownStale {
		t.shown = append(t.shown[:0], t.offered...)
		t.shownStale = false
	}
	t.shownPools = copyInto(t.shownPools, t.offeredPools)
	return t.shown, t.shownPools
}

// largest returns the most CPUs and the most GPUs that any node has.
func largest(nodes []Node) job.Resources {
	var most job.Resources
	for _, node := range nodes {
		most.CPUs = max(most.CPUs, node.CPUs)
		most.GPUs = max(most.GPUs, node.GPUs)
	}
	return most
}

func atMost(r, limit job.Resources) job.Resources {
	return job.Resources{CPUs: min(r.CPUs, limit.CPUs), GPUs: min(r.GPUs, limit.GPUs)}
}

func atLeastZero(r job.Resources) job.Resources {
	return job.Resources{CPUs: max(r.CPUs, 0), GPUs: max(r.GPUs, 0)}
}

// fits reports whether a placement fits in what is free on each node.
func fits(free []job.Resources, m *job.Model, placement job.Placement) bool {
	for _, part := range placement {
		if !free[part.Node].Holds(m.Demand(part.Shape)) {
			return false
		}
	}
	return true
}

// takeIfFits takes a placement out of what is free on each node, and reports whether it fitted.
func takeIfFits(free []job.Resources, m *job.Model, placement job.Placement) bool {
	if !fits(free, m, placement) {
		return false
	}
	for _, part := range placement {
		free[part.Node] = free[part.Node].Sub(m.Demand(part.Shape))
	}
	return true
}
