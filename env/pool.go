package env

import (
	"math/bits"

	"github.com/allot-sched/allot/job"
)

// pool tracks what is free on each node. Nodes with the same free resources
// share a level, so that finding a node costs the same on any size of cluster.
// Levels rise with free GPUs, then free CPUs.
type pool struct {
	free     []job.Resources
	total    job.Resources
	stride   int // levels for each count of GPUs
	levels   []level
	occupied bitset // the levels that have a node
}

type level struct {
	free  job.Resources
	count int
	nodes bitset
}

type bitset []uint64

func newBitset(n int) bitset { return make(bitset, n/64+1) }
func (b bitset) flip(i int)  { b[i>>6] ^= 1 << (i & 63) }

// next returns the least member from i on, or -1.
func (b bitset) next(i int) int {
	for w := i >> 6; w < len(b); w, i = w+1, 0 {
		if word := b[w] >> (i & 63) << (i & 63); word != 0 {
			return w<<6 + bits.TrailingZeros64(word)
		}
	}
	return -1
}

// previous returns the greatest member up to i, or -1.
func (b bitset) previous(i int) int {
	for w := i >> 6; w >= 0; w, i = w-1, 63 {
		if word := b[w] << (63 - i&63) >> (63 - i&63); word != 0 {
			return w<<6 + bits.Len64(word) - 1
		}
	}
	return -1
}

func largest(nodes []job.Resources) (most job.Resources) {
	for _, n := range nodes {
		most = job.Resources{CPUs: max(most.CPUs, n.CPUs), GPUs: max(most.GPUs, n.GPUs)}
	}
	return most
}

func newPool(nodes []job.Resources) pool {
	most := largest(nodes)
	p := pool{free: make([]job.Resources, len(nodes)), stride: most.CPUs + 1}
	p.levels = make([]level, p.levelOf(most)+1)
	p.occupied = newBitset(len(p.levels))
	for node, capacity := range nodes {
		p.total = p.total.Add(capacity)
		p.enter(node, capacity)
	}
	return p
}

func (p *pool) levelOf(r job.Resources) int { return r.GPUs*p.stride + r.CPUs }

func (p *pool) enter(node int, free job.Resources) {
	i := p.levelOf(free)
	l := &p.levels[i]
	if l.count++; l.count == 1 {
		if p.occupied.flip(i); l.nodes == nil {
			l.free, l.nodes = free, newBitset(len(p.free))
		}
	}
	l.nodes.flip(node)
	p.free[node] = free
}

// change adds to what is free on a node.
func (p *pool) change(node int, by job.Resources) {
	i := p.levelOf(p.free[node])
	l := &p.levels[i]
	if l.count--; l.count == 0 {
		p.occupied.flip(i)
	}
	l.nodes.flip(node)
	p.total = p.total.Add(by)
	p.enter(node, p.free[node].Add(by))
}

func (p *pool) take(m *job.Model, placement job.Placement) {
	for _, part := range placement {
		p.change(part.Node, m.Demand(part.Shape).Times(-1))
	}
}

func (p *pool) release(m *job.Model, placement job.Placement) {
	for _, part := range placement {
		p.change(part.Node, m.Demand(part.Shape))
	}
}

func fits(free []job.Resources, m *job.Model, placement job.Placement) bool {
	for _, part := range placement {
		if !free[part.Node].Holds(m.Demand(part.Shape)) {
			return false
		}
	}
	return true
}

// pack takes room for a shape on few nodes: the roomiest ones, until the rest
// fits on one, and then the fullest such node. It writes the placement over dst,
// and leaves it empty if the shape does not fit.
func (p *pool) pack(dst job.Placement, m *job.Model, left job.Shape) job.Placement {
	dst = dst[:0]
	if !p.total.Holds(m.Demand(left)) {
		return dst
	}
	for left != (job.Shape{}) {
		l, taken := p.fullest(m.Demand(left)), left
		if l == nil {
			if l = p.roomiest(m, left); l == nil {
				p.release(m, dst)
				return dst[:0]
			}
			taken = m.Fill(l.free, left)
		}
		node := l.nodes.next(0)
		p.change(node, m.Demand(taken).Times(-1))
		dst, left = dst.With(node, taken), left.Sub(taken)
	}
	return dst
}

func (p *pool) fullest(demand job.Resources) *level {
	for i := p.occupied.next(p.levelOf(demand)); i >= 0; i = p.occupied.next(i + 1) {
		if p.levels[i].free.Holds(demand) {
			return &p.levels[i]
		}
	}
	return nil
}

// roomiest returns the level that holds most of the tasks left, if any holds one.
func (p *pool) roomiest(m *job.Model, left job.Shape) (best *level) {
	most := 0
	for i := p.occupied.previous(len(p.levels) - 1); i >= 0; i = p.occupied.previous(i - 1) {
		l := &p.levels[i]
		if best != nil && best.free.CPUs >= l.free.CPUs {
			continue // best has no fewer GPUs either
		}
		if n := m.Fill(l.free, left).Tasks(); n > most {
			if best, most = l, n; l.free.CPUs == p.stride-1 {
				break
			}
		}
	}
	return best
}
