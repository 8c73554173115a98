package cluster

import (
	"errors"
	"slices"

	"github.com/allot-sched/allot/job"
)

// A job is scattered if its placement runs below scatteredBelow times the speed that its
// shape has when packed. A scattered job is moved if that speeds it up by regroupGain or more.
const (
	scatteredBelow = 0.9
	regroupGain    = 1.05
)

// A Move tells that what a job holds has changed. [State.Job] says what the job holds now.
type Move struct {
	Job Handle

	// From is the job's placement before the move.
	From job.Placement

	// BatchOnly tells that only the batch size changed, which needs no restart.
	BatchOnly bool
}

// ErrStalePlan is the error of a plan that does not answer the latest state.
var ErrStalePlan = errors.New("the plan has been placed already, or the cluster has changed since it was observed")

// Place carries out the plan, and returns the changes that it made. They are valid until the
// next plan or event of a node. A job that starts, resizes or moves is ready after the restart time.
//
// While Place works, a job that has let go of its placement is said to be moving, and its
// new placement is in its entry's next.
func (s *State) Place() ([]Move, error) {
	if s.plan.err != nil {
		return nil, s.plan.err
	}
	if !s.observed {
		return nil, ErrStalePlan
	}
	s.observed = false
	s.round++
	s.moving = s.moving[:0]
	s.moves = s.moves[:0]
	s.hasSpareRoom = false
	if s.settings.KeepPlacements {
		s.plan.forgetNodes()
	}
	s.enforceQuotas()
	anyScattered := false
	anyAdaptive := false
	for _, e := range s.jobs {
		if !s.stays(e) {
			s.lift(e)
		}
		anyScattered = anyScattered || e.scattered
		anyAdaptive = anyAdaptive || e.adaptive
	}
	s.placeGrants()
	if anyScattered && !s.settings.KeepPlacements {
		s.regroupScattered()
	}
	s.serveOverdue()
	if s.hasSpareRoom {
		s.useSpareRoom()
	}
	s.finishMoves()
	if anyAdaptive {
		s.changeBatches()
	}
	return s.moves, nil
}

// stays reports whether a job keeps its placement.
func (s *State) stays(e *entry) bool {
	switch {
	case !e.isGrantedWhatItHolds():
		return false
	case !s.plan.namesNodes() || !e.visible:
		return true
	case len(e.grant.named) > 0:
		return slices.Equal(e.grant.named, e.Placement)
	default:
		// The policy has named nodes for other jobs, and those grants come first.
		return takeIfFits(s.plan.nodeFree, e.class.Model, e.Placement)
	}
}

// isGrantedWhatItHolds reports whether a job's grant has the shape and the pool that the job has now.
func (e *entry) isGrantedWhatItHolds() bool {
	return e.grant.shape == e.Held.Shape && (e.grant.pool == e.Pool || len(e.Placement) == 0)
}

// lift frees whatever a job has, and leaves the job moving with nothing.
func (s *State) lift(e *entry) {
	s.nodes.release(e.current())
	if !e.moving {
		e.moving = true
		s.moving = append(s.moving, e)
	}
	e.next = e.next[:0]
	e.nextOption = 0
}

// current returns a job's class and placement in the middle of placing.
func (e *entry) current() (*job.Class, job.Placement) {
	if e.moving {
		return e.classes[e.nextOption], e.next
	}
	return e.class, e.Placement
}

// placeGrants places the moving jobs: first those whose nodes the policy named, and then
// the others in the order of their grants.
func (s *State) placeGrants() {
	if s.plan.namesNodes() {
		for _, e := range s.moving {
			if len(e.grant.named) > 0 {
				e.next = append(e.next, e.grant.named...)
				e.nextOption = e.optionIn(e.grant.pool)
				s.nodes.take(e.current())
			}
		}
	}
	for _, e := range s.plan.order {
		if e.moving && len(e.grant.named) == 0 && !s.packGrant(e) {
			s.hasSpareRoom = s.hasSpareRoom || s.nodes.isHardToPlace(e.classes[e.optionIn(e.grant.pool)])
		}
	}
}

