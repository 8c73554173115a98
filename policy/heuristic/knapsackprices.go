package heuristic

import (
	"math"

	"github.com/allot-sched/allot/internal/scratch"
)

// findPrices searches by subgradient steps for the prices that give the highest lower bound on the total cost:
//
//	sum over jobs of the least (cost + price*GPUs) - sum over pools of price*(free GPUs)
//
// It returns that bound, and the cost of the best greedy solution on the way, which it leaves in the choices.
func (k *knapsack) findPrices() (lower, upper float64) {
	const steps, stepsPerGreedy = 25, 6
	pools := len(k.free)
	k.prices = scratch.Grow(k.prices, pools)
	k.trial = scratch.Grow(k.trial, pools)
	k.taken = scratch.Grow(k.taken, pools)
	clear(k.trial)
	lower, upper = math.Inf(-1), math.Inf(1)
	stepSize := 1.0
	for step := range steps {
		if step%stepsPerGreedy == 0 {
			upper = k.tryGreedy(upper)
		}
		bound := k.boundAtTrial()
		if bound > lower {
			lower = bound
			copy(k.prices, k.trial)
		} else {
			stepSize *= 0.7
		}
		squares := 0.0
		for pool, free := range k.free {
			if excess := float64(k.taken[pool] - free); excess > 0 || k.trial[pool] > 0 {
				squares += excess * excess
			}
		}
		if lower >= upper || squares == 0 {
			break
		}
		for pool, free := range k.free {
			k.trial[pool] = max(k.trial[pool]+stepSize*(upper-bound)*float64(k.taken[pool]-free)/squares, 0)
		}
	}
	copy(k.trial, k.prices)
	return lower, k.tryGreedy(upper)
}

// tryGreedy makes a greedy solution the choices if it costs less than upper, and returns the cost of the choices.
func (k *knapsack) tryGreedy(upper float64) float64 {
	cost := k.chooseGreedily()
	if cost < upper {
		copy(k.choices, k.greedy)
	}
	return min(cost, upper)
}

// boundAtTrial returns the lower bound at the trial prices, and sets the GPUs that the jobs would take at those prices.
func (k *knapsack) boundAtTrial() float64 {
	clear(k.taken)
	bound := 0.0
	for _, menu := range k.menus {
		i, least := cheapest(menu, k.trial, k.free)
		k.taken[menu[i].pool] += menu[i].gpus
		bound += least
	}
	for pool, free := range k.free {
		bound -= k.trial[pool] * float64(free)
	}
	return bound
}

// chooseGreedily returns the total cost of a solution that it finds in three passes. Each job in turn takes its
// smallest item that fits, then the best at the trial prices, and last the best out of what is left over.
func (k *knapsack) chooseGreedily() float64 {
	left := k.taken
	copy(left, k.free)
	k.greedy = scratch.Grow(k.greedy, len(k.menus))
	for j, menu := range k.menus {
		k.greedy[j] = smallest(menu, left)
		left[menu[k.greedy[j]].pool] -= menu[k.greedy[j]].gpus
	}
	for _, prices := range [][]float64{k.trial, nil} {
		for j, menu := range k.menus {
			left[menu[k.greedy[j]].pool] += menu[k.greedy[j]].gpus
			k.greedy[j], _ = cheapest(menu, prices, left)
			left[menu[k.greedy[j]].pool] -= menu[k.greedy[j]].gpus
		}
	}
	total := 0.0
	for j, menu := range k.menus {
		total += menu[k.greedy[j]].cost
	}
	return total
}

// smallest returns the index of the cheapest of the smallest items that fit and are better than nothing, or else 0.
func smallest(menu []item, free []int) (best int) {
	for i := 1; i < len(menu); i++ {
		it := &menu[i]
		if it.gpus > free[it.pool] || it.cost >= menu[0].cost {
			continue
		}
		if best == 0 || it.gpus < menu[best].gpus || it.gpus == menu[best].gpus && it.cost < menu[best].cost {
			best = i
		}
	}
	return best
}

// cheapest returns the index of the first item that fits and has the least priced cost, and that cost.
// Nil prices are 0.
func cheapest(menu []item, prices []float64, free []int) (best int, least float64) {
	least = menu[0].cost
	for i := 1; i < len(menu); i++ {
		it := &menu[i]
		cost := it.cost
		if prices != nil {
			cost += prices[it.pool] * float64(it.gpus)
		}
		if cost < least && it.gpus <= free[it.pool] {
			best = i
			least = cost
		}
	}
	return best, least
}
