package heuristic

import (
	"math"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
)

// leastCost tries every way to choose an item for each job.
func leastCost(menus [][]item, free []int) float64 {
	if len(menus) == 0 {
		return 0
	}
	least := math.Inf(1)
	for _, it := range menus[0] {
		if it.gpus <= free[it.pool] {
			free[it.pool] -= it.gpus
			least = min(least, it.cost+leastCost(menus[1:], free))
			free[it.pool] += it.gpus
		}
	}
	return least
}

func TestKnapsackIsExact(t *testing.T) {
	k := knapsack{maxStates: exactStates}
	for number := range uint64(1500) {
		rng := seed.Rand(number)
		k.free = k.free[:0]
		for range 1 + rng.IntN(3) {
			k.free = append(k.free, rng.IntN(12))
		}
		k.menus = make([][]item, 1+rng.IntN(6))
		for j := range k.menus {
			k.menus[j] = []item{{cost: 1.1}}
			for range rng.IntN(6) {
				// Costs are rounded, as Sia's are, so that there are ties.
				gpus := 1 + rng.IntN(8)
				cost := math.Round(20*math.Pow(float64(gpus), -rng.Float64())) / 20
				k.menus[j] = append(k.menus[j], item{pool: rng.IntN(len(k.free)), gpus: gpus, cost: cost})
			}
		}
		want := leastCost(k.menus, k.free)
		got := 0.0
		taken := make([]int, len(k.free))
		for j, choice := range k.solve() {
			it := k.menus[j][choice]
			got += it.cost
			taken[it.pool] += it.gpus
			if taken[it.pool] > k.free[it.pool] {
				t.Fatalf("case %d: pool %d is over its capacity", number, it.pool)
			}
		}
		if math.Abs(got-want) > 1e-9 {
			t.Fatalf("case %d: the cost is %g, and the least is %g", number, got, want)
		}
	}
}
