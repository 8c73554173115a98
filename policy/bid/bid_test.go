package bid_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/policy/policytest"
)

// twoLikeJobs starts an episode of two like jobs on 12 GPUs.
func twoLikeJobs() (*env.Env, *env.Observation) {
	c := env.Config{Nodes: 1, GPUsPerNode: 12, CPUsPerNode: 1, Slot: 60, Restart: 30, Hold: 1, Lengths: env.Known}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	j := fixture.Must(sizer.Size(&job.Record{Model: "vgg16/256", Work: 1e6}))
	e := env.New(c)
	return e, e.Reset([]job.Job{j, j})
}

// newNetwork returns a network on the CPU that has some weights.
func newNetwork(t *testing.T, s nn.Spec, weights []float32) nn.Network {
	t.Helper()
	net := cpu.Fastest().Network(s)
	fixture.Check(t, net.SetWeights(weights))
	return net
}

// resultsOf plays a case, and ends the test on an error.
func resultsOf(t *testing.T, c policytest.Case, p policy.Policy) []env.Result {
	t.Helper()
	results, _, err := c.Play(p)
	fixture.Check(t, err)
	return results
}

func ExampleAllocator() {
	e, obs := twoLikeJobs()
	var a bid.Allocator
	a.Allocate(obs, []bid.Bid{{LogWeight: 1, Curvature: 0.5}, {Curvature: 0.5}}, e.Plan())
	fmt.Println(e.Plan().Granted(obs.Jobs[0]), "and", e.Plan().Granted(obs.Jobs[1]))
	// Output: 8 workers and 4 workers
}

func TestInertiaAndPrice(t *testing.T) {
	for _, c := range []struct {
		second bid.Bid
		want   int
	}{
		{bid.Bid{LogWeight: 1, Curvature: 0.5}, 8},
		{bid.Bid{LogWeight: 1, Curvature: 0.5, Inertia: 1}, 6},
		{bid.Bid{LogWeight: 1, Curvature: 0.5, Price: 5}, 2},
	} {
		e, obs := twoLikeJobs()
		var a bid.Allocator
		even := bid.Bid{Curvature: 0.5}
		a.Allocate(obs, []bid.Bid{even, even}, e.Plan())
		fixture.Must(e.Step())
		a.Allocate(obs, []bid.Bid{even, c.second}, e.Plan())
		if got := e.Plan().Granted(obs.Jobs[1]).Workers; got != c.want {
			t.Errorf("%+v got %d workers after 6, want %d", c.second, got, c.want)
		}
	}
}

func TestNetworkStartsAsTuned(t *testing.T) {
	tuned := &bid.Tuned{Urgency: 0.5, Curvature: 0.6, Inertia: 0.125}
	s := bid.Spec(32, 2)
	weights := s.Init(seed.Rand(1))
	tuned.Imitate(s, weights)
	net := newNetwork(t, s, weights)
	for number := range uint64(10) {
		c := policytest.NewCase(number)
		if !slices.Equal(resultsOf(t, c, bid.New(s, net, 0)), resultsOf(t, c, tuned)) {
			t.Errorf("case %d: the fresh network schedules differently", number)
		}
	}
}

func TestANetworkWithANaNEndsTheEpisode(t *testing.T) {
	s := bid.Spec(32, 2)
	weights := s.Init(seed.Rand(1))
	weights[0] = float32(math.NaN())
	_, _, err := policytest.NewCase(0).Play(bid.New(s, newNetwork(t, s, weights), 0))
	fixture.Refused(t, err, "not a finite number")
}
