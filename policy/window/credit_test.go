package window_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/window"
)

// Each constant is the action that adds a worker and a PS to one job.
const (
	growShort = window.AddBoth
	growLong  = 3 + window.AddBoth
)

// twoJobs starts an episode of a short and a long job of one class, on a node with some GPUs and 4 CPUs for each.
func twoJobs(gpus int, restart job.Seconds) (*window.Env, *job.Class) {
	config := env.Config{
		Nodes:       1,
		GPUsPerNode: gpus,
		CPUsPerNode: 4 * gpus,
		Slot:        60,
		Restart:     restart,
		Hold:        1,
		Lengths:     env.Known,
	}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: config.Cluster()}
	jobs := []job.Job{
		fixture.Must(sizer.Size(&job.Record{ID: "short", Model: "resnet-50", Work: 1e6})),
		fixture.Must(sizer.Size(&job.Record{ID: "long", Model: "resnet-50", Work: 2e6})),
	}
	e := window.NewEnv(config)
	e.Crediting = &window.Crediting{Decay: 0.5, Discount: 0.9}
	e.Reset(jobs)
	return e, jobs[0].Class
}

// playRound takes some actions and then stops, and returns the credits of all those actions.
func playRound(e *window.Env, actions ...int) []float64 {
	for _, action := range append(actions, window.Stop) {
		fixture.Must(e.Step(action))
	}
	return slices.Clone(e.Credits())
}

// rateOfPairs returns the share of peak speed that a class has with equally many workers and PS.
func rateOfPairs(c *job.Class, pairs int) float64 {
	return c.Speed(job.Shape{Workers: pairs, PS: pairs}) / c.Peak().Speed
}

// weights returns the weights of the two jobs of [twoJobs].
func weights(c *job.Class, gpus int) (short, long float64) {
	thriftiest := c.Frontier[c.Thriftiest]
	size := float64(thriftiest.Demand.CPUs+4*thriftiest.Demand.GPUs) / float64(8*gpus)
	unscaled := 1 + size/thriftiest.Rate
	return 2 * unscaled / (unscaled + 1), 2 / (unscaled + 1)
}

func checkCredits(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got the credits %v, want %v", got, want)
	}
	for i := range want {
		fixture.Near(t, fmt.Sprint("1 + credit ", i), 1+got[i], 1+want[i], 1e-9)
	}
}

func TestCreditFollowsOneJob(t *testing.T) {
	const gpus = 64
	e, class := twoJobs(gpus, 0)
	short, long := weights(class, gpus)
	first := rateOfPairs(class, 1)
	second := rateOfPairs(class, 2) - first
	got := playRound(e, growShort, growLong, growShort)
	checkCredits(t, got, short*(first+0.5*second), long*first, short*second, 0)
}

func TestTasksHaveAPriceWhenAJobIsLeftOut(t *testing.T) {
	// One pair fills the node. Its size is 1, and the long job misses the rate 1. The short job misses nothing.
	e, class := twoJobs(1, 0)
	short, long := weights(class, 1)
	price := (0 + long) / 2
	checkCredits(t, playRound(e, growShort), short-price, 0)
}

func TestKeepingAShapeEarnsCredit(t *testing.T) {
	const gpus = 64
	e, class := twoJobs(gpus, 30)
	short, long := weights(class, gpus)
	first := rateOfPairs(class, 1)
	second := rateOfPairs(class, 2) - first
	playRound(e, growShort, growLong)

	// The short job keeps its shape, and saves 30 s in a time of 30 s and 10 slots. The long job is resized.
	got := playRound(e, growShort, growLong, growLong)
	checkCredits(t, got, short*first*(1+30.0/630), long*(first+0.5*second), long*second, 0)
}
