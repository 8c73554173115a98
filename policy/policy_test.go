package policy_test

import (
	"encoding/json"
	"fmt"
	"reflect"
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
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
	"github.com/allot-sched/allot/policy/window"
)

func randomNetwork(s nn.Spec) nn.Network {
	weights, _ := nn.Sample(s, nil, seed.Rand(1))
	net := cpu.Fastest().Network(s)
	_ = net.SetWeights(weights)
	return net
}

func newBid() policy.Policy {
	s := bid.Spec(32, 2, false)
	return bid.New(s, randomNetwork(s), 0)
}

// all has every built-in policy, and each heuristic at the first and last value of every knob.
func all() map[string]func() policy.Policy {
	policies := map[string]func() policy.Policy{
		"bid":    newBid,
		"window": func() policy.Policy { return window.New(randomNetwork(window.Spec(8, 1))) },
	}
	for _, h := range heuristic.All {
		first, last := heuristic.Constants{}, heuristic.Constants{}
		for _, k := range h.Knobs {
			first[k.Name], last[k.Name] = k.Values[0], k.Values[len(k.Values)-1]
		}
		for _, c := range []heuristic.Constants{nil, first, last} {
			policies[fmt.Sprint(h.Name, c)] = func() policy.Policy { return h.New(c, 0) }
		}
	}
	return policies
}

func each(t *testing.T, test func(t *testing.T, newPolicy func() policy.Policy)) {
	for name, newPolicy := range all() {
		t.Run(name, func(t *testing.T) { test(t, newPolicy) })
	}
}

func TestConformance(t *testing.T) {
	each(t, func(t *testing.T, newPolicy func() policy.Policy) { fixture.Check(t, policytest.Test(newPolicy)) })
}

// With unknown lengths, lengthening a job changes nothing before it would have finished.
func TestHiddenWorkChangesNoDecision(t *testing.T) {
	each(t, func(t *testing.T, newPolicy func() policy.Policy) {
		for number := uint64(1); number < 24; number += 2 {
			c := policytest.NewCase(number)
			results, allocations, err := c.Play(newPolicy())
			fixture.Check(t, err)
			changed := int(number) % len(c.Jobs)
			c.Jobs[changed].Work *= 3
			c.Jobs[changed].Duration *= 3
			_, others, err := c.Play(newPolicy())
			fixture.Check(t, err)
			early := func(all []env.Allocation) (starts []string) {
				for _, a := range all {
					if finish := results[changed].Finish; a.Start < finish {
						starts = append(starts, fmt.Sprint(a.Job, a.Start, min(a.End, finish), a.Placement))
					}
				}
				slices.Sort(starts)
				return starts
			}
			if !slices.Equal(early(allocations), early(others)) {
				t.Fatalf("case %d: hidden work changed a decision", number)
			}
		}
	})
}

func TestAnswerEqualsTheSimulator(t *testing.T) {
	each(t, func(t *testing.T, newPolicy func() policy.Policy) {
		for number := range uint64(8) {
			c := policytest.NewCase(number)
			c.Config.MaxWait = job.Seconds(number / 4 * 300)
			e, p, other := env.New(c.Config), newPolicy(), newPolicy()
			var text []byte
			e.OnPlaced = func(obs *env.Observation) {
				var snapshot env.Snapshot
				fixture.Check(t, json.Unmarshal(text, &snapshot))
				if got := fixture.Must(policy.Answer(other, c.Config, c.Sizer, &snapshot)); !reflect.DeepEqual(got, obs.Decision()) {
					t.Fatalf("case %d at %g s: answered %+v, but the simulator chose %+v", number, obs.Now, got, obs.Decision())
				}
			}
			rounds := 0
			fixture.Must(policy.Play(e, policy.Func(func(obs *env.Observation, plan *env.Plan) {
				if rounds++; rounds > 40 {
					e.OnPlaced = nil
				} else {
					text = fixture.Must(json.Marshal(obs.Snapshot()))
				}
				p.Decide(obs, plan)
			}), c.Jobs))
		}
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for number := range uint64(6) {
		c := policytest.NewCase(number)
		e, p := env.New(c.Config), newBid()
		play := func() { fixture.Must(policy.Play(e, p, c.Jobs)) }
		for range 30 { // until every buffer has grown
			play()
		}
		if n := testing.AllocsPerRun(10, play); n > 0 {
			t.Errorf("case %d: %g allocations an episode", number, n)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	c := policytest.NewCase(4)
	f.Add(fixture.Must(json.Marshal(env.New(c.Config).Reset(c.Jobs).Snapshot())))
	f.Add([]byte(`{"now_s":90,"nodes":[{"name":"a","cpus":8,"gpus":2},{"gpus":1}],"jobs":[{"id":"x","request":{"workers":2},"remaining_s":9,"worker_nodes":["a"]}]}`))
	p := newBid()
	f.Fuzz(func(t *testing.T, text []byte) {
		var s env.Snapshot
		if json.Unmarshal(text, &s) != nil {
			return
		}
		if d, err := policy.Answer(p, c.Config, c.Sizer, &s); err == nil && len(d.Jobs) != len(s.Jobs) {
			t.Errorf("answered %d of %d jobs", len(d.Jobs), len(s.Jobs))
		}
	})
}
