// Package policytest checks that a policy keeps to the rules.
package policytest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// Test plays new policies on a few dozen cases, some with several GPU types. It reports the first in which a
// node is over capacity, a job is unfinished or did other work than its own, the
// observation is changed, or a second play goes differently.
func Test(newPolicy func() policy.Policy) error {
	for number := range uint64(24) {
		if err := NewCase(number).test(newPolicy); err != nil {
			return fmt.Errorf("case %d: %w", number, err)
		}
	}
	for number := range uint64(8) {
		if err := NewMixedCase(number).test(newPolicy); err != nil {
			return fmt.Errorf("mixed case %d: %w", number, err)
		}
	}
	return nil
}

func (c Case) test(newPolicy func() policy.Policy) error {
	p := newPolicy()
	results, allocations, err := c.Play(readOnly(p))
	if err != nil {
		return err
	}
	for _, second := range []policy.Policy{p, newPolicy()} {
		again, _, err := c.Play(second)
		if err != nil {
			return fmt.Errorf("a second play failed: %w", err)
		}
		if !slices.Equal(results, again) {
			return errors.New("a second play gave other results")
		}
	}
	return errors.Join(c.CheckCapacity(allocations), c.CheckWork(results, allocations))
}

// readOnly returns a policy that decides as p does, and fails if p writes to its observation.
func readOnly(p policy.Policy) policy.Func {
	return func(obs *env.Observation, plan *env.Plan) {
		before := obs.Snapshot()
		p.Decide(obs, plan)
		if !reflect.DeepEqual(before, obs.Snapshot()) {
			plan.Abort(errors.New("the policy changed its observation"))
		}
	}
}

// Random returns a policy that asks for random shapes, some on named nodes, and changes its mind now and then.
func Random(key uint64) policy.Func {
	return func(obs *env.Observation, plan *env.Plan) {
		rng := seed.Rand(key, uint64(obs.Now/300))
		for _, i := range rng.Perm(len(obs.Jobs)) {
			j := obs.Jobs[i]
			shape := j.Class.Min.Add(job.Shape{Workers: rng.IntN(6), PS: rng.IntN(4) * j.Class.Min.PS})
			switch rng.IntN(4) {
			case 0:
				plan.GrantOn(j, rng.IntN(len(obs.Nodes)), shape)
				plan.GrantOn(j, rng.IntN(len(obs.Nodes)), job.Shape{Workers: 1})
			case 1:
				plan.Grant(j, j.Class.Min)
			default:
				plan.Grant(j, shape)
			}
		}
	}
}
