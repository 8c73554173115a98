package env

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

// A job is moved if it runs below this share of its shape's planned speed, and
// the move gains at least the given factor.
const (
	moveBelow = 0.9
	moveGain  = 1.05
)

// place turns the plan into placements. While it works, a job that has let go
// of its old placement is moving, and has its new one in next.
func (e *Env) place() {
	e.moving = e.moving[:0]
	if e.keepPlacements {
		e.plan.forgetNodes()
	}
	for _, j := range e.obs.Jobs {
		if !e.stays(j) {
			e.lift(j)
		}
	}
	for _, j := range e.moving {
		if len(j.named) > 0 {
			j.next = append(j.next, j.named...)
			e.pool.take(j.Class.Model, j.next)
		}
	}
	for _, j := range e.plan.order {
		if j.moving && len(j.named) == 0 {
			e.pack(j, j.granted)
		}
	}
	for _, j := range e.plan.order {
		if j.scattered && !j.moving && len(j.named) == 0 && !e.keepPlacements {
			e.regroup(j)
		}
	}
	if e.config.MaxWait > 0 {
		e.serveOverdue()
	}
	for _, j := range e.moving {
		if j.moving = false; !slices.Equal(j.next, j.Placement) {
			e.move(j)
		}
	}
}

// stays reports whether a job keeps its placement.
func (e *Env) stays(j *Job) bool {
	switch free := e.plan.nodeFree; {
	case j.granted != j.Held.Shape:
		return false
	case len(free) == 0:
		return true
	case len(j.named) > 0:
		return slices.Equal(j.named, j.Placement)
	default: // named grants come first
		if !fits(free, j.Class.Model, j.Placement) {
			return false
		}
		for _, part := range j.Placement {
			free[part.Node] = free[part.Node].Sub(j.Class.Model.Demand(part.Shape))
		}
		return true
	}
}

// lift frees whatever a job has, and leaves it moving with nothing.
func (e *Env) lift(j *Job) {
	e.pool.release(j.Class.Model, j.current())
	if !j.moving {
		j.moving, e.moving = true, append(e.moving, j)
	}
	j.next = j.next[:0]
}

// current returns a job's placement in the middle of placing.
func (j *Job) current() job.Placement {
	if j.moving {
		return j.next
	}
	return j.Placement
}

// pack places a lifted job at a shape, or else at the fastest smaller one that fits.
func (e *Env) pack(j *Job, s job.Shape) {
	if s == (job.Shape{}) || e.packExactly(j, s) {
		return
	}
	demand := j.Class.Model.Demand(s)
	for i := len(j.Class.Frontier) - 1; i >= 0; i-- {
		if p := &j.Class.Frontier[i]; p.Shape != s && demand.Holds(p.Demand) && e.packExactly(j, p.Shape) {
			return
		}
	}
}

func (e *Env) packExactly(j *Job, s job.Shape) bool {
	if m := j.Class.Model; s == j.Held.Shape && fits(e.pool.free, m, j.Placement) {
		j.next = append(j.next[:0], j.Placement...)
		e.pool.take(m, j.next)
	} else {
		j.next = e.pool.pack(j.next, m, s)
	}
	return len(j.next) > 0
}

// regroup moves a scattered job if it can now do better.
func (e *Env) regroup(j *Job) {
	m := j.Class.Model
	e.lift(j)
	j.next = e.pool.pack(j.next, m, j.Held.Shape)
	if len(j.next) == 0 || m.Curve.Speed(j.next) < moveGain*m.Curve.Speed(j.Placement) {
		e.lift(j)
		e.packExactly(j, j.Held.Shape)
	}
}

// overdueAt returns the last boundary at which a job can be started within the
// longest wait.
func (e *Env) overdueAt(j *Job) int64 {
	return int64((j.Progressed + float64(e.config.MaxWait)) / e.obs.Slot)
}

// serveOverdue starts each job that has waited as long as it may, with room
// taken from the latest jobs. If even that is too little, no later job runs.
func (e *Env) serveOverdue() {
	runs := func(j *Job) bool { return j.Class.Allows(j.current().Shape()) }
	jobs := e.obs.Jobs
	last := len(jobs) - 1 // the jobs after it have been lifted
	for i, j := range jobs {
		if e.overdueAt(j) > e.slot || runs(j) {
			continue
		}
		e.lift(j)
		// A job in the middle of a restart stays where it is, or it might never progress.
		for (!j.Running() || !e.packExactly(j, j.Held.Shape)) && !e.packExactly(j, j.Class.Frontier[0].Shape) {
			if last <= i {
				return
			}
			e.lift(jobs[last])
			last--
		}
	}
	for _, j := range jobs[last+1:] {
		if len(j.next) == 0 && j.Class.Allows(j.granted) {
			e.pack(j, j.granted)
		}
	}
}

// move gives a job its next placement, at the cost of a restart.
func (e *Env) move(j *Job) {
	now, wasRunning := e.obs.Now, j.Running()
	e.logAllocation(j, now)
	j.Placement, j.next, j.movedIn = j.next, j.Placement, e.obs.round
	j.hold(0)
	if !j.Running() {
		if wasRunning {
			j.waitingSince = now
		}
		return
	}
	r := &e.results[j.seq]
	if !wasRunning {
		r.LongestWait = max(r.LongestWait, now-j.waitingSince)
	}
	if j.Starts == 0 {
		r.Start = now
	}
	j.Starts, j.MostWorkers, j.Ready = j.Starts+1, max(j.MostWorkers, j.Held.Workers), now+e.obs.Restart
	j.finish = j.Ready + (j.length-j.Done)/j.pace
	j.finishSlot = max(e.boundary(j.finish), e.slot+1)
}

// hold sets what follows from a job's placement. A speed of 0 means the true one.
func (j *Job) hold(speed float64) {
	c := j.Class
	j.Held, j.pace, j.scattered, j.finishSlot = c.At(j.Placement.Shape()), 0, false, math.MaxInt64
	if !c.Allows(j.Held.Shape) {
		return
	}
	planned, believed := j.Held.Speed, j.source.Curve.Speed(j.Placement)
	if speed == 0 {
		speed = believed
	}
	if c.Perturbed {
		believed = c.Model.Curve.Speed(j.Placement)
	}
	j.Held.Speed, j.Held.Rate, j.Held.Next = speed, speed/c.Peak().Speed, c.Within(j.Held.Cost)+1
	j.Held.LogRate = approx.Log2(j.Held.Rate)
	j.Luck = min(speed/planned, 2)
	j.pace, j.scattered = speed/c.Request.Speed, believed < moveBelow*planned
}
