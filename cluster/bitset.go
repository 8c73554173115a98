package cluster

import "math/bits"

// A bitset is a set of small numbers. Number i is bit i%64 of word i/64.
type bitset []uint64

// newBitset returns an empty set with room for the numbers up to n.
func newBitset(n int) bitset {
	return make(bitset, n/64+1)
}

// set adds i to the set or removes it. It compiles to no branch.
func (b bitset) set(i int, member bool) {
	var bit uint64
	if member {
		bit = 1
	}
	b[i>>6] = b[i>>6]&^(1<<(i&63)) | bit<<(i&63)
}

// next returns the least member from i on, or -1 if there is none.
func (b bitset) next(i int) int {
	mask := ^uint64(0) << (i & 63)
	for w := i >> 6; w < len(b); w++ {
		if word := b[w] & mask; word != 0 {
			return w<<6 + bits.TrailingZeros64(word)
		}
		mask = ^uint64(0)
	}
	return -1
}

// previous returns the greatest member up to i, or -1 if there is none.
func (b bitset) previous(i int) int {
	mask := ^uint64(0) >> (63 - i&63)
	for w := i >> 6; w >= 0; w-- {
		if word := b[w] & mask; word != 0 {
			return w<<6 + bits.Len64(word) - 1
		}
		mask = ^uint64(0)
	}
	return -1
}
