package bid_test

import (
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/policy/policytest"
)

// A recordingNetwork keeps a copy of its latest input.
type recordingNetwork struct {
	nn.Network
	in []float32
}

func (n *recordingNetwork) Forward(out, in []float32, groups []int) error {
	n.in = slices.Clone(in)
	return n.Network.Forward(out, in, groups)
}

// firstRows returns the rows that a policy makes in the first round of two like jobs.
func firstRows(t *testing.T, extra ...bid.Feature) [][]float32 {
	s := bid.Spec(8, 1, extra...)
	net := &recordingNetwork{Network: newNetwork(t, s, s.Init(seed.Rand(1)))}
	sim, obs := twoLikeJobs()
	bid.New(s, net, 0, extra...).Decide(obs, sim.Plan())
	return slices.Collect(slices.Chunk(net.in, s.Inputs))
}

func TestExtraFeaturesFollowTheBuiltinOnes(t *testing.T) {
	index := func(_ *env.Observation, j *env.Job) float32 { return float32(j.Index) }
	slot := func(obs *env.Observation, _ *env.Job) float32 { return float32(obs.Slot) }
	plain := firstRows(t)
	extended := firstRows(t, index, slot)
	for i, row := range plain {
		if want := slices.Concat(row, []float32{float32(i), 60}); !slices.Equal(extended[i], want) {
			t.Errorf("job %d has the row %v, want %v", i, extended[i], want)
		}
	}
	names := bid.FeatureNames()
	if len(names) != len(plain[0]) || slices.Contains(names, "") {
		t.Errorf("%d features have the names %q", len(plain[0]), names)
	}
}

func TestAFeatureThatSortsTheJobsChangesNoSchedule(t *testing.T) {
	plain := func(*env.Observation, *env.Job) float32 { return 0 }
	sorting := func(obs *env.Observation, _ *env.Job) float32 {
		obs.SortedBy(func(j *env.Job) float64 { return -j.Remaining })
		return 0
	}
	s := bid.Spec(8, 2, plain)
	net := newNetwork(t, s, randomValues(s.Size(), seed.Rand(1)))
	for number := range uint64(10) {
		c := policytest.NewCase(number)
		want := resultsOf(t, c, bid.New(s, net, 0, plain))
		got := resultsOf(t, c, bid.New(s, net, 0, sorting))
		if !slices.Equal(got, want) {
			t.Errorf("case %d: a feature that sorts the jobs changed the schedule", number)
		}
	}
}

func TestBadFeaturesAreRefused(t *testing.T) {
	_, err := bid.FindFeatures([]string{"starts", "colour"})
	fixture.Refused(t, err, `no feature "colour"`)

	infinite := func(*env.Observation, *env.Job) float32 { return float32(math.Inf(1)) }
	s := bid.Spec(8, 1, infinite)
	net := newNetwork(t, s, s.Init(seed.Rand(1)))
	_, _, err = policytest.NewCase(0).Play(bid.New(s, net, 0, infinite))
	fixture.Refused(t, err, "a feature must be a finite number")
	_, _, err = policytest.NewCase(0).Play(bid.New(s, net, 0))
	fixture.Refused(t, err, "does not fit the built-in features")
}
