// Package policy defines what a scheduler is, and plays one on the simulator.
// The built-in schedulers are in its subpackages.
package policy

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A Policy is a scheduler. It may keep scratch memory, and so serves one
// goroutine, but it should decide from the observation alone: then it can be
// repeated, and can answer a snapshot of a real cluster.
type Policy interface {
	Decide(obs *env.Observation, plan *env.Plan)
}

// Func makes a Policy of a function.
type Func func(obs *env.Observation, plan *env.Plan)

// Decide calls f.
func (f Func) Decide(obs *env.Observation, plan *env.Plan) { f(obs, plan) }

// Play runs one episode, whose results e then holds. It returns the number of
// job-decisions: one for each job in each round.
func Play(e *env.Env, p Policy, jobs []job.Job) (decisions int, err error) {
	obs := e.Reset(jobs)
	for step := (env.Step{}); err == nil && !step.Done(); step, err = e.Step() {
		decisions += len(obs.Jobs)
		p.Decide(obs, e.Plan())
	}
	return decisions, err
}

// Answer returns a policy's decision for a snapshot of a cluster, placed on its
// nodes by the simulator.
func Answer(p Policy, c env.Config, z job.Sizer, s *env.Snapshot) (*env.Decision, error) {
	e, obs, err := env.Restore(c, z, s)
	if err != nil {
		return nil, err
	}
	if len(obs.Jobs) > 0 && obs.Capacity.GPUs > 0 {
		p.Decide(obs, e.Plan())
	} else { // Jobs that were set aside may hold every GPU.
		for _, j := range obs.Jobs {
			e.Plan().Grant(j, j.Held.Shape)
		}
	}
	if err := e.Place(); err != nil {
		return nil, err
	}
	return obs.Decision(), nil
}
