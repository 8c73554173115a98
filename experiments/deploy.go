package experiments

import (
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/settings"
)

// A Deployment is all that is needed to answer snapshots of a real cluster with [policy.Answer].
type Deployment struct {
	// Policy is the scheduler. If it is an io.Closer, the caller must close it after use.
	Policy policy.Policy

	Config env.Config
	Sizer  job.Sizer
}

// Deploy readies an entrant to decide for a real cluster, where no training jobs are at hand.
// A learned policy guesses lengths from its own prior. A heuristic gets the constants that
// the scenario sets, and its defaults for the other constants.
func (s Scenario) Deploy(e Entrant) (*Deployment, error) {
	pinned, err := s.pinnedConstants()
	if err != nil {
		return nil, err
	}
	if e.Heuristic != nil {
		e = e.withConstants(pinned[e.Heuristic.Name], s.GPUPrice)
	}
	s.Prior = &cluster.Prior{}
	if e.Learned != nil {
		s.Prior = e.Learned.Prior
	} else if s.Lengths == "" {
		s.Lengths = env.Unknown // Only a learned policy can depend on stated lengths.
	}
	sizer, _, err := s.Sizer()
	if err != nil {
		return nil, err
	}
	config := e.Config(s.WithDefaultLengths().Config)
	return &Deployment{Policy: e.New(), Config: config, Sizer: sizer}, nil
}

// CheckGPUPrice returns an error if the selection overrides the setting gpu-price of its scenario s with a price that
// the entrant would ignore. In an evaluation such a price still counts in the score, but a real cluster has no score.
func (sel Selection) CheckGPUPrice(e Entrant, s Scenario) error {
	if !slices.ContainsFunc(sel.Overrides, func(a settings.Assignment) bool { return a.Key == "gpu-price" }) {
		return nil
	}
	isTuned := e.Heuristic != nil && e.Heuristic.Name == heuristic.Tuned
	switch {
	case e.Learned != nil && e.Learned.GPUPrice != s.GPUPrice:
		return fault.InSetting("gpu-price", "a learned policy keeps the price that it was trained with, "+
			"which is %.10g; train one with the new price, or use `policy: %s`",
			e.Learned.GPUPrice, heuristic.Tuned)
	case e.Learned == nil && !isTuned && s.GPUPrice != 0:
		return fault.InSetting("gpu-price", "%s takes no account of a price; "+
			"use `policy: %s`, or train a policy with the price", e.Name, heuristic.Tuned)
	}
	return nil
}
