package bid_test

import (
	"math/rand/v2"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/policy/policytest"
)

func randomValues(count int, rng *rand.Rand) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(0.3 * rng.NormFloat64())
	}
	return values
}

// lastOutput returns a network's last output for one row. For a policy, that is the scarcity.
func lastOutput(t *testing.T, s nn.Spec, weights, row []float32) float64 {
	out := make([]float32, s.Outputs)
	fixture.Check(t, newNetwork(t, s, weights).Forward(out, row, []int{1}))
	return float64(out[s.Outputs-1])
}

func TestTheValueNetworkGivesThePolicysScarcity(t *testing.T) {
	for _, s := range []nn.Spec{bid.Spec(32, 2), bid.Spec(2, 1), bid.Spec(7, 3, starts)} {
		rng := seed.Rand(uint64(s.Width))
		v := bid.NewValueNetwork(s)
		own := randomValues(v.Spec.Size(), rng)
		weights := s.Init(rng)
		if v.IsStarted(weights) {
			t.Errorf("%+v: fresh weights count as started", s)
		}
		v.Start(weights, own)

		row := randomValues(s.Inputs, rng)
		inputs := make([]float32, v.Spec.Inputs)
		v.Inputs(inputs, row)
		fixture.Near(t, "the scarcity", lastOutput(t, s, weights, row), lastOutput(t, v.Spec, own, inputs), 1e-4)

		// A search that keeps to the leeway leaves the value network as it is.
		for i, leeway := range bid.Leeway(s, weights) {
			weights[i] += leeway
		}
		want := lastOutput(t, v.Spec, own, inputs)
		fixture.Near(t, "the value network's output", lastOutput(t, v.Spec, v.Extract(weights), inputs), want, 0)
		if !v.IsStarted(weights) {
			t.Errorf("%+v: a search has linked the two halves", s)
		}
	}
}

func TestAnyValueNetworkMakesAValidPolicy(t *testing.T) {
	s := bid.Spec(8, 2)
	v := bid.NewValueNetwork(s)
	weights := s.Init(seed.Rand(1))
	v.Start(weights, randomValues(v.Spec.Size(), seed.Rand(2)))
	fixture.Check(t, policytest.Test(func() policy.Policy { return bid.New(s, newNetwork(t, s, weights), 0) }))
}
