package experiments

import (
	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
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
