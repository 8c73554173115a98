package cluster

import (
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

// An entry is the state's own record of a job. A policy gets only a copy of the
// embedded Job, so nothing that a policy writes can change what happens to the job.
type entry struct {
	Job

	visible   bool // This tells that the job is in the observation, and so is the policy's to decide on.
	finished  bool
	moving    bool // See [State.Place].
	scattered bool // This tells that the job is slow because of where its tasks are.
	measured  bool // This tells that Held.Speed was reported by the job.

	state    *State
	handle   Handle
	arrival  int     // This is the job's place in the order of submission.
	workDone float64 // This is as reported, while Job.Done is counted at the request of Job.Class.

	// classes is the job's menu, of which Job.Menu has the views. The job is placed in
	// the pool of classes[option]. The option is 0 while the job holds nothing.
	classes []*job.Class
	option  int

	grant grant

	// next and nextOption are the placement and the class that a moving job is getting.
	next       job.Placement
	nextOption int

	plannedSpeed float64   // This is the speed of the held shape when it is packed on few nodes.
	movedIn      int       // This is the round of the job's latest move.
	restartTimes []float64 // These are the restarts of the last day, if they are limited.
	description  Description

	shown          Job // This is the policy's copy, with a placement and a menu of its own.
	shownPlacement job.Placement
	shownClasses   []*job.Class
}

// reset blanks an entry, keeping its handle and its buffers.
func (e *entry) reset(s *State) {
	*e = entry{
		Job: Job{
			Placement: e.Placement[:0],
			Menu:      Menu{Classes: e.Menu.Classes[:0]},
			entry:     e,
		},
		state:          s,
		handle:         e.handle,
		classes:        e.classes[:0],
		grant:          grant{named: e.grant.named[:0]},
		next:           e.next[:0],
		movedIn:        -1,
		restartTimes:   e.restartTimes[:0],
		shownPlacement: e.shownPlacement[:0],
		shownClasses:   e.shownClasses[:0],
	}
}

// class returns the job's class in the pool where the job is.
func (e *entry) class() *job.Class {
	return e.classes[e.option]
}

// optionIn returns the index of the job's class in a pool, or -1 if the job cannot run there.
func (e *entry) optionIn(pool int) int {
	for option, class := range e.classes {
		if class.Pool == pool {
			return option
		}
	}
	return -1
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
	e.Menu.Version++
	e.setOption(e.option)
}

func (e *entry) setOption(option int) {
	e.option = option
	e.Class = e.Menu.Classes[option]
	e.Pool = e.class().Pool
}

// believe takes over an estimator's belief about the job.
func (e *entry) believe(b *Belief) {
	if b.Classes != nil {
		measuredSpeed := e.Held.Speed
		e.setMenu(b.Classes, nil)
		e.setHeld()
		if e.measured {
			e.setSpeed(measuredSpeed)
		}
	}
	e.Remaining = b.Remaining
	e.Done = e.workDone
	e.Similar = b.Similar
	e.Stated = b.Stated
	if e.option != 0 {
		// A policy sees work in seconds at the request in the pool where the job is.
		scale := e.classes[0].Request.Speed / e.class().Request.Speed
		e.Remaining *= scale
		e.Done *= scale
	}
}

// setHeld sets what follows from the job's placement and batch size.
func (e *entry) setHeld() {
	class := e.class()
	e.Held = class.At(e.Placement.Shape())
	e.scattered = false
	if !class.Allows(e.Held.Shape) {
		return
	}
	e.plannedSpeed = e.Held.Speed
	e.Held.Next = class.Within(e.Held.Cost) + 1
	speed := class.Model.Curve.Speed(e.Placement)
	e.scattered = speed < scatteredBelow*e.plannedSpeed
	if e.Batch != 0 {
		speed = job.SpeedAt(class.Model.Curve, e.Placement, e.Batch)
	}
	e.setSpeed(speed)
}

// setSpeed sets the speed of a running job, and what follows from that speed.
func (e *entry) setSpeed(speed float64) {
	const maxSpeedRatio = 2
	e.Held.Speed = speed
	e.Held.Rate = speed / e.class().Peak().Speed
	e.Held.LogRate = approx.Log2(e.Held.Rate)
	e.SpeedRatio = min(speed/e.plannedSpeed, maxSpeedRatio)
}

// show brings the policy's copy of the job up to date, and returns that copy.
func (e *entry) show() *Job {
	e.shownPlacement = copyInto(e.shownPlacement, e.Placement)
	e.shownClasses = copyInto(e.shownClasses, e.Menu.Classes)
	e.shown = e.Job
	e.shown.Placement = e.shownPlacement
	e.shown.Menu.Classes = e.shownClasses
	return &e.shown
}

// copyInto returns a copy of src in dst's memory. For the one or two elements that a
// placement or a menu mostly has, this loop is faster than appending the slice at once.
func copyInto[S ~[]E, E any](dst, src S) S {
	dst = dst[:0]
	for _, element := range src {
		dst = append(dst, element)
	}
	return dst
}

// A classCache holds the classes that the state derives from those of submitted jobs.
type classCache map[classKey]derivedClass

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
	if c != nil {
		c[key] = derived
	}
	return derived
}
