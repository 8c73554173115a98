// Package tourney picks, again and again, the best of a fixed set of entrants
// whose scores change. It does the work of a heap in the schedulers' inner loops,
// where a heap's unpredictable branches cost several times as much.
package tourney

import (
	"math"
	"slices"
)

// An entry packs a score, cut to about nine digits, above its entrant's number.
const (
	numberBits = 24
	numberMask = 1<<numberBits - 1
)

// A Tree is a tournament. Scores must not be negative; of equal ones, the
// lowest entrant's wins.
type Tree struct {
	nodes []uint64 // node i is the best of 2i and 2i+1; 0 is no entrant
}

// Reset makes room for n entrants, none of which is in yet.
func (t *Tree) Reset(n int) {
	t.nodes = slices.Grow(t.nodes[:0], 2*n+2)[:2*n+2]
	clear(t.nodes)
}

func (t *Tree) set(entrant int, entry uint64) {
	nodes := t.nodes
	for i := len(nodes)/2 + entrant; i > 0; i >>= 1 {
		nodes[i] = entry
		entry = max(entry, nodes[i^1])
	}
}

// Highest enters an entrant, or changes its score, where high scores win.
func (t *Tree) Highest(entrant int, score float64) {
	t.set(entrant, math.Float64bits(score)<<1&^numberMask|uint64(numberMask-entrant))
}

// Lowest is like [Tree.Highest] where low scores win.
func (t *Tree) Lowest(entrant int, score float64) {
	t.set(entrant, ^(math.Float64bits(score)<<1)&^numberMask|uint64(numberMask-entrant))
}

// Remove takes an entrant out.
func (t *Tree) Remove(entrant int) { t.set(entrant, 0) }

// Winner returns the best entrant, or -1 if none is in.
func (t *Tree) Winner() int {
	if t.nodes[1] == 0 {
		return -1
	}
	return numberMask - int(t.nodes[1]&numberMask)
}
