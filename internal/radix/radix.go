// Package radix sorts many small elements by keys that are whole numbers. It compares
// nothing, and is several times as fast as the package slices on a million elements.
package radix

import "math/bits"

const (
	digitBits = 11
	digits    = 1 << digitBits
)

// Sort sorts words by their bits from the given one up. Words in which those bits are
// equal keep their order. Sort may return the words in another slice.
func Sort(words []uint64, lowestBit int) []uint64 {
	var varying uint64
	for _, word := range words {
		varying |= word ^ words[0]
	}
	spare := make([]uint64, len(words))
	for shift := max(lowestBit, bits.TrailingZeros64(varying)); shift < bits.Len64(varying); shift += digitBits {
		sortByDigit(spare, words, uint(shift))
		words, spare = spare, words
	}
	return words
}

// sortByDigit copies src to dst in order of the digit that starts at a bit.
func sortByDigit(dst, src []uint64, shift uint) {
	// next[digit] becomes the position of the next word with that digit.
	var next [digits + 1]int
	for _, word := range src {
		next[word>>shift%digits+1]++
	}
	for digit := range digits {
		next[digit+1] += next[digit]
	}
	for _, word := range src {
		digit := word >> shift % digits
		dst[next[digit]] = word
		next[digit]++
	}
}
