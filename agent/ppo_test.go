package agent

import (
	"fmt"
	"math"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/window"
)

func TestAdvantagesTellTruncationFromTermination(t *testing.T) {
	step := sample{reward: 1, discount: 0.5, value: 2, nextValue: 10}
	samples := []sample{step, step, step, step}
	samples[1].terminated, samples[3].truncated = true, true
	estimateAdvantages(samples)
	for i, want := range []float64{4 + 0.5*traceDecay*-1, -1, 4 + 0.5*traceDecay*4, 4} {
		fixture.Near(t, fmt.Sprint("advantage ", i), samples[i].advantage, want, 1e-12)
	}
}

func TestLossesMatchFiniteDifferences(t *testing.T) {
	rng := seed.Rand(1)
	for trial := range 40 {
		s := &sample{action: 3, advantage: rng.NormFloat64(), logProbability: -2 + rng.NormFloat64()/2}
		logits, d, unused := make([]float32, window.Actions), make([]float32, window.Actions), make([]float32, window.Actions)
		for a := range logits {
			logits[a] = float32(rng.NormFloat64())
			s.legal[a] = a == s.action || trial > 0 && a%5 == 0 // one legal action, at first
			s.advice[a] = s.legal[a] && a < 20
		}
		p := &ppo{batch: []*sample{s}, measured: make([]measures, 1)}
		for name, loss := range map[string]nn.Loss{"imitation": p.imitationLoss, "PPO": p.ppoLoss} {
			loss(0, logits, d)
			for a, x := range logits {
				at := func(logit float32) float64 {
					logits[a] = logit
					loss(0, logits, unused)
					logits[a] = x
					return p.measured[0].loss
				}
				if want := (at(x+1e-3) - at(x-1e-3)) / 2e-3; !(math.Abs(float64(d[a])-want) < 2e-3) {
					t.Errorf("%s, trial %d, action %d: derivative %g, finite difference %g", name, trial, a, d[a], want)
				}
			}
		}
	}
}
