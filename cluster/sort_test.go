package cluster

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
)

func TestSortedByEqualsAPlainSort(t *testing.T) {
	special := []float64{math.Inf(-1), -math.MaxFloat64, math.Copysign(0, -1), 0, 1, math.Inf(1)}
	kinds := map[string]func(rng *rand.Rand, old float64) float64{
		"heavy tail": func(rng *rand.Rand, _ float64) float64 { return math.Exp(3 * rng.NormFloat64()) },
		"both signs": func(rng *rand.Rand, _ float64) float64 { return rng.NormFloat64() },
		"drifting":   func(rng *rand.Rand, old float64) float64 { return old + rng.Float64()/100 },
		"few values": func(rng *rand.Rand, _ float64) float64 { return special[rng.IntN(len(special))] },
		"all equal":  func(*rand.Rand, float64) float64 { return 7 },
	}
	for name, nextKey := range kinds {
		for _, count := range []int{0, 1, 30, 2000} {
			rng := seed.Rand(uint64(count))
			var o Observation
			keys := make([]float64, count)
			for _, i := range rng.Perm(count) {
				o.sorted = append(o.sorted, &Job{Index: i})
				keys[i] = rng.Float64()
			}
			for range 4 {
				for i := range keys {
					keys[i] = nextKey(rng, keys[i])
				}
				want := slices.SortedFunc(slices.Values(o.sorted), func(a, b *Job) int {
					return cmp.Or(cmp.Compare(keys[a.Index], keys[b.Index]), a.Index-b.Index)
				})
				if got := o.SortedBy(func(j *Job) float64 { return keys[j.Index] }); !slices.Equal(got, want) {
					t.Fatalf("%d jobs with keys of the kind %q are in the wrong order", count, name)
				}
			}
		}
	}
}
