package window_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
	"github.com/allot-sched/allot/policy/window"
)

// follow plays a case by always taking the first advised action.
func follow(c policytest.Case, teacher policy.Func) (e *window.Env, reward float64) {
	e = window.NewEnv(c.Config)
	e.Teacher = teacher
	e.Reset(c.Jobs)
	for {
		advice := e.Advice()
		step := fixture.Must(e.Step(slices.Index(advice[:], true)))
		reward += step.Reward
		if step.Done() {
			return e, reward
		}
	}
}

func ExampleEnv() {
	c := policytest.NewCase(0)
	e := window.NewEnv(c.Config)
	state := e.Reset(c.Jobs)
	for done := false; !done; {
		step, err := e.Step(slices.Index(state.Legal[:], true)) // An agent would look at state.Features.
		done = err != nil || step.Done()
	}
	fmt.Println("finished:", e.Results()[0].Finished)
	// Output: finished: true
}

func TestAdviceLeadsToTheTeachersSchedule(t *testing.T) {
	for number := uint64(0); number < 20; number += 2 {
		c := policytest.NewCase(number)
		c.Config.Nodes = 1 // On more nodes, the order of grants changes placements.
		for i, j := range c.Jobs {
			c.Sizer.Cluster.Nodes = 1
			c.Jobs[i] = fixture.Must(c.Sizer.Size(j.Record))
		}
		want, _, err := c.Play(policy.Func(heuristic.SRTF))
		fixture.Check(t, err)
		e, reward := follow(c, heuristic.SRTF)
		if !slices.Equal(e.Results(), want) {
			t.Errorf("case %d: following the advice gives other results", number)
		}

		// The rewards count the time that jobs lose against their peak speeds, from the first round on.
		lost := c.Jobs[0].Submit - math.Ceil(c.Jobs[0].Submit/60)*60
		for i, j := range c.Jobs {
			lost += want[i].JCT() - j.Work/j.Class.Peak().Speed
		}
		fixture.Near(t, "the sum of rewards", 1+reward*-60, 1+lost, 1e-4)
	}
}

func TestIllegalActionIsRefused(t *testing.T) {
	c := policytest.NewCase(0)
	e := window.NewEnv(c.Config)
	e.Reset(c.Jobs)
	for _, action := range []int{-1, window.Actions, window.Stop, window.AddPS} {
		_, err := e.Step(action)
		fixture.Refused(t, err, "not legal")
		if !errors.Is(err, window.ErrIllegal) {
			t.Errorf("action %d: %v does not wrap ErrIllegal", action, err)
		}
	}
}

func TestSoftmaxStaysFinite(t *testing.T) {
	logits := [window.Actions]float32{3e38, -3e38, 1e30, 1e30}
	var probabilities [window.Actions]float32
	for _, legal := range [][]int{{1}, {0, 1}, {1, 2, 3}} {
		var mask window.Mask
		for _, a := range legal {
			mask[a] = true
		}
		logSum := mask.Softmax(probabilities[:], logits[:])
		var sum float32
		for _, a := range legal {
			sum += probabilities[a]
		}
		if sum != 1 || math.IsInf(logSum, 0) || math.IsNaN(logSum) {
			t.Errorf("with %v legal: probabilities sum to %g, and the log sum is %g", legal, sum, logSum)
		}
	}
}
