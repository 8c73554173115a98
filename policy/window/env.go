package window

import (
	"fmt"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// An Env is the simulator with one discrete action a step.
//
// Its reward is minus the slots that jobs lose against their peak speed. Over an
// episode that is minus the total JCT, plus a constant, but it comes much sooner:
// each action is paid for the speed that it adds, and the round's end settles up.
type Env struct {
	// Teacher, if set, is asked at the start of each round, for [Env.Advice].
	Teacher policy.Policy

	sim     *env.Env
	obs     *env.Observation
	round   round
	targets []job.Shape // the teacher's, by job
	paid    float64     // in this round
	running []progress
}

// progress is what a running job stands to do in a round.
type progress struct{ from, rate, peakTime float64 }

// A Step says what followed from an action.
type Step struct {
	env.Step

	// Slots is the time that passed. It is 0 unless the action ended a round,
	// and then Decisions counts the round's jobs.
	Slots     float64
	Decisions int
}

// NewEnv returns an environment with the simulator's settings.
func NewEnv(c env.Config) *Env {
	e := &Env{sim: env.New(c)}
	e.sim.OnPlaced = func(obs *env.Observation) {
		e.running = e.running[:0]
		for _, j := range obs.Jobs {
			e.running = append(e.running, progress{max(obs.Now, j.Ready), j.Held.Rate, env.PeakTime(j)})
		}
	}
	return e
}

// Reset starts an episode. The state is the same one for every step.
func (e *Env) Reset(jobs []job.Job) *State {
	e.obs = e.sim.Reset(jobs)
	e.startRound()
	return &e.round.State
}

// Skip lets the teacher play the rounds before a time. The time must not be
// after the last submission, so that the episode goes on.
func (e *Env) Skip(until float64) error {
	e.sim.Plan().Clear()
	for e.obs.Now < until {
		e.Teacher.Decide(e.obs, e.sim.Plan())
		if _, err := e.sim.Step(); err != nil {
			return err
		}
	}
	e.startRound()
	return nil
}

func (e *Env) startRound() {
	plan := e.sim.Plan()
	if e.targets = e.targets[:0]; e.Teacher != nil {
		e.Teacher.Decide(e.obs, plan)
		for _, j := range e.obs.Jobs {
			e.targets = append(e.targets, plan.Granted(j))
		}
		plan.Clear()
	}
	e.paid = 0
	e.round.start(e.obs, plan)
}

// Step takes an action, which must be legal.
func (e *Env) Step(action int) (s Step, err error) {
	if action < 0 || action >= Actions || !e.round.Legal[action] {
		return s, fmt.Errorf("action %d is not legal in this state", action)
	}
	before, start, jobs := e.round.rate(), e.obs.Now, len(e.obs.Jobs)
	if !e.round.act(action) {
		if action != Stop {
			s.Reward = e.round.rate() - before
			e.paid += s.Reward
		}
		return s, nil
	}
	if s.Step, err = e.sim.Step(); err != nil {
		return s, err
	}
	for _, p := range e.running {
		s.Reward += min(p.rate*max(e.obs.Now-p.from, 0), p.peakTime)
	}
	s.Reward, s.Slots, s.Decisions = s.Reward/e.obs.Slot-e.paid, (e.obs.Now-start)/e.obs.Slot, jobs
	if !s.Done() {
		e.startRound()
	}
	return s, nil
}

// Advice returns the actions that lead toward the teacher's plan: those that add
// only tasks that it granted too, or stopping once there are none.
func (e *Env) Advice() (good Mask) {
	good[Stop] = true
	for action, legal := range e.round.Legal[:Stop] {
		if legal {
			s, _ := e.round.after(action)
			good[action] = e.targets[e.round.window[action/kinds].Index].Holds(s)
			good[Stop] = good[Stop] && !good[action]
		}
	}
	if good[Stop] && !e.round.Legal[Stop] {
		return e.round.Legal
	}
	return good
}

// Results is [env.Env.Results].
func (e *Env) Results() []env.Result { return e.sim.Results() }
