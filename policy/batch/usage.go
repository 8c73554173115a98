package batch

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
)

// usage tracks the recent use of GPUs by each owner, and by all owners together.
type usage struct {
	halfLife float64 // Nothing is tracked if this is 0.
	total    meter
	owners   map[string]*meter
	busy     []*meter // These include all meters that have GPUs in use.
}

func newUsage(halfLife float64) usage {
	return usage{halfLife: halfLife, owners: map[string]*meter{}}
}

// A meter holds an average over time of the GPUs in use, in which older use counts exponentially less.
type meter struct {
	average float64
	gpus    float64 // These GPUs are in use from the time on.
	time    float64
	listed  bool // This tells that the meter is among the busy ones.
}

func (m *meter) advance(now, halfLife float64) {
	if now > m.time {
		m.average = m.gpus + (m.average-m.gpus)*math.Exp2((m.time-now)/halfLife)
	}
	m.time = now
}

// meterOf returns an owner's meter, which it adds if the owner is new.
func (u *usage) meterOf(owner string) *meter {
	own := u.owners[owner]
	if own == nil {
		own = &meter{}
		u.owners[owner] = own
	}
	return own
}

// change notes that the owner of a meter uses so many more GPUs from a time on.
func (u *usage) change(own *meter, now, gpus float64) {
	if u.halfLife == 0 {
		return
	}
	if !own.listed {
		own.listed = true
		u.busy = append(u.busy, own)
	}
	for _, m := range [...]*meter{own, &u.total} {
		m.advance(now, u.halfLife)
		m.gpus += gpus
	}
}

// releaseAll notes that no owner uses any GPU from a time on.
func (u *usage) releaseAll(now float64) {
	for _, m := range u.busy {
		if m.gpus != 0 {
			u.change(m, now, -m.gpus)
		}
		m.listed = false
	}
	u.busy = u.busy[:0]
}

// share returns the share of all recent use that is on an owner's meter.
func (u *usage) share(own *meter, now float64) float64 {
	if u.halfLife == 0 {
		return 0
	}
	own.advance(now, u.halfLife)
	u.total.advance(now, u.halfLife)
	return own.average / max(u.total.average, own.average, math.SmallestNonzeroFloat64)
}

// A loggedEvent is the start or the end of a job on the real cluster. The GPUs are below 0 for an end.
type loggedEvent struct {
	time   float64
	gpus   float64
	record *job.Record
}

// loggedEvents returns the starts and ends of the jobs whose log has them, in order of time.
func loggedEvents(jobs []job.Job) []loggedEvent {
	var events []loggedEvent
	for i := range jobs {
		if start, end, ok := jobs[i].LoggedRun(); ok {
			r := jobs[i].Record
			gpus := float64(r.Request.Workers)
			events = append(events,
				loggedEvent{time: start, gpus: gpus, record: r},
				loggedEvent{time: end, gpus: -gpus, record: r},
			)
		}
	}
	slices.SortStableFunc(events, func(a, b loggedEvent) int { return cmp.Compare(a.time, b.time) })
	return events
}
