package cluster

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
)

// This file enforces [Rules.MaxWait].

// A job that is started because it is overdue gets a turn, during which it keeps what it holds. Without one, the
// policy would park the job again after a few seconds of work. A turn is an hour for each day of the longest wait,
// and is long enough that the restart takes little of it.
const (
	turnsInMaxWait = 24
	restartsInTurn = 10
)

// overdueAt returns the last slot boundary at which a job can be started within the longest wait.
func (s *State) overdueAt(e *entry) int64 {
	return int64((e.Progressed + s.settings.Rules.MaxWait) / s.settings.Slot)
}

func (s *State) isOverdue(e *entry) bool {
	return s.overdueAt(e) <= Boundary(s.now, s.settings.Slot) && !e.outOfTime()
}

// NextOverdue returns the next slot boundary at which a waiting job must be started, so that a round is due
// then even if nothing else happens. It returns the given boundary if no job is due before that one.
func (s *State) NextOverdue(before int64) int64 {
	if !s.mayBeOverdueAt(before) {
		return before
	}
	now := Boundary(s.now, s.settings.Slot)
	for _, e := range s.jobs {
		if overdue := s.overdueAt(e); overdue > now && !e.Running() {
			before = min(before, overdue)
		}
	}
	return before
}

// mayBeOverdueAt reports whether some job will be overdue at a slot boundary unless it works before then.
// The earliest progress of any job never moves back, so most rounds need not look at the jobs.
func (s *State) mayBeOverdueAt(boundary int64) bool {
	if s.settings.Rules.MaxWait == 0 {
		return false
	}
	since := (float64(boundary)+1)*s.settings.Slot - s.settings.Rules.MaxWait
	if s.earliestProgress > since {
		return false
	}
	s.tidy()
	s.earliestProgress = math.Inf(1)
	for _, e := range s.jobs {
		s.earliestProgress = min(s.earliestProgress, e.Progressed)
	}
	return s.earliestProgress <= since
}

// An eviction is the work of making room in one pool for overdue jobs, in one round.
type eviction struct {
	// candidates lists the jobs that could give way, in the order in which they do. The first lifted of them have.
	candidates []*entry
	lifted     int
	listed     bool

	blockedBy *entry // This is an overdue job for which the pool has no room.
	hasPinned bool   // This tells that pinned jobs are running in the pool, or must start there.
}

// admits reports whether a job may run in the pool. No job may that came after the one that blocks the pool. Pinned
// jobs can take hours to end, however. Meanwhile the pool admits any job that can be made to give way again.
func (v *eviction) admits(e *entry) bool {
	if v.blockedBy == nil || e.Arrival < v.blockedBy.Arrival {
		return true
	}
	return v.hasPinned && e.Terms.Elasticity != job.Pinned
}

// admits reports whether the overdue jobs of this round let a job run in a pool.
func (s *State) admits(e *entry, pool int) bool {
	return len(s.evictions) == 0 || s.evictions[pool].admits(e)
}

// serveOverdue starts each job that has waited as long as it may, and takes the room from other jobs.
func (s *State) serveOverdue() {
	s.evictions = s.evictions[:0]
	if !s.mayBeOverdueAt(Boundary(s.now, s.settings.Slot)) {
		return
	}
	s.evictions = slices.Grow(s.evictions, len(s.nodes.packers))[:len(s.nodes.packers)]
	for pool, old := range s.evictions {
		s.evictions[pool] = eviction{candidates: old.candidates[:0]}
	}
	for _, e := range s.jobs {
		if !s.isOverdue(e) || e.willRun() {
			continue
		}
		s.lift(e)
		if s.packOverdue(e) || s.evictFor(e) {
			e.turnEnds = s.now + max(s.settings.Rules.MaxWait/turnsInMaxWait, restartsInTurn*e.Restart)
			s.staysEnd = max(s.staysEnd, e.turnEnds)
		} else {
			s.blockPoolFor(e)
		}
	}
	for pool := range s.evictions {
		s.restoreEvicted(&s.evictions[pool])
	}
}

