package allocate_test

import (
	"slices"
	"testing"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

func newMenu(search allocate.Search, options ...allocate.Option) *allocate.Menu {
	menu := new(allocate.Menu)
	menu.Set(options, search)
	return menu
}

// valuesMenu returns a menu of the values of 0, 1, 2, ... GPUs in pool 0. An option's rate is its GPUs.
func valuesMenu(search allocate.Search, values ...float64) *allocate.Menu {
	var options []allocate.Option
	for gpus, value := range values {
		option := gpuOption(0, gpus, value)
		option.Rate = float64(gpus)
		options = append(options, option)
	}
	return newMenu(search, options...)
}

// choices returns what an allocator chooses for some jobs, given the GPUs of each pool.
func choices(a *allocate.Allocator, gpus []int, jobs ...allocate.Job) []int {
	var free []job.Resources
	for _, n := range gpus {
		free = append(free, job.Resources{GPUs: n})
	}
	a.Allocate(jobs, free)
	var chosen []int
	for i := range jobs {
		chosen = append(chosen, jobs[i].Choice())
	}
	return chosen
}

func expect(t *testing.T, what string, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestFieldsOfAJob(t *testing.T) {
	for _, search := range searches {
		var a allocate.Allocator
		menu := valuesMenu(search, 0, 4, 7, 9, 10)
		plain := allocate.Job{Menu: menu, Weight: 1}
		expect(t, "no jobs", choices(&a, []int{3}))
		expect(t, "a tie", choices(&a, []int{3}, plain, plain), 2, 1)
		expect(t, "no weight", choices(&a, []int{5}, allocate.Job{Menu: menu}, plain), 1, 4)

		limited := allocate.Job{Menu: menu, Weight: 1, Limit: 2}
		expect(t, "a limit", choices(&a, []int{9}, limited, plain), 1, 4)

		satisfied := allocate.Job{Menu: menu, Weight: 1, Enough: 1, Discount: 0.5}
		expect(t, "a discount", choices(&a, []int{4}, satisfied, plain), 1, 3)

		holding := allocate.Job{Menu: menu, Weight: 1, Held: gpuOption(0, 2, 9.5)}
		expect(t, "keeping what is held", choices(&a, []int{3}, holding), allocate.Held)
		expect(t, "a step from what is held", choices(&a, []int{4}, holding), 4)
		expect(t, "no room for what is held", choices(&a, []int{1}, holding), 1)

		holding.Held.Pool = 1
		expect(t, "holding in another pool", choices(&a, []int{4, 2}, holding, plain), allocate.Held, 4)
	}
}

func TestInOrderSkipsNoOption(t *testing.T) {
	var a allocate.Allocator
	steady := allocate.Job{Menu: valuesMenu(allocate.Hull, 0, 2, 4), Weight: 1}
	for search, want := range map[allocate.Search][]int{allocate.Hull: {2, 0}, allocate.InOrder: {0, 2}} {
		slowStart := allocate.Job{Menu: valuesMenu(search, 0, 1, 9), Weight: 1}
		expect(t, "a poor first step", choices(&a, []int{2}, slowStart, steady), want...)
	}
	tooLarge := newMenu(allocate.InOrder, allocate.Option{}, gpuOption(0, 3, 1), gpuOption(1, 4, 2))
	expect(t, "a step that does not fit", choices(&a, []int{2, 4}, allocate.Job{Menu: tooLarge, Weight: 1}), 0)
}

// The first job takes pool 0 and then moves on to pool 1. The second job, which had made do
// with pool 2, then takes pool 0, although that costs no more.
func TestAMoveFreesItsPool(t *testing.T) {
	first := newMenu(allocate.Exhaustive, allocate.Option{}, gpuOption(0, 1, 10), gpuOption(1, 2, 11))
	second := newMenu(allocate.Exhaustive, allocate.Option{}, gpuOption(0, 1, 5), gpuOption(2, 1, 2))
	jobs := []allocate.Job{{Menu: first, Weight: 1}, {Menu: second, Weight: 1}}
	expect(t, "three pools", choices(new(allocate.Allocator), []int{1, 2, 1}, jobs...), 2, 1)
}

func TestOrderAndMinFree(t *testing.T) {
	menu := valuesMenu(allocate.Hull, 0, 4, 7)
	jobs := []allocate.Job{{Menu: menu, Weight: 0.1}, {Menu: menu, Weight: 1}, {Menu: menu, Weight: 2}}
	a := allocate.Allocator{KeepOrder: true, MinFree: job.Resources{GPUs: 3}}
	expect(t, "stopping below 3 GPUs", choices(&a, []int{5}, jobs...), 0, 1, 2)
	expect(t, "the order", a.Order(), 2, 1)
	expect(t, "starting below 3 GPUs", choices(&a, []int{2}, jobs...), 0, 0, 0)
	expect(t, "the order of no steps", a.Order())
}
