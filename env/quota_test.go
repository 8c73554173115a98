package env_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/policytest"
)

// greedy gives each job in turn as many workers as the plan accepts.
func greedy(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.Jobs {
		for _, point := range j.Class.Frontier {
			plan.Grant(j, point.Shape)
		}
	}
}

func TestBorrowedGPUsAreGivenBack(t *testing.T) {
	c := newCase(small, record(0, 50_000, 2), record(1200, 600, 4))
	c.Config.Quotas = job.AccountValues{{Account: "a", Value: 2}, {Account: "b", Value: 4}}
	c.Jobs[0].Terms.Account = "a"
	c.Jobs[1].Terms.Account = "b"
	results, allocations := play(t, c, greedy)
	var workers []int
	for _, a := range allocationsOf(0, allocations) {
		workers = append(workers, a.Placement.Shape().Workers)
	}
	if !slices.Equal(workers, []int{8, 4, 8}) || results[1].Start != 1200 {
		t.Errorf("the borrower had %v workers, and the lender started at %g", workers, results[1].Start)
	}
}

func TestAccountsThatMustBorrowDoNotBlockEachOther(t *testing.T) {
	c := newCase(small, record(0, 600, 8), record(0, 600, 8))
	c.Config.Quotas = job.AccountValues{{Account: "0", Value: 4}, {Account: "1", Value: 4}}
	for i := range c.Jobs {
		c.Jobs[i].Terms = job.Terms{Account: fmt.Sprint(i), Elasticity: job.Rigid}
	}
	results, _ := play(t, c, greedy)
	if !results[1].Finished || results[1].Start != 660 {
		t.Errorf("the second job's result is %+v", results[1])
	}
}

// A policy that knows nothing of quotas is cut down to them, and loses no job's work by that.
func TestQuotasBindAnyPolicy(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		c := drawCase(r)
		if rapid.Bool().Draw(r, "several pools") {
			c = policytest.NewMixedCase(rapid.Uint64().Draw(r, "mixed case"))
		}
		c.Config.Quotas = job.AccountValues{{Account: "0", Value: 1}, {Account: "1", Value: 3}}
		for i := range c.Jobs {
			c.Jobs[i].Terms.Account = fmt.Sprint(i % 3)
		}
		playAnyPolicy(r, c)
	})
}
