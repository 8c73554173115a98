package agent

import (
	"math"

	"github.com/allot-sched/allot/policy/window"
)

// maxLogRatio caps the logarithm of PPO's probability ratio, so that the ratio cannot overflow.
const maxLogRatio = 10

// A minibatch holds the samples of one gradient step. Its losses are of the type [nn.Loss].
type minibatch struct {
	clip         float64
	entropyBonus float64
	valueScale   float64

	samples  []*sample
	features []float32   // Each sample has a row of features.
	stats    []lossStats // The actor's loss records each sample's statistics here.
}

func newMinibatch(settings Learning) *minibatch {
	return &minibatch{
		clip:         settings.Clip.Value,
		entropyBonus: settings.EntropyBonus.Value,
		valueScale:   settings.Credit.valueScale(),
		samples:      make([]*sample, settings.Minibatch),
		features:     make([]float32, settings.Minibatch*window.Features),
		stats:        make([]lossStats, settings.Minibatch),
	}
}

// lossStats holds what the actor's loss measures of one sample, or the sum or mean of that over many samples.
type lossStats struct {
	loss    float64
	entropy float64
	kl      float64 // This estimates the KL divergence from the policy that collected the sample.
	clipped float64 // This is 1 if the probability ratio is outside the clipping range.
}

func (s *lossStats) add(other lossStats) {
	s.loss += other.loss
	s.entropy += other.entropy
	s.kl += other.kl
	s.clipped += other.clipped
}

func (s lossStats) dividedBy(n float64) lossStats {
	return lossStats{loss: s.loss / n, entropy: s.entropy / n, kl: s.kl / n, clipped: s.clipped / n}
}

// featureRow returns one row of a matrix of the window agent's features.
func featureRow(features []float32, row int) []float32 {
	return features[row*window.Features:][:window.Features]
}

// actionRow returns one row of a matrix that has a column for each of the window agent's actions.
func actionRow(matrix []float32, row int) []float32 {
	return matrix[row*window.Actions:][:window.Actions]
}

// softmaxWithEntropy writes the probabilities of the legal actions. It returns their entropy,
// and the logarithm of the softmax's denominator, so that log p(a) = logits[a] - logSum.
func softmaxWithEntropy(probabilities, logits []float32, legal *window.Mask) (logSum, entropy float64) {
	logSum = legal.Softmax(probabilities, logits)
	for action, probability := range probabilities {
		entropy -= float64(probability) * (float64(logits[action]) - logSum)
	}
	return logSum, entropy
}

// imitationLoss is minus the log probability of taking any of the advised actions. The order in
// which a teacher's tasks are handed out does not matter, so the agent is not made to learn an order.
//
// The derivative by a logit is the action's probability among the legal actions, less its
// probability among the advised actions.
func (b *minibatch) imitationLoss(first int, out, dOut []float32) {
	for row := range len(out) / window.Actions {
		s := b.samples[first+row]
		logits := actionRow(out, row)
		derivatives := actionRow(dOut, row)
		logSum, entropy := softmaxWithEntropy(derivatives, logits, &s.legal)

		var advised [window.Actions]float32
		advisedLogSum := s.advice.Softmax(advised[:], logits)
		for action := range derivatives {
			derivatives[action] -= advised[action]
		}
		b.stats[first+row] = lossStats{loss: logSum - advisedLogSum, entropy: entropy}
	}
}

// ppoLoss is minus the clipped surrogate objective, less the entropy bonus. With A the advantage,
// and r the action's probability now over its probability when it was taken,
//
//	loss = -min(r*A, clamp(r, 1-clip, 1+clip)*A) - entropyBonus*entropy
func (b *minibatch) ppoLoss(first int, out, dOut []float32) {
	for row := range len(out) / window.Actions {
		b.stats[first+row] = b.ppoSampleLoss(actionRow(dOut, row), actionRow(out, row), b.samples[first+row])
	}
}

// ppoSampleLoss writes the derivatives of one sample's PPO loss by its logits, and returns its statistics.
func (b *minibatch) ppoSampleLoss(derivatives, logits []float32, s *sample) lossStats {
	logSum, entropy := softmaxWithEntropy(derivatives, logits, &s.legal)
	logRatio := min(float64(logits[s.action])-logSum-s.logProbability, maxLogRatio)
	ratio := math.Exp(logRatio)
	clippedRatio := min(max(ratio, 1-b.clip), 1+b.clip)
	stats := lossStats{
		loss:    -min(ratio*s.advantage, clippedRatio*s.advantage) - b.entropyBonus*entropy,
		entropy: entropy,
		kl:      ratio - 1 - logRatio,
	}

	// The slope is the surrogate's derivative by the log probability of the action that was
	// taken. It is 0 once the ratio has left the clipping range in the advantage's direction.
	slope := ratio * s.advantage
	if math.Abs(ratio-1) > b.clip {
		stats.clipped = 1
		if (ratio > 1) == (s.advantage > 0) {
			slope = 0
		}
	}

	// The derivative by logit a is p(a) * (slope + entropyBonus*(log p(a) + entropy)), less
	// the slope for the action that was taken. The derivatives hold p(a) at this point.
	for action := range derivatives {
		logProbability := float64(logits[action]) - logSum
		derivatives[action] *= float32(slope + b.entropyBonus*(logProbability+entropy))
	}
	derivatives[s.action] -= float32(slope)
	return stats
}

// valueLoss is half the squared difference between the critic's output and its target.
func (b *minibatch) valueLoss(first int, out, dOut []float32) {
	for row, value := range out {
		dOut[row] = value - float32(b.samples[first+row].target/b.valueScale)
	}
}
