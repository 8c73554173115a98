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
	// MaxWait is the longest time for which a job may be parked while later jobs run.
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
}

// applyRules decides which jobs and resources are the policy's in this round.
func (s *State) applyRules() {
	s.nodes.offerAll()
	mayHide := s.withTerms > 0 || s.settings.Rules.RestartsPerDay > 0 || s.nodes.offeredTotal.GPUs == 0
	if mayHide || s.anyHidden {
		s.hideFixedJobs()
	}
	s.plan.quotas.open(s.settings.Rules.Quotas, s.jobs)
}

// hideFixedJobs leaves in the observation only the jobs on which a policy can decide.
// If the jobs that must stay hold every GPU, there are none.
func (s *State) hideFixedJobs() {
	for _, e := range s.jobs {
		if s.mustStay(e) {
			s.nodes.withhold(e.class, e.Placement)
		}
	}
	noGPUs := s.nodes.offeredTotal.GPUs == 0
	s.anyHidden = false
	for _, e := range s.jobs {
		switch {
		case e.outOfTime():
			e.hide(job.Shape{})
		case noGPUs || s.mustStay(e):
			e.hide(e.Held.Shape)
		case !e.visible:
			s.reveal(e)
		}
		s.anyHidden = s.anyHidden || !e.visible
	}
	s.obs.dropInvisible()
}

// hasTerms reports whether a job's terms can ever take it out of the observation.
func (e *entry) hasTerms() bool {
	return e.Terms.Elasticity == job.Pinned || e.Terms.TimeLimit > 0
}

// hide takes a job out of the observation, and grants it a shape in the policy's stead.
func (e *entry) hide(shape job.Shape) {
	e.visible = false
	e.grant = grant{
		shape:  shape,
		demand: e.class.Model.Demand(shape),
		pool:   e.Pool,
		named:  e.grant.named[:0],
	}
}

// mustStay reports whether a job has to keep what it holds.
func (s *State) mustStay(e *entry) bool {
	if !e.Running() || e.outOfTime() {
		return false
	}
	return e.Terms.Elasticity == job.Pinned || s.outOfRestarts(e)
}

// outOfTime reports whether a job has done all the work that its time limit allows.
func (e *entry) outOfTime() bool {
	return e.Terms.TimeLimit > 0 && e.workDone >= e.Terms.TimeLimit
}

// outOfRestarts reports whether a job has used up its restarts. To stop such a job would
// need one more restart later, so a job that waits always has a restart left.
func (s *State) outOfRestarts(e *entry) bool {
	const day = 24 * 60 * 60
	e.restartTimes = slices.DeleteFunc(e.restartTimes, func(time float64) bool { return time <= s.now-day })
	limit := s.settings.Rules.RestartsPerDay
	return limit > 0 && len(e.restartTimes) >= limit
}

// overdueAt returns the last slot boundary at which a job can be started within the longest wait.
func (s *State) overdueAt(e *entry) int64 {
	return int64((e.Progressed + s.settings.Rules.MaxWait) / s.settings.Slot)
}

// NextOverdue returns the next slot boundary at which a waiting job must be started, so that
// a round is due then even if nothing else happens. It returns [math.MaxInt64] if there is none.
func (s *State) NextOverdue() int64 {
	next := int64(math.MaxInt64)
	if s.settings.Rules.MaxWait == 0 {
		return next
	}
	s.tidy()
	now := Boundary(s.now, s.settings.Slot)
	for _, e := range s.jobs {
		if overdue := s.overdueAt(e); overdue > now && !e.Running() {
			next = min(next, overdue)
		}
	}
	return next
}

// serveOverdue starts each job that has waited as long as it may, and makes room by lifting
// the latest jobs. If even all later jobs free too little, none of them runs.
func (s *State) serveOverdue() {
	now := Boundary(s.now, s.settings.Slot)
	kept := len(s.jobs) // The jobs from this index on have been lifted, unless they are pinned.
	for i, e := range s.jobs {
		if s.overdueAt(e) > now || e.willRun() || e.outOfTime() {
			continue
		}
		s.lift(e)
		for !s.packOverdue(e) {
			if kept <= i+1 {
				return
			}
			kept--
			if later := s.jobs[kept]; later.Terms.Elasticity != job.Pinned || !later.Running() {
				s.lift(later)
			}
		}
	}
	for _, e := range s.jobs[kept:] {
		if e.moving && len(e.next) == 0 && e.grantCanRun() {
			s.packGrant(e)
		}
	}
}

// willRun reports whether what a job has, in the middle of placing, is enough to make progress.
func (e *entry) willRun() bool {
	class, placement := e.current()
	return class.Allows(placement.Shape())
}

// packOverdue places a lifted job at its smallest shape in any pool, and reports whether that fits.
// A job in the middle of a restart stays as it is if it can, or it might never make progress.
func (s *State) packOverdue(e *entry) bool {
	if e.Running() && s.pack(e, e.option, e.Held.Shape) {
		return true
	}
	for option, class := range e.classes {
		if s.pack(e, option, class.Frontier[0].Shape) {
			return true
		}
	}
	return false
}

// grantCanRun reports whether a job's grant is enough to make progress.
func (e *entry) grantCanRun() bool {
	option := e.optionIn(e.grant.pool)
	return option >= 0 && e.classes[option].Allows(e.grant.shape)
}
