package heuristic

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
)

// An item is one way to run a job, with the GPUs that it takes of a pool and the cost that it adds.
type item struct {
	pool, gpus int
	shape      job.Shape
	cost       float64
}

// itemOf returns the item of a point. A point that needs more than its GPUs' share of CPUs counts as more GPUs.
func itemOf(pool int, p *job.Point, cost float64) item {
	return item{pool: pool, gpus: int(math.Ceil(p.Cost)), shape: p.Shape, cost: cost}
}

// A knapsack chooses one item for each job, so that the items fit in the pools and their total cost is least.
//
// It is a dynamic programme over the GPUs that the jobs so far have taken of each pool. Prices on the pools
// give a lower bound on the cost of the jobs still to come, and a state is dropped if by that bound it cannot
// beat a greedy solution. The result is exact unless more than maxStates states survive one job.
type knapsack struct {
	// menus has each job's items, of which the first must take nothing. The caller fills it.
	menus [][]item

	// maxStates is the most states that are kept after each job. Those with the least priced cost stay.
	maxStates int

	free    []int
	strides []int // A state's key is the sum of each pool's taken GPUs times its stride.
	prices  []float64
	rest    []float64 // This has the least priced cost of the jobs from each index on.
	choices []int

	states []knapsackState
	slots  []int32 // A hash of a key leads to the latest state that had such a key.

	taken  []int     // These fields are scratch memory.
	trial  []float64 // These are the prices that are being tried.
	greedy []int
	listed []int
}

// A knapsackState is the cheapest way that has been found for some jobs to take so many GPUs of each pool.
type knapsackState struct {
	key          int
	cost, priced float64 // The priced cost includes the price of the GPUs taken.
	parent, item int32
}

const (
	// With exactStates the search is exact on Sia's cluster, which has 25*17*25 states, and on any smaller one.
	exactStates = 1 << 14

	// With quickStates it is exact on one pool of a few hundred GPUs, and close to that on several pools.
	quickStates = 1 << 9

	slotCount = 1 << 15
)

// reset makes an empty menu for each job, and notes the GPUs that a plan has free.
func (k *knapsack) reset(obs *env.Observation, plan *env.Plan) {
	k.menus = scratch.Grow(k.menus, len(obs.Jobs))
	for i := range k.menus {
		k.menus[i] = k.menus[i][:0]
	}
	k.free = k.free[:0]
	for pool := range obs.Pools {
		k.free = append(k.free, plan.FreeIn(pool).GPUs)
	}
}

// grant solves the problem and grants the chosen items. The largest come first, so that they get whole nodes.
func (k *knapsack) grant(obs *env.Observation, plan *env.Plan) {
	choices := k.solve()
	chosen := func(j *env.Job) *item { return &k.menus[j.Index][choices[j.Index]] }
	var refused []*env.Job
	for _, j := range obs.SortedBy(func(j *env.Job) float64 { return -float64(chosen(j).gpus) }) {
		if it := chosen(j); it.gpus > 0 && !it.grantTo(j, plan) {
			refused = append(refused, j)
		}
	}
	// The knapsack counts only GPUs, and a pool may have fewer CPUs than those stand for.
	for _, j := range refused {
		menu := k.menus[j.Index]
		best := menu[0].cost
		for _, it := range menu[1:] {
			if it.cost < best && it.grantTo(j, plan) {
				best = it.cost
			}
		}
	}
}

// grantTo gives a job an item in place of any earlier one, and reports whether the item fits.
func (it *item) grantTo(j *env.Job, plan *env.Plan) bool {
	return plan.GrantConfiguration(j, job.Configuration{Shape: it.shape, Pool: it.pool})
}

// solve returns the index of each job's item. The slice is valid until the next call.
func (k *knapsack) solve() []int {
	k.choices = scratch.Grow(k.choices, len(k.menus))
	lower, upper := k.findPrices()
	if upper <= lower || !k.setStrides() {
		return k.choices
	}
	// The optimum is mostly close to the lower bound, and a search with a low limit is quick.
	for _, share := range []float64{1.0 / 16, 1.0 / 4, 1} {
		if k.search(lower, lower+share*(upper-lower)) {
			break
		}
	}
	return k.choices
}

