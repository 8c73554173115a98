package agent

import (
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/window"
	"github.com/allot-sched/allot/traces"
)

// A sample is one action of the window agent, and what came of it.
type sample struct {
	legal, advice  window.Mask
	action         int
	logProbability float64
	reward         float64
	discount       float64 // of what follows
	terminated     bool    // nothing follows
	truncated      bool    // something would follow, but was not played

	value, nextValue  float64 // the critic's, before and after
	advantage, target float64
}

// Discounting is by simulated time, so that a round with many actions is not
// made to look long.
const (
	discountPerSlot = 0.95
	traceDecay      = 0.99 // GAE's lambda, for each action; near 1, since a round has hundreds
)

// estimateAdvantages is generalised advantage estimation (Schulman et al., 2016)
// over one environment's samples. After a termination the future is worth nothing;
// after a truncation it is worth what the critic says.
func estimateAdvantages(samples []sample) {
	later := 0.0
	for i := len(samples) - 1; i >= 0; i-- {
		s := &samples[i]
		future := s.nextValue + traceDecay*later
		if s.terminated {
			future = 0
		} else if s.truncated {
			future = s.nextValue
		}
		s.advantage = s.reward + s.discount*future - s.value
		s.target, later = s.advantage+s.value, s.advantage
	}
}

// A squad is environments that step together, so that the network gets batches.
type squad struct {
	envs   [squadSize]*window.Env
	states [squadSize]*window.State
	jobs   [squadSize][]job.Job

	samples  []sample  // horizon for each environment
	features []float32 // a row for each sample, then one for each state after a truncation
	cut      []int     // the samples before those states

	in     [squadSize * window.Features]float32
	logits [squadSize * window.Actions]float32

	// Of the rounds that were played to their end: their job-decisions, and the slots that jobs lost.
	decisions int
	lost      float64
	unsettled [squadSize]float64 // the rewards of the present rounds
}

// restart begins an episode at a random moment. Rollouts are far shorter than
// episodes, and would otherwise see only empty clusters.
func (q *squad) restart(k int, sampler traces.Sampler, rng *rand.Rand) error {
	q.jobs[k] = sampler.Draw(q.jobs[k], rng)
	q.states[k], q.unsettled[k] = q.envs[k].Reset(q.jobs[k]), 0
	jobs := q.jobs[k]
	return q.envs[k].Skip(jobs[min(rng.IntN(len(jobs)+len(jobs)/2), len(jobs)-1)].Submit)
}

// play fills the samples. Each action is the teacher's with the given chance.
func (q *squad) play(net nn.Network, sampler traces.Sampler, teacherShare float64, rng *rand.Rand) error {
	q.samples, q.features = scratch.Grow(q.samples, squadSize*horizon), scratch.Grow(q.features, squadSize*horizon*window.Features)
	q.cut, q.decisions, q.lost = q.cut[:0], 0, 0
	for t := range horizon {
		for k := range q.envs {
			if t == 0 || q.samples[k*horizon+t-1].terminated || q.samples[k*horizon+t-1].truncated {
				if err := q.restart(k, sampler, rng); err != nil {
					return err
				}
			}
			copy(q.in[k*window.Features:], q.states[k].Features[:])
			copy(q.features[(k*horizon+t)*window.Features:], q.states[k].Features[:])
		}
		if err := net.Forward(q.logits[:], q.in[:], nil); err != nil {
			return err
		}
		for k := range q.envs {
			if err := q.act(k, t, rng.Float64() < teacherShare, rng); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *squad) act(k, t int, advised bool, rng *rand.Rand) error {
	s, logits := &q.samples[k*horizon+t], q.logits[k*window.Actions:][:window.Actions]
	*s = sample{legal: q.states[k].Legal, advice: q.envs[k].Advice()}
	choices := &s.legal
	if advised {
		choices = &s.advice
	}
	var probabilities [window.Actions]float32
	logSum := choices.Softmax(probabilities[:], logits)
	s.action = choices.Best(logits)
	left := rng.Float32()
	for a, p := range probabilities {
		if left -= p; left < 0 {
			s.action = a
			break
		}
	}
	step, err := q.envs[k].Step(s.action)
	s.logProbability, s.reward, s.discount = float64(logits[s.action])-logSum, step.Reward, math.Pow(discountPerSlot, step.Slots)
	s.terminated, s.truncated = step.Done(), !step.Done() && t == horizon-1
	if q.unsettled[k] += step.Reward; step.Decisions > 0 {
		q.decisions, q.lost, q.unsettled[k] = q.decisions+step.Decisions, q.lost-q.unsettled[k], 0
	}
	if s.truncated {
		q.cut, q.features = append(q.cut, k*horizon+t), append(q.features, q.states[k].Features[:]...)
	}
	return err
}

// judge sets the samples' values, from the critic's for each row of features, and their advantages.
func (q *squad) judge(values []float32) {
	for i := range q.samples {
		q.samples[i].value, q.samples[i].nextValue = valueScale*float64(values[i]), valueScale*float64(values[i+1])
	}
	for n, i := range q.cut {
		q.samples[i].nextValue = valueScale * float64(values[len(q.samples)+n])
	}
	estimateAdvantages(q.samples)
}
