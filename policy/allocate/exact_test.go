package allocate_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

const (
	cases         = 2000
	largestOption = 4    // No option has more GPUs than this.
	roundingError = 1e-7 // The allocator compares slopes to about nine digits.
)

var searches = []allocate.Search{allocate.Exhaustive, allocate.Hull}

// A problem is a small random case.
type problem struct {
	capacity []job.Resources
	options  [][]allocate.Option // This has the options of each job.
	weights  []float64
}

// A generator returns one job's options in a pool, in order of rising cost and value.
type generator func(rng *rand.Rand, pool int) []allocate.Option

func gpuOption(pool, gpus int, value float64) allocate.Option {
	return allocate.Option{Pool: pool, Demand: job.Resources{GPUs: gpus}, Cost: float64(gpus), Value: value}
}

// concave generates steps of one GPU, each of which adds less than the one before.
func concave(rng *rand.Rand, pool int) []allocate.Option {
	var options []allocate.Option
	var value float64
	gain := 1.0
	for gpus := 1; gpus <= largestOption; gpus++ {
		gain *= 0.3 + 0.7*rng.Float64()
		value += gain
		options = append(options, gpuOption(pool, gpus, value))
	}
	return options
}

// uneven generates steps of one or two GPUs, which add any value.
func uneven(rng *rand.Rand, pool int) []allocate.Option {
	var options []allocate.Option
	var value float64
	for gpus := 1 + rng.IntN(2); gpus <= largestOption; gpus += 1 + rng.IntN(2) {
		value += rng.ExpFloat64()
		options = append(options, gpuOption(pool, gpus, value))
	}
	return options
}

// withCPUs is like uneven, with demands for CPUs that may fall as the cost rises.
func withCPUs(rng *rand.Rand, pool int) []allocate.Option {
	options := uneven(rng, pool)
	for i := range options {
		options[i].Demand.CPUs = rng.IntN(5)
	}
	return options
}

func newProblem(number uint64, pools int, generate generator) problem {
	rng := seed.Rand(number)
	var p problem
	for range pools {
		p.capacity = append(p.capacity, job.Resources{CPUs: rng.IntN(8), GPUs: largestOption + rng.IntN(8/pools)})
	}
	for range 2 + rng.IntN(4) {
		options := []allocate.Option{{}}
		for pool := range pools {
			options = append(options, generate(rng, pool)...)
		}
		p.options = append(p.options, options)
		p.weights = append(p.weights, 0.2+rng.Float64())
	}
	return p
}

// solve returns the total value of the allocator's choices. It checks that they keep to the
// capacity, and that the allocator reports what remains.
func (p problem) solve(t *testing.T, search allocate.Search) (total float64) {
	t.Helper()
	jobs := make([]allocate.Job, len(p.options))
	for i, options := range p.options {
		jobs[i] = allocate.Job{Menu: newMenu(search, options...), Weight: p.weights[i]}
	}
	reported := slices.Clone(p.capacity)
	new(allocate.Allocator).Allocate(jobs, reported)

	free := slices.Clone(p.capacity)
	for i := range jobs {
		chosen := p.options[i][jobs[i].Choice()]
		total += p.weights[i] * chosen.Value
		free[chosen.Pool] = free[chosen.Pool].Sub(chosen.Demand)
		if !free[chosen.Pool].Holds(job.Resources{}) {
			t.Fatalf("pool %d is over capacity in %+v", chosen.Pool, p)
		}
	}
	if !slices.Equal(reported, free) {
		t.Fatalf("the allocator reports %v free, want %v, in %+v", reported, free, p)
	}
	return total
}

// optimum returns the highest total value of the jobs from first on, by trying every choice.
func (p problem) optimum(first int, free []job.Resources) (best float64) {
	if first == len(p.options) {
		return 0
	}
	for _, o := range p.options[first] {
		if before := free[o.Pool]; before.Holds(o.Demand) {
			free[o.Pool] = before.Sub(o.Demand)
			best = max(best, p.weights[first]*o.Value+p.optimum(first+1, free))
			free[o.Pool] = before
		}
	}
	return best
}

// compare solves many problems. It checks each result against a lower bound, given the
// optimum, and returns the mean share of the optimum that the results reach.
func compare(t *testing.T, pools int, generate generator, bound func(p problem, optimum float64) float64) float64 {
	t.Helper()
	var shares float64
	for number := range uint64(cases) {
		p := newProblem(number, pools, generate)
		optimum := p.optimum(0, p.capacity)
		least := bound(p, optimum)
		for _, search := range searches {
			got := p.solve(t, search)
			if got < least-roundingError || got > optimum+roundingError {
				t.Fatalf("case %d, search %d: the value is %g, want from %g to %g", number, search, got, least, optimum)
			}
			shares += (got + roundingError) / (optimum + roundingError)
		}
	}
	mean := shares / float64(cases*len(searches))
	t.Logf("with %d pools, the mean result is %.1f%% of the optimum", pools, 100*mean)
	return mean
}

// The bounds in these tests are those that the package comment gives and justifies. The
// limits on the means are measured, and catch a change that is worse within the bounds.

func TestConcaveValuesAreOptimal(t *testing.T) {
	compare(t, 1, concave, func(_ problem, optimum float64) float64 { return optimum })
}

func TestOnePoolLosesAtMostOneOption(t *testing.T) {
	mean := compare(t, 1, uneven, func(p problem, optimum float64) float64 {
		var largest float64
		for i, options := range p.options {
			largest = max(largest, p.weights[i]*options[len(options)-1].Value)
		}
		return optimum - largest
	})
	if mean < 0.98 {
		t.Errorf("the mean result is %g of the optimum", mean)
	}
}

func TestSeveralPoolsKeepTheirBound(t *testing.T) {
	bound := func(p problem, optimum float64) float64 {
		smallest := p.capacity[0].GPUs
		for _, pool := range p.capacity {
			smallest = min(smallest, pool.GPUs)
		}
		return optimum / (1 + float64(smallest)/float64(smallest-largestOption+1))
	}
	for pools := 2; pools <= 3; pools++ {
		for _, generate := range []generator{concave, uneven} {
			if mean := compare(t, pools, generate, bound); mean < 0.97 {
				t.Errorf("with %d pools, the mean result is %g of the optimum", pools, mean)
			}
		}
	}
}

// The cost does not count CPUs here, so no bound holds but that on capacity.
func TestTwoResourcesKeepToCapacity(t *testing.T) {
	for pools := 1; pools <= 2; pools++ {
		compare(t, pools, withCPUs, func(problem, float64) float64 { return 0 })
	}
}

func TestHullAgreesWithExhaustive(t *testing.T) {
	for number := range uint64(cases) {
		p := newProblem(number, 1, uneven)
		if got, want := p.solve(t, allocate.Hull), p.solve(t, allocate.Exhaustive); got != want {
			t.Fatalf("case %d: the value is %g, want %g", number, got, want)
		}
	}
}
