package traces

import (
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A time from firstDate on, which is in 1973, is taken for a date. An earlier time counts from the trace's origin.
const firstDate = 1e8

// These are the states of a job that affect how its times are read. Their case does not matter.
const (
	statePending   = "PENDING"
	stateRunning   = "RUNNING"
	stateSuspended = "SUSPENDED"
)

// isRunning reports whether a state is that of a job which has started and has not ended.
func isRunning(state string) bool {
	return strings.EqualFold(state, stateRunning) || strings.EqualFold(state, stateSuspended)
}

// A timeline holds what a row says of when things happened to its job.
type timeline struct {
	submit float64

	// start and end have a meaning only if started and ended are set.
	start   float64
	end     float64
	started bool
	ended   bool

	// neverStarted tells that the table has start times, and that this job has none.
	neverStarted bool

	// hasOpenRun tells that the job ran from openRunStart to the end of the log. The record's duration
	// lacks that run until the end of the log is known.
	hasOpenRun   bool
	openRunStart float64
}

// event returns when something happened to a job that was submitted at the given time.
// For what has not happened, logs write 0, or -1, or the start of 1970 in some time zone.
func (p *parser) event(f field, submit float64) (at float64, happened bool) {
	if !p.has(f) {
		return 0, false
	}
	at = p.instant(f)
	isPlaceholder := at <= 0 || (at < table.Day && submit >= firstDate)
	if at < submit && isPlaceholder {
		return 0, false
	}
	return at, true
}

// parseTimeline reads the times of a job into t. It also sets when the record's job arrived, how long the job waited,
// and whether the job is unfinished.
func (p *parser) parseTimeline(r *job.Record, t *timeline) {
	t.submit = p.instant(fieldSubmit)
	t.start, t.started = p.event(fieldStart, t.submit)
	if p.has(fieldWait) && !p.startsWithMinus(fieldWait) {
		t.start = t.submit + p.duration(fieldWait)
		t.started = true
	}
	t.end, t.ended = p.event(fieldEnd, t.submit)
	t.neverStarted = !t.started && p.sources.hasStart()
	p.logEnd = max(p.logEnd, t.submit, t.start, t.end)

	// A job that waits for another job, or for its turn in an array, arrives when it becomes eligible.
	r.Submit = t.submit
	if eligible, ok := p.event(fieldEligible, t.submit); ok && (!t.started || eligible <= t.start) {
		r.Submit = max(t.submit, eligible)
	}
	if t.started {
		r.Queued = max(t.start-r.Submit, 0)
		r.Logged = true
	}

	// Without a state, a job is taken to be running if it has started and its end is blank.
	seemsRunning := r.State == "" && t.started && p.sources[fieldEnd] != nil
	r.Unfinished = !t.ended && (isRunning(r.State) || seemsRunning)
}

// parseLength reads a job's work or duration from the best source that the row has.
func (p *parser) parseLength(r *job.Record, t *timeline) SkipReason {
	switch {
	case p.format.slurm && t.neverStarted, !t.started && strings.EqualFold(r.State, statePending):
		return NeverStarted
	case p.has(fieldWork) && (p.text(fieldModel) != "" || !p.has(fieldDuration)):
		r.Work = p.number(fieldWork)
	case p.has(fieldDuration):
		p.parseStatedDuration(r, t)
	case t.started && t.ended:
		r.Duration = p.runTime(t)
	case p.format.modelGivesWork:
		return notSkipped
	case t.neverStarted:
		return NeverStarted
	case t.started && (r.State == "" || r.Unfinished):
		t.hasOpenRun = true
		t.openRunStart = t.start
	case t.started:
		return NoEnd
	case p.sources[fieldDuration] != nil:
		p.reject(fieldDuration, "give the job's duration or its work, or remove the row")
	default:
		p.reject(fieldWork, "give the job's work, or remove the row")
	}
	p.parseOpenRun(r, t)

	switch {
	case r.Work > 0 || r.Duration > 0 || t.hasOpenRun:
		return notSkipped
	case t.neverStarted:
		return NeverStarted
	}
	return ZeroLength
}

// parseStatedDuration reads the duration that a row states, and compares it with the job's start and end.
func (p *parser) parseStatedDuration(r *job.Record, t *timeline) {
	r.Duration = p.duration(fieldDuration)
	switch {
	case p.format.runsHaveGaps:
		p.durationCheck.verified = true
	case t.started && t.ended:
		p.durationCheck.observe(p, t, r.Duration)
	case t.started && r.Unfinished:
		p.logEnd = max(p.logEnd, t.start+r.Duration)
	}
}

// runTime returns the time from a job's start to its end, less any time for which the job was suspended.
func (p *parser) runTime(t *timeline) float64 {
	if t.end < t.start {
		p.reject(fieldEnd, "it is before the start; correct the row, or export the times in UTC")
		return 0
	}
	if p.has(fieldSuspended) {
		return max(t.end-t.start-p.duration(fieldSuspended), 0)
	}
	return t.end - t.start
}

// parseOpenRun reads the start of a run that has no end, if the row gives one, and marks a job
// that is unfinished as running.
func (p *parser) parseOpenRun(r *job.Record, t *timeline) {
	if since, ok := p.event(fieldRunningSince, t.submit); ok {
		t.hasOpenRun = true
		t.openRunStart = since
		p.logEnd = max(p.logEnd, since)
	}
	if t.hasOpenRun {
		r.Unfinished = true
	}
	if r.Unfinished && !isRunning(r.State) {
		r.State = stateRunning
	}
}

// extendRunningJobs makes each run that has no end last until the end of the log.
// It leaves out the jobs that then still have no length.
func (p *parser) extendRunningJobs() {
	if len(p.openRuns) == 0 {
		return
	}
	t := p.trace
	for _, run := range p.openRuns {
		t.Records[run.record].Duration += p.logEnd - run.start
	}
	before := len(t.Records)
	t.Records = slices.DeleteFunc(t.Records, func(r job.Record) bool {
		return r.Unfinished && r.Duration+r.Work == 0
	})
	if dropped := before - len(t.Records); dropped > 0 {
		t.Skipped[ZeroLength] += dropped
	}
}