// setStrides reports whether the states are few enough to have keys.
func (k *knapsack) setStrides() bool {
	k.strides = k.strides[:0]
	stride := 1
	for _, free := range k.free {
		if stride > math.MaxInt/(free+1) {
			return false
		}
		k.strides = append(k.strides, stride)
		stride *= free + 1
	}
	return true
}

// search replaces the choices by the best ones, if those cost less than upper, and reports whether they do.
func (k *knapsack) search(lower, upper float64) bool {
	limit := upper // No state's priced cost, with that of the jobs to come, may reach this limit.
	for pool, price := range k.prices {
		limit += price * float64(k.free[pool])
	}
	k.rest = scratch.Grow(k.rest, len(k.menus)+1)
	k.rest[len(k.menus)] = 0
	for i, menu := range slices.Backward(k.menus) {
		_, least := cheapest(menu, k.prices, k.free)
		k.rest[i] = k.rest[i+1] + least
	}
	k.slots = scratch.Grow(k.slots, slotCount)
	k.states = append(k.states[:0], knapsackState{})
	first := 0
	for i, menu := range k.menus {
		end := len(k.states)
		k.shortlist(menu, k.rest[i]-k.rest[i+1]+upper-lower)
		k.extend(first, menu, limit-k.rest[i+1])
		first = end
		if len(k.states)-first > k.maxStates {
			k.thin(first)
		}
	}
	best := -1
	for i := first; i < len(k.states); i++ {
		if k.states[i].cost < upper {
			best = i
			upper = k.states[i].cost
		}
	}
	if best < 0 {
		return false
	}
	for i := range slices.Backward(k.menus) {
		k.choices[i] = int(k.states[best].item)
		best = int(k.states[best].parent)
	}
	return true
}

// thin keeps maxStates of the states from first on. It finds those with the least priced
// cost by a histogram, which is many times as fast as sorting, and nearly as precise.
func (k *knapsack) thin(first int) {
	const bins = 1024
	latest := k.states[first:]
	least, most := math.Inf(1), math.Inf(-1)
	for i := range latest {
		least = min(least, latest[i].priced)
		most = max(most, latest[i].priced)
	}
	scale := (bins - 1) / max(most-least, 1e-12)
	var counts [bins]int
	for i := range latest {
		counts[int((latest[i].priced-least)*scale)]++
	}
	room := k.maxStates
	for bin := range counts {
		counts[bin] = min(counts[bin], room)
		room -= counts[bin]
	}
	k.states = k.states[:first]
	for _, state := range latest {
		if count := &counts[int((state.priced-least)*scale)]; *count > 0 {
			*count--
			k.states = append(k.states, state)
		}
	}
}

// shortlist lists the items of a menu whose priced cost is below a limit. No other item can be in a better solution.
func (k *knapsack) shortlist(menu []item, limit float64) {
	k.listed = k.listed[:0]
	for i := range menu {
		if it := &menu[i]; it.cost+k.prices[it.pool]*float64(it.gpus) <= limit {
			k.listed = append(k.listed, i)
		}
	}
}

// extend appends the states that follow from those from first on by one more job, if their priced cost is below limit.
func (k *knapsack) extend(first int, menu []item, limit float64) {
	end := len(k.states)
	for parent := first; parent < end; parent++ {
		from := k.states[parent]
		for pool, free := range k.free {
			k.taken[pool] = from.key / k.strides[pool] % (free + 1)
		}
		for _, i := range k.listed {
			it := &menu[i]
			priced := from.priced + it.cost + k.prices[it.pool]*float64(it.gpus)
			if priced >= limit || k.taken[it.pool]+it.gpus > k.free[it.pool] {
				continue
			}
			key := from.key + it.gpus*k.strides[it.pool]
			cost := from.cost + it.cost
			next := knapsackState{key: key, cost: cost, priced: priced, parent: int32(parent), item: int32(i)}
			slot := &k.slots[key%slotCount]
			if at := int(*slot); at < end || at >= len(k.states) || k.states[at].key != key {
				*slot = int32(len(k.states))
				k.states = append(k.states, next)
			} else if next.cost < k.states[at].cost {
				k.states[at] = next
			}
		}
	}
}