// blockPoolFor keeps later jobs out of the first pool that could hold an overdue job. If nodes
// are down or hold other work, there may be no such pool, and then the job has nothing to wait for.
func (s *State) blockPoolFor(e *entry) {
	for _, class := range e.classes {
		v := &s.evictions[class.Pool]
		if v.blockedBy != nil {
			return
		}
		if s.nodes.couldHold(class) {
			v.blockedBy = e
			v.hasPinned = v.hasPinned || s.startsPinnedJob(class.Pool)
			s.hasSpareRoom = s.hasSpareRoom || v.hasPinned
			return
		}
	}
}

// startsPinnedJob reports whether a pinned job has a place in a pool, in the middle of placing.
func (s *State) startsPinnedJob(pool int) bool {
	return slices.ContainsFunc(s.moving, func(e *entry) bool {
		class, placement := e.current()
		return e.Terms.Elasticity == job.Pinned && len(placement) > 0 && class.Pool == pool
	})
}

// packOverdue places a lifted job at its smallest shape in any pool, and reports whether that fits.
// A job in the middle of a restart stays as it is if it can, or it might never make progress.
func (s *State) packOverdue(e *entry) bool {
	if e.Running() && s.admits(e, e.Pool) && s.pack(e, e.option, e.Held.Shape) {
		return true
	}
	for option, class := range e.classes {
		if s.admits(e, class.Pool) && s.pack(e, option, class.Frontier[0].Shape) {
			return true
		}
	}
	return false
}

// evictFor lifts other jobs until an overdue job can be placed, and reports whether it could.
// An earlier job does not give way if it is overdue itself, or is having its turn.
func (s *State) evictFor(e *entry) bool {
	for _, class := range e.classes {
		v := &s.evictions[class.Pool]
		if !v.listed {
			s.listCandidates(v, class.Pool)
		}
		for v.lifted < len(v.candidates) {
			other := v.candidates[v.lifted]
			if other.Arrival <= e.Arrival && s.isOwedTime(other) {
				break
			}
			s.lift(other)
			v.lifted++
			if s.packOverdue(e) {
				return true
			}
		}
	}
	return false
}

// isOwedTime reports whether the longest wait gives a job a right to run now.
func (s *State) isOwedTime(e *entry) bool {
	return s.isOverdue(e) || s.now < e.turnEnds
}

// listCandidates lists the jobs that hold a part of a pool, apart from pinned ones that have started.
func (s *State) listCandidates(v *eviction, pool int) {
	v.listed = true
	for _, e := range s.jobs {
		class, placement := e.current()
		switch {
		case len(placement) == 0 || class.Pool != pool:
		case e.Terms.Elasticity == job.Pinned && e.Running():
			v.hasPinned = true
		default:
			v.candidates = append(v.candidates, e)
		}
	}
	slices.SortFunc(v.candidates, func(a, b *entry) int {
		return cmp.Or(s.harmOfEvicting(a)-s.harmOfEvicting(b), b.Arrival-a.Arrival)
	})
}

// harmOfEvicting ranks the jobs that could give way to an overdue job. The lowest rank gives way first.
func (s *State) harmOfEvicting(e *entry) int {
	class, placement := e.current()
	switch {
	case s.isOwedTime(e):
		return 4
	case !e.visible: // The job has no restarts left.
		return 3
	case !class.Request.Holds(placement.Shape()): // The job has more than it asked for, and will only shrink.
		return 0
	case e.moving: // The job would have restarted anyway.
		return 1
	}
	return 2
}

// restoreEvicted gives the jobs that were lifted as much of their grants as still fits.
func (s *State) restoreEvicted(v *eviction) {
	lifted := v.candidates[:v.lifted]
	if v.blockedBy != nil && v.hasPinned {
		// These jobs are lifted in vain in every round until the pinned jobs end. None must lose its nodes by that.
		for _, e := range slices.Backward(lifted) {
			if v.admits(e) && len(e.next) == 0 && e.isGrantedWhatItHolds() {
				s.putBack(e)
			}
		}
	}
	for _, e := range slices.Backward(lifted) {
		if v.admits(e) && len(e.next) == 0 && e.grantCanRun() {
			s.packGrant(e)
		}
	}
}

// willRun reports whether what a job has, in the middle of placing, is enough to make progress.
func (e *entry) willRun() bool {
	class, placement := e.current()
	return class.Allows(placement.Shape())
}

// grantCanRun reports whether a job's grant is enough to make progress.
func (e *entry) grantCanRun() bool {
	option := e.optionIn(e.grant.pool)
	return option >= 0 && e.classes[option].Allows(e.grant.shape)
}
