package agent

import (
	"gonum.org/v1/gonum/floats"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/policy/bid"
)

// combined is the default learner of the bid policy. It first learns from marginal values, which is quick and
// needs few episodes. It then goes on by evolution strategies, which are slower but take everything into account.
type combined struct {
	run       *Run
	gradient  Learner
	evolution *evolution
}

func newCombined(run *Run) (Learner, error) {
	if run.checkGradientApplies() != nil {
		if run.Learning().changesGradient() {
			run.say("Evolution runs alone, so `value-iterations`, `value-episodes` and `value-rate` have no effect.")
		}
		return newEvolution(run)
	}
	g, err := newGradient(run)
	if err != nil {
		return nil, err
	}
	return &combined{run: run, gradient: g, evolution: makeEvolution(run)}, nil
}

// checkGradientApplies returns an error unless the run can learn from marginal values.
func (r *Run) checkGradientApplies() error {
	if !bid.HasValueNetwork(r.Spec()) {
		return fault.InSetting("learner", "%s needs the built-in network, a `width` of 2 or more, "+
			"and no `init` of format version 1", Gradient)
	}
	for _, s := range r.sources {
		if c := &s.training; c.Measure != env.JCT && c.Measure != "" || c.GPUPrice != 0 {
			return fault.InSetting("learner", "%s learns only `objective: jct`, with no `gpu-price`", Gradient)
		}
	}
	return nil
}

// Candidate returns the candidate of the learner whose turn it is.
func (c *combined) Candidate() []float32 {
	if c.run.checkpoint.Iteration <= c.run.Learning().ValueIterations {
		return c.gradient.Candidate()
	}
	return c.evolution.Candidate()
}

// Step takes a step of the learner whose turn it is.
func (c *combined) Step(iteration int, m *Metrics) error {
	first := c.run.Learning().ValueIterations + 1
	if iteration < first {
		return c.gradient.Step(iteration, m)
	}
	if iteration == first {
		if err := c.handOver(iteration); err != nil {
			return err
		}
	}
	return c.evolution.Step(iteration, m)
}

// handOver lets evolution start from the gradient learner's policy, unless
// the run's starting policy does better on the same fresh training episodes.
func (c *combined) handOver(iteration int) error {
	contenders := [2][]float32{c.evolution.Candidate(), c.gradient.Candidate()}
	differences, err := c.run.playPairs(c.run.Learning().Pairs, streamHandOver, iteration, func(e *Episode) {
		e.Weights = contenders[e.Index%2]
	})
	if err != nil {
		return err
	}
	if floats.Sum(differences) > 0 {
		c.evolution.restartFrom(contenders[1])
	}
	return nil
}
