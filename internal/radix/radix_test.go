package radix

import (
	"cmp"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
)

func TestSortIsAStableSortOfTheHighBits(t *testing.T) {
	rng := seed.Rand(1)
	for range 300 {
		// The mask leaves only some stretch of the bits to vary.
		mask := rng.Uint64() >> rng.IntN(64) << rng.IntN(64)
		constant := rng.Uint64() &^ mask
		words := make([]uint64, rng.IntN(100))
		for i := range words {
			words[i] = constant | rng.Uint64()&mask
		}
		lowestBit := rng.IntN(64)
		want := slices.Clone(words)
		slices.SortStableFunc(want, func(a, b uint64) int { return cmp.Compare(a>>lowestBit, b>>lowestBit) })
		if got := Sort(words, lowestBit); !slices.Equal(got, want) {
			t.Fatalf("from bit %d: got %x, want %x", lowestBit, got, want)
		}
	}
}
