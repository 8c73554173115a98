package allocate

import (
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

func TestAHeadStartChangesNoChoice(t *testing.T) {
	headStarts := 0
	for number := range uint64(3000) {
		rng := seed.Rand(number)
		jobs := []Job{randomJob(rng), randomJob(rng), randomJob(rng), randomJob(rng)}
		capacity := job.Resources{CPUs: 10 + rng.IntN(40), GPUs: 10 + rng.IntN(30)}
		minFree := job.Resources{GPUs: rng.IntN(3)}
		allocate := func(a Allocator) []int {
			free := []job.Resources{capacity}
			a.Allocate(jobs, free)
			outcome := []int{free[0].CPUs, free[0].GPUs}
			for i := range jobs {
				outcome = append(outcome, jobs[i].Choice())
			}
			return outcome
		}
		want := allocate(Allocator{MinFree: minFree})

		// The cutoff lands on one of the slopes that occur, or very near it.
		primed := Allocator{MinFree: minFree, steps: 100, price: 1 / float64(1+rng.IntN(8)) / headStartMargin}
		if got := allocate(primed); !slices.Equal(got, want) {
			t.Fatalf("case %d gave %v with a head start, and %v without", number, got, want)
		}
		if primed.headStart(jobs, []job.Resources{capacity}) && primed.steps > 0 {
			headStarts++
		}
	}
	if headStarts < 500 {
		t.Errorf("only %d head starts succeeded", headStarts)
	}
}
