package allocate_test

import (
	"fmt"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

// Two like jobs share a pool of two slow GPUs and a pool of two fast ones. The second job
// has three times the weight, and so gets the fast pool.
func Example() {
	const slow, fast = 0, 1
	one, two := job.Resources{GPUs: 1}, job.Resources{GPUs: 2}
	options := []allocate.Option{
		{}, // A job starts with nothing.
		{Pool: slow, Demand: one, Cost: 1, Value: 1},
		{Pool: slow, Demand: two, Cost: 2, Value: 1.9},
		{Pool: fast, Demand: one, Cost: 1, Value: 2},
		{Pool: fast, Demand: two, Cost: 2, Value: 3.8},
	}
	var menu allocate.Menu
	menu.Set(options, allocate.Exhaustive)
	jobs := []allocate.Job{{Menu: &menu, Weight: 1}, {Menu: &menu, Weight: 3}}

	var allocator allocate.Allocator
	allocator.Allocate(jobs, []job.Resources{slow: two, fast: two})
	for i := range jobs {
		chosen := options[jobs[i].Choice()]
		fmt.Printf("job %d: %d GPUs of pool %d\n", i, chosen.Demand.GPUs, chosen.Pool)
	}
	// Output:
	// job 0: 2 GPUs of pool 0
	// job 1: 2 GPUs of pool 1
}
