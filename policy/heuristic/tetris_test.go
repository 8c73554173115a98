package heuristic

import (
	"reflect"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy/policytest"
)

func TestTetrisJoinsStepsWithoutChangingThePlan(t *testing.T) {
	weights := tetrisKnobs[0].Values
	for number := range uint64(60) {
		play := func(singleSteps bool) any {
			weight := weights[int(number)%len(weights)]
			p := &tetris{weight: weight, enough: 1, repack: true, singleSteps: singleSteps}
			_, allocations, err := policytest.NewCase(number).Play(p)
			fixture.Check(t, err)
			return allocations
		}
		if !reflect.DeepEqual(play(false), play(true)) {
			t.Errorf("case %d goes differently if steps are joined", number)
		}
	}
}
