package allocate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// randomJob returns a job with a long menu, whose demand for CPUs may fall as its cost rises.
// Its values and weights take few values, so that slopes often tie.
func randomJob(rng *rand.Rand) Job {
	options := []Option{{}}
	for gpus := 1; gpus <= 12; gpus++ {
		options = append(options, Option{
			Demand: job.Resources{CPUs: gpus + rng.IntN(4), GPUs: gpus},
			Cost:   float64(gpus),
			Value:  options[gpus-1].Value + float64(1+rng.IntN(2))/float64(gpus),
			Rate:   float64(gpus) / 12,
		})
	}
	j := Job{Menu: new(Menu), Weight: float64(1 + rng.IntN(3)), Enough: rng.Float64(), Discount: 0.5}
	j.Menu.Set(options, []Search{Hull, InOrder}[rng.IntN(2)])
	if rng.IntN(2) == 0 {
		j.Held = options[1+rng.IntN(12)]
		j.Held.Value *= 1.1
	}
	return j
}

// randomExhaustiveJob is like randomJob, with options in any order, some of which cost the same.
// Its values are either whole numbers, so that options often tie, or never tie.
func randomExhaustiveJob(rng *rand.Rand) Job {
	whole := rng.IntN(4) == 0
	options := []Option{{}}
	for range 8 {
		gpus := 1 + rng.IntN(12)
		option := Option{
			Demand: job.Resources{CPUs: gpus + rng.IntN(4), GPUs: gpus},
			Cost:   float64(gpus),
			Value:  math.Sqrt(float64(gpus)) + rng.Float64()/2,
		}
		if whole {
			option.Value = math.Round(option.Value)
		}
		options = append(options, option)
	}
	j := Job{Menu: new(Menu), Weight: float64(1 + rng.IntN(2))}
	switch rng.IntN(40) {
	case 0:
		j.Weight = 0
	case 1:
		j.Discount = 0.5
	case 2:
		j.Held = options[1]
		j.Held.Value *= 1.1
	case 3:
		options = options[1:]
	}
	j.Menu.Set(options, Exhaustive)
	return j
}

func TestAHeadStartChangesNoChoice(t *testing.T) {
	t.Run("linked", func(t *testing.T) { testHeadStarts(t, randomJob) })
	t.Run("exhaustive", func(t *testing.T) { testHeadStarts(t, randomExhaustiveJob) })
}

func testHeadStarts(t *testing.T, newJob func(*rand.Rand) Job) {
	headStarts := 0
	for number := range uint64(5000) {
		rng := seed.Rand(number)
		jobs := []Job{newJob(rng), newJob(rng), newJob(rng), newJob(rng)}
		capacity := job.Resources{CPUs: 10 + rng.IntN(50), GPUs: 10 + rng.IntN(40)}
		plain := Allocator{MinFree: job.Resources{GPUs: rng.IntN(3)}, KeepOrder: rng.IntN(2) == 0}
		allocate := func(a Allocator) []int {
			free := []job.Resources{capacity}
			a.Allocate(jobs, free)
			outcome := []int{free[0].CPUs, free[0].GPUs}
			for i := range jobs {
				outcome = append(outcome, jobs[i].Choice())
			}
			return append(outcome, a.Order()...)
		}
		want := allocate(plain)

		// The cutoff lands on one of the slopes that occur, or very near it, or is 0.
		primed := plain
		primed.steps = 100
		if divisor := rng.IntN(9); divisor > 0 {
			primed.price = 1 / float64(divisor) / headStartMargin
		}
		if got := allocate(primed); !slices.Equal(got, want) {
			t.Fatalf("case %d gave %v with a head start, and %v without", number, got, want)
		}
		if primed.headStart(jobs, []job.Resources{capacity}) && primed.steps > 0 {
			headStarts++
		}
	}
	if headStarts < 400 {
		t.Errorf("only %d head starts succeeded", headStarts)
	}
}
