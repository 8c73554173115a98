// Package tourney implements a tournament tree, which finds the best of a fixed set of
// numbered items while their scores change. The schedulers' inner loops use the tree in
// place of a heap, whose unpredictable branches cost several times as much.
package tourney

import (
	"math"
	"slices"
)

// A key is an integer that is larger for a better item. Its high 40 bits come from the
// item's score, which is thereby cut to about nine digits. Its low 24 bits are
// itemMask - item, so that the lower item wins a tie.
const (
	itemBits = 24
	itemMask = 1<<itemBits - 1

	// absent is the key of an item that is not in the tree.
	absent = 0

	root = 1
)

// A Tree is a tournament among items numbered from 0. Scores must not be negative, and
// of two items with equal scores the one with the lower number wins. Between calls of
// [Tree.Reset], a tree must be given scores by only one of [Tree.SetHighWins] and [Tree.SetLowWins].
type Tree struct {
	// The second half of nodes holds the key of each item. In the first half, node i
	// holds the larger of nodes 2i and 2i+1, so the root holds the largest key of all.
	nodes []uint64
}

// Reset empties the tree, and makes room for the items from 0 to n-1.
func (t *Tree) Reset(n int) {
	size := 2 * (n + 1) // The spare leaf gives even an empty tree a root.
	t.nodes = slices.Grow(t.nodes[:0], size)[:size]
	clear(t.nodes)
}

// set changes the key of an item, and updates the nodes on the path from the item to the root.
func (t *Tree) set(item int, key uint64) {
	nodes := t.nodes
	for i := len(nodes)/2 + item; i > 0; i >>= 1 {
		nodes[i] = key
		key = max(key, nodes[i^1]) // Node i^1 is the sibling of node i.
	}
}

// SetHighWins adds an item or changes its score, in a tree where the highest score wins.
func (t *Tree) SetHighWins(item int, score float64) {
	t.set(item, highKey(item, score))
}

func highKey(item int, score float64) uint64 {
	// Without the sign, the bits of numbers that are not negative have the same order as the numbers.
	rank := math.Float64bits(score) << 1
	return rank&^itemMask | uint64(itemMask-item)
}

// Enter is like [Tree.SetHighWins], but takes effect only with the next call of [Tree.Play].
// To enter all the items first is faster than to set them one by one.
func (t *Tree) Enter(item int, score float64) {
	t.nodes[len(t.nodes)/2+item] = highKey(item, score)
}

// Play finds the winner among the items that have been entered.
func (t *Tree) Play() {
	nodes := t.nodes
	for i := len(nodes)/2 - 1; i >= root; i-- {
		nodes[i] = max(nodes[2*i], nodes[2*i+1])
	}
}

// SetLowWins adds an item or changes its score, in a tree where the lowest score wins.
func (t *Tree) SetLowWins(item int, score float64) {
	// Inverting the bits reverses the order that SetHighWins uses.
	rank := ^(math.Float64bits(score) << 1)
	t.set(item, rank&^itemMask|uint64(itemMask-item))
}

// Remove takes an item out of the tree.
func (t *Tree) Remove(item int) {
	t.set(item, absent)
}

// Winner returns the best item, or -1 if the tree is empty.
func (t *Tree) Winner() int {
	key := t.nodes[root]
	if key == absent {
		return -1
	}
	return itemOf(key)
}

func itemOf(key uint64) int {
	return itemMask - int(key&itemMask)
}

// HighScore returns the winner's score, cut by [Cut], in a tree where the highest score wins.
func (t *Tree) HighScore() float64 {
	return math.Float64frombits(t.nodes[root] &^ itemMask >> 1)
}

// Cut returns a score without the digits that a tree ignores.
func Cut(score float64) float64 {
	return math.Float64frombits(math.Float64bits(score) &^ (itemMask >> 1))
}

// A Ranking puts items in the order in which they would win in a tree where the highest score wins.
type Ranking struct {
	keys []uint64
}

// Reset empties the ranking.
func (r *Ranking) Reset() {
	r.keys = r.keys[:0]
}

// Enter adds an item.
func (r *Ranking) Enter(item int, score float64) {
	r.keys = append(r.keys, highKey(item, score))
}

// AppendWinners appends all the items to dst, the best first.
func (r *Ranking) AppendWinners(dst []int) []int {
	slices.Sort(r.keys)
	for _, key := range slices.Backward(r.keys) {
		dst = append(dst, itemOf(key))
	}
	return dst
}
