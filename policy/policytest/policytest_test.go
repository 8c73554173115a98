package policytest_test

import (
	"fmt"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

func ExampleTest() {
	fmt.Println(policytest.Test(func() policy.Policy { return policy.Func(heuristic.SRTF) }))
	// Output: <nil>
}

func TestCatchesFaults(t *testing.T) {
	rounds := 0
	for says, faulty := range map[string]policy.Func{
		"finished: false": func(*env.Observation, *env.Plan) {},
		"changed its observation": func(obs *env.Observation, _ *env.Plan) {
			obs.Jobs[0].Service++
		},
		"second play": func(obs *env.Observation, plan *env.Plan) {
			rounds++
			if rounds%7 > 0 {
				heuristic.SRTF(obs, plan)
			}
		},
	} {
		fixture.Refused(t, policytest.Test(func() policy.Policy { return faulty }), says)
	}
}
