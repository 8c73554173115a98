package agent

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/window"
)

func TestAdvantagesTellTruncationFromTermination(t *testing.T) {
	const traceDecay = 0.99
	step := sample{reward: 1, discount: 0.5, value: 2, nextValue: 10}
	samples := []sample{step, step, step, step}
	samples[1].terminated = true
	samples[3].truncated = true
	estimateAdvantages(samples, traceDecay)
	for i, want := range []float64{4 + 0.5*traceDecay*-1, -1, 4 + 0.5*traceDecay*4, 4} {
		fixture.Near(t, fmt.Sprint("advantage ", i), samples[i].advantage, want, 1e-12)
	}
}

// randomSample returns a sample and logits for it. Unless there is to be a choice, only one action is legal.
func randomSample(rng *rand.Rand, withChoice bool) (*sample, []float32) {
	s := &sample{action: 3, advantage: rng.NormFloat64(), logProbability: -2 + rng.NormFloat64()/2}
	logits := make([]float32, window.Actions)
	for action := range logits {
		logits[action] = float32(rng.NormFloat64())
		s.legal[action] = action == s.action || withChoice && action%5 == 0
		s.advice[action] = s.legal[action] && action < 20
	}
	return s, logits
}

// finiteDifference estimates the derivative, by one logit, of the loss of a minibatch's only sample.
func finiteDifference(batch *minibatch, loss nn.Loss, logits []float32, action int) float64 {
	const step = 1e-3
	original := logits[action]
	unused := make([]float32, len(logits))

	logits[action] = original + step
	loss(0, logits, unused)
	above := batch.stats[0].loss

	logits[action] = original - step
	loss(0, logits, unused)
	below := batch.stats[0].loss

	logits[action] = original
	return (above - below) / (2 * step)
}

func TestLossesMatchFiniteDifferences(t *testing.T) {
	rng := seed.Rand(1)
	for _, entropyBonus := range []float64{1e-4, 0.1} {
		settings := PPOSettings{Minibatch: 1, Clip: NumberOf(0.2), EntropyBonus: NumberOf(entropyBonus)}
		batch := newMinibatch(Learning{PPOSettings: settings})
		losses := map[string]nn.Loss{"imitation": batch.imitationLoss, "PPO": batch.ppoLoss}
		for trial := range 40 {
			s, logits := randomSample(rng, trial > 0)
			batch.samples[0] = s
			for name, loss := range losses {
				derivatives := make([]float32, len(logits))
				loss(0, logits, derivatives)
				for action, got := range derivatives {
					want := finiteDifference(batch, loss, logits, action)
					if !(math.Abs(float64(got)-want) < 2e-3) {
						t.Errorf("%s, trial %d, action %d: derivative %g, want %g", name, trial, action, got, want)
					}
				}
			}
		}
	}
}
