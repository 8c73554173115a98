package cluster

import (
	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

// An entry is the state's own record of a job. When the job has finished, a later one reuses the entry.
type entry struct {
	// shown is the policy's copy of the embedded Job. The state never reads it, so
	// nothing that a policy writes can change what happens to the job.
	shown   Job
	changed bool // This tells that shown is out of date, and that the entry is in the state's list of such entries.

	spareTracker speeds.Tracker // This is the latest tracker that a job of this entry had.

	grant  grant
	state  *State
	handle Handle
	jobRecord
}

// A jobRecord is the part of an entry that starts blank for each job.
// The fields that every round reads come first, so that they share few cache lines.
type jobRecord struct {
	visible   bool // This tells that the job is in the observation, and so is the policy's to decide on.
	finished  bool
	staying   bool // This is scratch memory for [State.hideFixedJobs].
	moving    bool // See [State.Place].
	scattered bool // This tells that the job is slow because of where its tasks are.
	adaptive  bool // This tells that the batch size is the scheduler's to choose.
	measured  bool // This tells that Held.Speed was reported by the job.
	reported  bool // This tells that the tracker has heard from the job since its latest menu.

	class *job.Class // This is the job's class in the pool where it is.

	restartTimes []float64 // These are the latest restarts, if they are limited.
	turnEnds     float64   // This is the end of the turn that the job got for being overdue.

	// These are the job's last report and the estimator's last belief. workScale turns their work
	// into seconds at the request of the job's present class, which is what a policy sees.
	workDone  float64
	workScale float64
	belief    Belief

	Job

	// tracker is nil if the job's speeds hold for good. Otherwise tracked is the tracker's latest menu.
	tracker speeds.Tracker
	tracked []*job.Class

	// option is the index of class in classes, and is 0 while the job holds nothing. Job.Menu has the classes' views.
	option  int
	classes []*job.Class

	// next and nextOption are the placement and the class that a moving job is getting.
	next       job.Placement
	nextOption int

	plannedSpeed float64  // This is the speed of the held shape when it is packed on few nodes.
	movedIn      int      // This is the round of the job's latest move.
	account      *account // This is nil unless the job's account has a quota.
	description  Description
}

// reset blanks an entry for a new job, keeping its handle and its buffers.
func (e *entry) reset() {
	e.jobRecord = jobRecord{
		Job: Job{
			Placement: e.Placement[:0],
			Menu:      Menu{Classes: e.Menu.Classes[:0]},
			entry:     e,
		},
		classes:      e.classes[:0],
		tracked:      e.tracked[:0],
		next:         e.next[:0],
		movedIn:      -1,
		restartTimes: e.restartTimes[:0],
	}
}

// optionIn returns the index of the job's class in a pool, or -1 if the job cannot run there.
func (e *entry) optionIn(pool int) int {
	return job.IndexOfPool(e.classes, pool)
}

// setMenu gives a job the next version of its menu. The cache may be nil.
func (e *entry) setMenu(classes []*job.Class, cache classCache) {
	e.classes = e.classes[:0]
	e.Menu.Classes = e.Menu.Classes[:0]
	for _, class := range classes {
		cached := cache.get(class, e.Terms.Elasticity != job.Elastic)
		e.classes = append(e.classes, cached.class)
		e.Menu.Classes = append(e.Menu.Classes, cached.view)
	}
	e.markChanged()
	e.Menu.Version++
	e.setOption(e.option)
}

func (e *entry) setOption(option int) {
	e.option = option
	e.class = e.classes[option]
	e.Class = e.Menu.Classes[option]
	e.Pool = e.class.Pool
	_, e.adaptive = e.class.Model.Curve.(job.BatchCurve)
	e.workScale = 1
	if option != 0 {
		e.workScale = e.classes[0].Request.Speed / e.class.Request.Speed
	}
}

// revise replaces a job's menu with one that an estimator gave. The cache may be nil.
func (e *entry) revise(classes []*job.Class, cache classCache) {
	measuredSpeed := e.Held.Speed
	e.setMenu(classes, cache)
	e.setHeld()
	if e.measured {
		e.setSpeed(measuredSpeed)
	}
	e.copyForPolicy()
}

// charge adds some seconds of holding its resources to a job's totals.
func (e *entry) charge(seconds float64) {
	// A job that holds nothing has no tasks. To multiply is faster than a branch that is hard to predict.
	holding := float64(min(e.Held.Tasks(), 1))
	e.RunTime += seconds * holding
	e.Service += seconds * e.Held.Cost
}

// setHeld sets what follows from the job's placement and batch size.
func (e *entry) setHeld() {
	class := e.class
	e.markChanged()
	e.scattered = false

	// This equals class.At, but building a point and then copying it would stall the processor.
	shape := e.Placement.Shape()
	demand := class.Model.Demand(shape)
	e.Held = job.Point{}
	e.Held.Shape = shape
	e.Held.Demand = demand
	e.Held.Cost = class.Cost(demand)
	e.Held.Speed = class.Speed(shape)
	if !class.Allows(shape) {
		return
	}
	e.plannedSpeed = e.Held.Speed
	e.Held.Next = class.Within(e.Held.Cost) + 1

	// On one node, a shape has just the placement that its planned speed is for.
	speed := e.plannedSpeed
	if len(e.Placement) > 1 || speed == 0 {
		speed = class.Model.Curve.Speed(e.Placement)
	}
	e.scattered = speed < scatteredBelow*e.plannedSpeed
	if e.Batch != 0 && (e.tracker == nil || e.batchIsGranted()) {
		speed = job.SpeedAt(class.Model.Curve, e.Placement, e.Batch)
	}
	e.setSpeed(speed)
}

// setSpeed sets the speed of a running job, and what follows from that speed.
func (e *entry) setSpeed(speed float64) {
	const maxSpeedRatio = 2
	e.markChanged()
	e.Held.Speed = speed
	e.Held.Rate = speed / e.class.Peak().Speed
	e.Held.LogRate = approx.Log2(e.Held.Rate)
	e.SpeedRatio = min(speed/e.plannedSpeed, maxSpeedRatio)
}

// markChanged notes that the policy's copy of a job must be made again.
func (e *entry) markChanged() {
	if !e.changed {
		e.changed = true
		e.state.changed = append(e.state.changed, e)
	}
}

// copyForPolicy makes the policy's copy of the job, with a placement and a menu of its own.
func (e *entry) copyForPolicy() {
	placement := copyInto(e.shown.Placement, e.Placement)
	classes := copyInto(e.shown.Menu.Classes, e.Menu.Classes)
	e.shown = e.Job
	e.shown.Placement = placement
	e.shown.Menu.Classes = classes
	e.shown.Uncertainty = e.uncertainty()
	e.changed = false
}

// show sets those fields of the policy's copy that change in every round, and returns that copy.
func (e *entry) show(index int) *Job {
	j := &e.shown
	j.Index = index
	j.Progressed = e.Progressed
	j.RunTime = e.RunTime
	j.Service = e.Service
	j.Remaining = e.belief.Remaining * e.workScale
	j.Expected = j.Remaining
	if e.belief.Expected > 0 {
		j.Expected = e.belief.Expected * e.workScale
	}
	j.Done = e.workDone * e.workScale
	j.RestartsUsed = e.state.restartsUsed(e)
	j.Stated = e.belief.Stated
	j.Similar = e.belief.Similar
	return j
}

// reveal puts a job in the observation, with an empty grant.
func (s *State) reveal(e *entry) {
	e.visible = true
	e.grant = grant{named: e.grant.named[:0]}
	e.shown.entry = e
	e.markChanged()
	s.obs.sorted = append(s.obs.sorted, &e.shown)
}

// copyInto returns a copy of src in dst's memory. For the one or two elements that a
// placement or a menu mostly has, this loop is faster than appending the slice at once.
func copyInto[S ~[]E, E any](dst, src S) S {
	dst = dst[:0]
	for _, element := range src { //nolint:staticcheck // The comment above gives the reason.
		dst = append(dst, element)
	}
	return dst
}

// A classCache holds the classes that the state derives from those of submitted jobs.
type classCache map[classKey]derivedClass

// maxCachedClasses bounds the memory of a state whose estimator keeps making new classes.
const maxCachedClasses = 16384

type classKey struct {
	class *job.Class
	rigid bool
}

type derivedClass struct {
	class *job.Class // This is the class, cut down to its request if the job is rigid.
	view  *job.Class // This is the copy that policies get.
}

// get returns what is derived from a class. A nil cache derives it anew.
func (c classCache) get(class *job.Class, rigid bool) derivedClass {
	key := classKey{class: class, rigid: rigid}
	if derived, ok := c[key]; ok {
		return derived
	}
	if rigid {
		class = class.Rigid()
	}
	derived := derivedClass{class: class, view: class.View()}
	if len(c) >= maxCachedClasses {
		clear(c)
	}
	if c != nil {
		c[key] = derived
	}
	return derived
}
