package env_test

import (
	"fmt"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy/policytest"
)

func TestScores(t *testing.T) {
	results := []env.Result{
		{Submit: 10, Finish: 110, Alone: 50, GPUSeconds: 3600},
		{Submit: 20, Finish: 320, Alone: 300},
	}
	for _, test := range []struct {
		name     env.ObjectiveName
		gpuPrice float64
		want     float64
	}{
		{name: env.JCT, want: 200},
		{name: env.JCT, gpuPrice: 10, want: 205},
		{name: env.Slowdown, want: 1.5},
		{name: env.P99, want: 300},
		{name: env.MinMakespan, gpuPrice: 10, want: 315},
	} {
		objective := env.Config{Measure: test.name, GPUPrice: test.gpuPrice}.Objective()
		fixture.Near(t, objective.String(), env.Score(objective, results), test.want, 1e-12)
	}
}

func TestRewardsSumToMinusTheCost(t *testing.T) {
	for number := range uint64(12) {
		c := policytest.NewCase(number)
		for i := range c.Jobs {
			c.Jobs[i].Submit += 25 // The first job then waits to be seen, which counts too.
		}
		for _, name := range []env.ObjectiveName{env.JCT, env.Slowdown, env.MinMakespan} {
			c.Config.Measure = name
			c.Config.GPUPrice = 500
			jobs := float64(len(c.Jobs))
			if name == env.MinMakespan {
				c.Config.GPUPrice = 0
				jobs = 1
			}
			e := env.New(c.Config)
			reward, _ := playForReward(e, c.Jobs, policytest.Random(number))
			cost := jobs * env.Score(c.Config.Objective(), e.Results())
			fixture.Near(t, fmt.Sprintf("minus the rewards for %s in case %d", name, number), -reward, cost, 1e-9)
		}
	}
}
