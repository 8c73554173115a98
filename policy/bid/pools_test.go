package bid_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/bid"
)

// linear is a curve whose speed is in proportion to the workers.
type linear float64

func (l linear) Speed(p job.Placement) float64 { return float64(l) * float64(p.Shape().Workers) }

func (l linear) Ceiling(s job.Shape, _ int) float64 { return float64(l) * float64(s.Workers) }

// poolsOf returns the pool that each job gets on a fast and a slow node of 4 GPUs, or -1 if the job gets
// nothing. Each job needs a whole node, and has speed 1 on the fast node and a given speed on the slow one.
func poolsOf(t *testing.T, bids []bid.Bid, slowSpeeds ...linear) []int {
	node := job.Resources{CPUs: 8, GPUs: 4}
	nodes := []cluster.Node{{Resources: node, GPUType: "fast"}, {Resources: node, GPUType: "slow"}}
	state := cluster.New(cluster.Settings{Nodes: nodes, Slot: 60, LengthsKnown: true})
	shape := job.Shape{Workers: 4}
	var handles []cluster.Handle
	for i, slow := range slowSpeeds {
		spec := cluster.Spec{Description: cluster.Description{ID: strconv.Itoa(i)}, Length: 1e6}
		for pool, curve := range []linear{1, slow} {
			model := &job.Model{Worker: job.Resources{GPUs: 1}, Max: shape, Curve: curve}
			class := job.NewClass(model, shape, shape, shape, job.Cluster{Nodes: 1, Node: node})
			class.Pool = pool
			spec.Classes = append(spec.Classes, class)
		}
		handles = append(handles, state.Submit(&spec))
	}
	new(bid.Allocator).Allocate(state.Observe(), bids, state.Plan())
	_, err := state.Place()
	fixture.Check(t, err)

	var pools []int
	for _, h := range handles {
		pool := -1
		if j := state.Job(h); j.Running() {
			pool = j.Pool
		}
		pools = append(pools, pool)
	}
	return pools
}

func TestTheFastPoolGoesToTheJobThatGainsMost(t *testing.T) {
	even := bid.Bid{Curvature: 1}
	heavier := bid.Bid{Curvature: 1, LogWeight: 0.5}
	for _, c := range []struct {
		bids       []bid.Bid
		slowSpeeds []linear
		want       []int
	}{
		{[]bid.Bid{even}, []linear{0.9}, []int{0}},
		{[]bid.Bid{even, even}, []linear{0.2, 0.9}, []int{0, 1}},
		{[]bid.Bid{even, even}, []linear{0.9, 0.2}, []int{1, 0}},
		{[]bid.Bid{heavier, even}, []linear{0.9, 0.2}, []int{1, 0}},
		{[]bid.Bid{even, heavier}, []linear{0.5, 0.5}, []int{1, 0}},
		{[]bid.Bid{even, even, heavier}, []linear{0.2, 0.6, 0.3}, []int{-1, 1, 0}},
	} {
		if got := poolsOf(t, c.bids, c.slowSpeeds...); !slices.Equal(got, c.want) {
			t.Errorf("the speeds %v and bids %v give the pools %v, want %v", c.slowSpeeds, c.bids, got, c.want)
		}
	}
}

func TestAJobThatNeedsNoCPUsGetsGPUsAfterTheCPUsHaveRunOut(t *testing.T) {
	node := job.Resources{CPUs: 2, GPUs: 4}
	state := cluster.New(cluster.Settings{Nodes: []cluster.Node{{Resources: node}}, Slot: 60, LengthsKnown: true})
	one, most := job.Shape{Workers: 1}, job.Shape{Workers: 4}
	var last cluster.Handle
	for i, worker := range []job.Resources{{CPUs: 2, GPUs: 1}, {GPUs: 1}} {
		model := &job.Model{Worker: worker, Max: most, Curve: linear(1)}
		class := job.NewClass(model, one, most, one, job.Cluster{Nodes: 1, Node: node})
		spec := cluster.Spec{Description: cluster.Description{ID: strconv.Itoa(i)}, Length: 1e6}
		spec.Classes = []*job.Class{class}
		last = state.Submit(&spec)
	}
	bids := []bid.Bid{{Curvature: 1, LogWeight: 10}, {Curvature: 1}}
	new(bid.Allocator).Allocate(state.Observe(), bids, state.Plan())
	fixture.Must(state.Place())
	if got := state.Job(last).Held.Workers; got != 3 {
		t.Errorf("the job got %d of the 3 idle GPUs", got)
	}
}
