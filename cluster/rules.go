package cluster

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
)

// Rules bind every policy, as each job's [job.Terms] do. The zero value has no limits.
//
// Where two rules conflict, a pinned job comes first, and the longest wait second. To start an
// overdue job, the state may thus exceed a quota, or stop a job that has no restarts left.
type Rules struct {
	// MaxWait is the longest time for which a job may be parked. The job is then started at its smallest
	// shape, and keeps that for a turn. It waits longer only if pinned jobs, and the turns
	// of earlier jobs, leave no room for it.
	MaxWait float64

	// RestartsPerDay is how often a job may be restarted within any 24 hours. A running job
	// that has used up its restarts keeps what it holds.
	RestartsPerDay int

	// Quotas gives the GPUs that each account may hold. An account may borrow more, but only
	// GPUs that no job within a quota asks for. An account with no quota, or one of 0, has no limit.
	Quotas map[string]int
}

// SetRules replaces the rules, from the next observation on.
func (s *State) SetRules(rules Rules) {
	s.settings.Rules = rules
	s.observed = false
	s.quotas.open(rules.Quotas, len(s.nodes.packers))
	for _, e := range s.jobs {
		e.account = s.quotas.accounts[e.Terms.Account]
		s.staysEnd = max(s.staysEnd, s.outOfRestartsUntil(e))
	}
}

// applyRules decides which jobs and resources are the policy's in this round.
func (s *State) applyRules() {
	s.nodes.offerAll()
	mayHide := s.withTerms > 0 || s.now < s.staysEnd || s.nodes.offeredTotal.GPUs == 0
	if mayHide || s.anyHidden {
		s.hideFixedJobs()
	}
}

// hideFixedJobs leaves in the observation only the jobs on which a policy can decide.
// If the jobs that must stay hold every GPU, there are none.
func (s *State) hideFixedJobs() {
	for _, e := range s.jobs {
		e.staying = s.mustStay(e)
		if e.staying {
			s.nodes.withhold(e.class, e.Placement)
		}
	}
	noGPUs := s.nodes.offeredTotal.GPUs == 0
	s.anyHidden = false
	anyLeft := false
	for _, e := range s.jobs {
		wasVisible := e.visible
		switch {
		case e.outOfTime():
			e.hide(job.Shape{}, job.Resources{})
		case noGPUs || e.staying:
			e.hide(e.Held.Shape, e.Held.Demand)
		case !e.visible:
			s.reveal(e)
		}
		s.anyHidden = s.anyHidden || !e.visible
		anyLeft = anyLeft || wasVisible && !e.visible
	}
	if anyLeft {
		s.obs.dropInvisible()
	}
}

// hasTerms reports whether a job's terms can ever take it out of the observation.
func (e *entry) hasTerms() bool {
	return e.Terms.Elasticity == job.Pinned || e.Terms.TimeLimit > 0
}

// hide takes a job out of the observation, and grants it a shape in the policy's stead.
func (e *entry) hide(shape job.Shape, demand job.Resources) {
	e.visible = false
	g := &e.grant
	g.shape = shape
	g.demand = demand
	g.pool = e.Pool
	g.batch = 0
	g.named = g.named[:0]
	g.listed = false
}

// mustStay reports whether a job has to keep what it holds.
func (s *State) mustStay(e *entry) bool {
	if !e.Running() || e.outOfTime() {
		return false
	}
	return e.Terms.Elasticity == job.Pinned || s.now < e.turnEnds || s.now < s.outOfRestartsUntil(e)
}

// A Rule names one of the [Rules], or one of a job's terms, as the reason for what a job has.
type Rule string

// The values of [Rule].
const (
	PinnedRule    Rule = "pinned"     // The job is pinned, and has started.
	TimeLimitRule Rule = "time-limit" // The job has done all the work that its time limit allows.
	TurnRule      Rule = "turn"       // The job had waited as long as it may, and is having its turn.
	RestartsRule  Rule = "restarts"   // The job has used up its restarts.
	NoGPUsRule    Rule = "no-gpus"    // The jobs that must stay hold every GPU.
)

// ruleOf returns the rule that decided for a job in the round that has just been placed, if any did.
func (s *State) ruleOf(e *entry) Rule {
	switch {
	case e.Running() && s.now < e.turnEnds && (e.visible || e.Terms.Elasticity != job.Pinned):
		return TurnRule
	case e.visible:
		return ""
	case e.outOfTime():
		return TimeLimitRule
	case e.Running() && e.Terms.Elasticity == job.Pinned:
		return PinnedRule
	case e.staying:
		return RestartsRule
	}
	return NoGPUsRule
}

// outOfTime reports whether a job has done all the work that its time limit allows.
func (e *entry) outOfTime() bool {
	return e.Terms.TimeLimit > 0 && e.workDone >= e.Terms.TimeLimit
}

const secondsPerDay = 24 * 60 * 60

// outOfRestartsUntil returns the time from which a job has a restart left. To stop a job that has
// none would need one more restart later, so a job that the policy has parked always has one left.
func (s *State) outOfRestartsUntil(e *entry) float64 {
	limit := s.settings.Rules.RestartsPerDay
	if limit == 0 || len(e.restartTimes) < limit {
		return math.Inf(-1)
	}
	return e.restartTimes[len(e.restartTimes)-limit] + secondsPerDay
}

// restartsUsed returns the value of [Job.RestartsUsed].
func (s *State) restartsUsed(e *entry) float64 {
	limit := s.settings.Rules.RestartsPerDay
	for i, time := range e.restartTimes {
		if time > s.now-secondsPerDay && limit > 0 {
			return float64(len(e.restartTimes)-i) / float64(limit)
		}
	}
	return 0
}

// countRestart notes a restart, which must be the job's latest, if restarts are limited.
func (s *State) countRestart(e *entry, time float64) {
	limit := s.settings.Rules.RestartsPerDay
	if limit == 0 {
		return
	}
	if len(e.restartTimes) >= limit {
		e.restartTimes = slices.Delete(e.restartTimes, 0, 1)
	}
	e.restartTimes = append(e.restartTimes, time)
	s.staysEnd = max(s.staysEnd, s.outOfRestartsUntil(e))
}