// packGrant places a lifted job at its granted shape, and reports whether it could. If the free
// resources are too fragmented for that shape, the job gets the fastest smaller one that fits.
func (s *State) packGrant(e *entry) bool {
	g := &e.grant
	if g.shape == (job.Shape{}) {
		return true
	}
	option := e.optionIn(g.pool)
	if s.pack(e, option, g.shape) {
		return true
	}
	frontier := e.classes[option].Frontier
	for i := len(frontier) - 1; i >= 0; i-- {
		point := &frontier[i]
		if point.Shape != g.shape && g.demand.Holds(point.Demand) && s.pack(e, option, point.Shape) {
			break
		}
	}
	return false
}

// pack places a lifted job at exactly a shape, and reports whether the shape fits.
// The job goes back to its own nodes if it can, since that saves a restart.
func (s *State) pack(e *entry, option int, shape job.Shape) bool {
	if option != e.option || shape != e.Held.Shape || !s.putBack(e) {
		e.nextOption = option
		e.next = s.nodes.pack(e.next, e.classes[option], shape)
	}
	return len(e.next) > 0
}

// putBack places a lifted job on its own nodes, and reports whether they have room.
func (s *State) putBack(e *entry) bool {
	if !fits(s.nodes.free, e.class.Model, e.Placement) {
		return false
	}
	e.nextOption = e.option
	e.next = append(e.next[:0], e.Placement...)
	s.nodes.take(e.class, e.next)
	return true
}

// regroupScattered moves each scattered job that can now be packed on fewer nodes.
func (s *State) regroupScattered() {
	for _, e := range s.plan.order {
		if !e.scattered || e.moving || len(e.grant.named) > 0 {
			continue
		}
		model := e.class.Model
		s.lift(e)
		e.next = s.nodes.packers[e.class.Pool].pack(e.next, model, e.Held.Shape)
		e.nextOption = e.option
		if len(e.next) == 0 || model.Curve.Speed(e.next) < regroupGain*model.Curve.Speed(e.Placement) {
			s.lift(e)
			s.pack(e, e.option, e.Held.Shape)
		}
	}
}

// finishMoves gives each moving job its new placement.
func (s *State) finishMoves() {
	for _, e := range s.moving {
		e.moving = false
		if !slices.Equal(e.next, e.Placement) {
			s.move(e)
		}
	}
}

// changeBatches gives a new batch size to each job that needs one although it has not moved.
func (s *State) changeBatches() {
	for _, e := range s.plan.order {
		if batch := e.chooseBatch(); batch != e.Batch {
			e.Batch = batch
			e.measured = false
			e.setHeld()
			s.moves = append(s.moves, Move{Job: e.handle, From: e.Placement, BatchOnly: true})
		}
	}
}

// chooseBatch returns the batch size for a job's placement. That is the policy's choice
// if the job got what the policy granted, and otherwise the best one for the job's shape.
func (e *entry) chooseBatch() int {
	if !e.adaptive {
		return 0
	}
	if e.batchIsGranted() {
		return e.grant.batch
	}
	shape := e.Placement.Shape()
	if e.tracker != nil && e.class.Allows(shape) {
		return e.tracker.Batch(e.option, e.Placement)
	}
	return e.class.Configuration(shape).Batch
}

// takeNext swaps a job's placement with its next one, and sets what follows from that.
func (e *entry) takeNext() {
	e.Placement, e.next = e.next, e.Placement
	if len(e.Placement) == 0 {
		e.nextOption = 0
	}
	if e.nextOption != e.option {
		e.setOption(e.nextOption)
	}
	e.Batch = e.chooseBatch()
	e.measured = false
	e.setHeld()
}

// move gives a job its next placement, at the cost of a restart.
func (s *State) move(e *entry) {
	e.takeNext()
	e.movedIn = s.round
	s.moves = append(s.moves, Move{Job: e.handle, From: e.next})
	if !e.Running() {
		return
	}
	if e.Starts > 0 {
		s.countRestart(e, s.now)
	}
	e.Starts++
	e.MostWorkers = max(e.MostWorkers, e.Held.Workers)
	e.Ready = s.now + e.Restart
}
