package policy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/allot-sched/allot/cluster"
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
	fixture.Must(0, net.SetWeights(weights))
	return net
}

func newBid() policy.Policy {
	s := bid.Spec(32, 2)
	return bid.New(s, randomNetwork(s), 0)
}

// builtinPolicies returns every built-in policy, and each heuristic at the first and last value of every knob.
func builtinPolicies() map[string]func() policy.Policy {
	policies := map[string]func() policy.Policy{
		"bid":    newBid,
		"window": func() policy.Policy { return window.New(randomNetwork(window.Spec(8, 1))) },
	}
	for _, h := range heuristic.All {
		first := heuristic.Constants{}
		last := heuristic.Constants{}
		for _, k := range h.Knobs {
			first[k.Name] = k.Values[0]
			last[k.Name] = k.Values[len(k.Values)-1]
		}
		for _, c := range []heuristic.Constants{nil, first, last} {
			policies[fmt.Sprint(h.Name, c)] = func() policy.Policy { return h.New(c, 0) }
		}
	}
	return policies
}

func forEachPolicy(t *testing.T, test func(t *testing.T, newPolicy func() policy.Policy)) {
	for name, newPolicy := range builtinPolicies() {
		t.Run(name, func(t *testing.T) { test(t, newPolicy) })
	}
}

func TestConformance(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, newPolicy func() policy.Policy) {
		fixture.Check(t, policytest.Test(newPolicy))
	})
}

// Every policy copes with jobs and resources that the rules hide from it, and with grants that are refused.
func TestPoliciesFinishUnderRules(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, newPolicy func() policy.Policy) {
		for number := range uint64(12) {
			c := policytest.NewCase(number)
			if number >= 8 {
				c = policytest.NewMixedCase(number)
			}
			c.Config.RestartsPerDay = 2
			c.Config.MaxWait = 1800
			c.Config.Quotas = job.AccountValues{{Account: "0", Value: 1}, {Account: "1", Value: 2}}
			c.Config.NodeFailures = job.Seconds(number%2) * 7200
			c.Config.Repair = 600
			for i := range c.Jobs {
				c.Jobs[i].Terms = job.Terms{Account: fmt.Sprint(i % 2), Elasticity: job.Elasticity(i % 3)}
			}
			results, allocations, err := c.Play(newPolicy())
			fixture.Check(t, errors.Join(err, c.CheckCapacity(allocations)))
			if slices.ContainsFunc(results, func(r env.Result) bool { return !r.Finished }) {
				t.Errorf("case %d: a job did not finish", number)
			}
		}
	})
}

// With unknown lengths, lengthening a job changes nothing before the job would have finished.
func TestHiddenWorkChangesNoDecision(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, newPolicy func() policy.Policy) {
		for number := uint64(1); number < 24; number += 2 {
			c := policytest.NewCase(number)
			results, allocations, err := c.Play(newPolicy())
			fixture.Check(t, err)

			changed := int(number) % len(c.Jobs)
			c.Jobs[changed].Work *= 3
			c.Jobs[changed].Duration *= 3
			_, others, err := c.Play(newPolicy())
			fixture.Check(t, err)

			finish := results[changed].Finish
			if !slices.Equal(scheduleUntil(finish, allocations), scheduleUntil(finish, others)) {
				t.Fatalf("case %d: hidden work changed a decision", number)
			}
		}
	})
}

// scheduleUntil describes the allocations up to a time, in a fixed order.
func scheduleUntil(end float64, allocations []env.Allocation) []string {
	var lines []string
	for _, a := range allocations {
		if a.Start < end {
			lines = append(lines, fmt.Sprint(a.Job, a.Start, min(a.End, end), a.Placement))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestAnswerEqualsTheSimulator(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, newPolicy func() policy.Policy) {
		for number := range uint64(8) {
			c := policytest.NewCase(number)
			c.Config.MaxWait = job.Seconds(number / 4 * 300)
			c.Config.RestartsPerDay = int(number % 3)
			compareAnswers(t, c, newPolicy(), newPolicy())
			if number < 4 {
				compareAnswers(t, policytest.NewMixedCase(number), newPolicy(), newPolicy())
			}
		}
	})
}

// compareAnswers plays a case with one policy, and has another answer the snapshots of the first rounds.
func compareAnswers(t *testing.T, c policytest.Case, player, answerer policy.Policy) {
	const roundsToCompare = 40
	var text []byte
	e := env.New(c.Config)
	compared := 0
	e.OnPlaced = func(obs *env.Observation) {
		compared++
		var snapshot cluster.Snapshot
		fixture.Check(t, json.Unmarshal(text, &snapshot))
		got := fixture.Must(policy.Answer(answerer, c.Config, c.Sizer, &snapshot))
		if !reflect.DeepEqual(got, obs.Decision()) {
			t.Fatalf("answered %+v to %s, but the simulator chose %+v", got, text, obs.Decision())
		}
	}
	rounds := 0
	recorder := func(obs *env.Observation, plan *env.Plan) {
		rounds++
		if rounds > roundsToCompare {
			e.OnPlaced = nil
		} else {
			text = fixture.Must(json.Marshal(obs.Snapshot()))
		}
		player.Decide(obs, plan)
	}
	fixture.Must(policy.Play(e, policy.Func(recorder), c.Jobs))
	if compared == 0 {
		t.Error("no round was compared")
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for number := range uint64(6) {
		c := policytest.NewCase(number)
		e := env.New(c.Config)
		p := newBid()
		play := func() { fixture.Must(policy.Play(e, p, c.Jobs)) }
		for range 30 { // This is enough for every buffer to grow.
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
	f.Add([]byte(`{"now_s":90,"nodes":[{"name":"a","cpus":8,"gpus":2},{"gpus":1}],
		"jobs":[{"id":"x","request":{"workers":2},"remaining_s":9,"worker_nodes":["a"]}]}`))
	p := newBid()
	f.Fuzz(func(t *testing.T, text []byte) {
		var s cluster.Snapshot
		if json.Unmarshal(text, &s) != nil {
			return
		}
		decision, err := policy.Answer(p, c.Config, c.Sizer, &s)
		if err == nil && len(decision.Jobs) != len(s.Jobs) {
			t.Errorf("answered %d of %d jobs", len(decision.Jobs), len(s.Jobs))
		}
	})
}
