package cluster

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// This file puts to use the room that a plan meant for jobs which could not have it. That happens if a grant fits
// its pool but not the nodes, if a job that gave way to a quota freed more than was claimed, or if an overdue
// job keeps a pinned one from starting. A policy would leave the same GPUs idle in every round.

// useSpareRoom gives what is free to the jobs that would otherwise have nothing. Jobs within their quotas come
// first. Among those and among the others, running jobs come first. What is left spares jobs from shrinking.
func (s *State) useSpareRoom() {
	for _, mayBorrow := range [...]bool{false, true} {
		for _, running := range [...]bool{true, false} {
			for _, e := range s.jobs {
				if _, placement := e.current(); e.visible && e.Running() == running && len(placement) == 0 {
					s.packSpare(e, mayBorrow)
				}
			}
		}
	}
	for _, e := range s.moving {
		s.undoShrinking(e)
	}
}

// undoShrinking leaves a moving job as it was, if it would lose GPUs in its pool that no other job has taken.
func (s *State) undoShrinking(e *entry) {
	class, placement := e.current()
	shrinks := class == e.class && class.Model.Demand(placement.Shape()).GPUs < e.Held.Demand.GPUs
	if !shrinks || !e.Running() || !e.willRun() {
		return
	}
	s.nodes.release(class, placement)
	if !s.putBack(e) {
		s.nodes.take(class, placement)
	}
}

// packSpare places a job that has nothing, if there is room, and counts that against the job's account.
func (s *State) packSpare(e *entry, mayBorrow bool) {
	gpus := math.MaxInt
	if !mayBorrow {
		gpus = e.account.room()
	}
	s.lift(e)
	if s.packWithin(e, gpus) && e.account != nil {
		class, placement := e.current()
		e.account.granted += class.Model.Demand(placement.Shape()).GPUs
	}
}

// packWithin places a lifted job on at most so many GPUs, and reports whether it could.
// The job gets the shape that it holds, or else its request, or else the fastest smaller shape.
func (s *State) packWithin(e *entry, gpus int) bool {
	try := func(option int, point *job.Point) bool {
		return point.Demand.GPUs <= gpus && s.admits(e, e.classes[option].Pool) && s.pack(e, option, point.Shape)
	}
	if e.Running() && try(e.option, &e.Held) {
		return true
	}
	for option, class := range e.classes {
		if try(option, &class.Request) {
			return true
		}
	}
	for option, class := range e.classes {
		for i := class.Within(class.Request.Cost); i >= 0; i-- {
			if try(option, &class.Frontier[i]) {
				return true
			}
		}
	}
	return false
}
