package traces

import (
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/job"
)

func isRunning(state string) bool {
	return strings.EqualFold(state, "RUNNING") || strings.EqualFold(state, "SUSPENDED")
}

// event returns when something happened to a job that was submitted at some time.
// Logs write 0 or -1, or the start of 1970, for what has not happened.
func (p *parser) event(f field, submit float64) (at float64, happened bool) {
	if !p.has(f) {
		return 0, false
	}
	const day = 86400 // This allows for the start of 1970 in any zone.
	at = p.instant(f)
	if at < submit && (at <= 0 || at < day && submit >= firstDate) {
		return 0, false
	}
	return at, true
}

// parseTimes reads when a job arrived and started, and its length. For a job that ran
// to the end of the log, it may return the time since which that is still to be added;
// otherwise that is NaN.
func (p *parser) parseTimes(r *job.Record) (runningSince float64, skip string) {
	runningSince = math.NaN()
	submit := p.instant(fieldSubmit)
	start, started := p.event(fieldStart, submit)
	if p.has(fieldWait) && !strings.HasPrefix(p.text(fieldWait), "-") {
		start, started = submit+p.length(fieldWait), true
	}
	end, ended := p.event(fieldEnd, submit)
	p.latest = max(p.latest, submit, start, end)

	// A job that waits for another, or for its turn in an array, arrives when it becomes eligible.
	r.Submit = submit
	if eligible, ok := p.event(fieldEligible, submit); ok && (!started || eligible <= start) {
		r.Submit = max(submit, eligible)
	}
	if started {
		r.Queued, r.Logged = max(start-r.Submit, 0), true
	}
	neverStarted := !started && (p.sources[fieldStart] != nil || p.sources[fieldWait] != nil)
	r.Unfinished = !ended && (isRunning(r.State) || r.State == "" && started && p.sources[fieldEnd] != nil)

	switch {
	case p.slurm && neverStarted, !started && strings.EqualFold(r.State, "PENDING"):
		return runningSince, NeverStarted
	case p.has(fieldWork) && (p.text(fieldModel) != "" || !p.has(fieldDuration)):
		r.Work = p.number(fieldWork)
	case p.has(fieldDuration):
		r.Duration = p.length(fieldDuration)
		switch {
		case p.format.endIsLatest:
			p.checks.verified = true
		case started && ended:
			p.checks.noteRun(p, start, end, r.Duration)
		case started && r.Unfinished:
			p.latest = max(p.latest, start+r.Duration)
		}
	case started && ended:
		r.Duration = p.checks.between(p, start, end)
	case p.format.modelGivesWork:
		return runningSince, ""
	case neverStarted:
		return runningSince, NeverStarted
	case started && (r.State == "" || r.Unfinished):
		runningSince = start
	case started:
		return runningSince, NoEnd
	case p.sources[fieldDuration] != nil:
		p.reject(fieldDuration, "give the job's duration or its work, or remove the row")
	default:
		p.reject(fieldWork, "give the job's work, or remove the row")
	}
	if since, ok := p.event(fieldRunningSince, submit); ok {
		runningSince = since
		p.latest = max(p.latest, since)
	}
	r.Unfinished = r.Unfinished || !math.IsNaN(runningSince)
	if r.Unfinished && !isRunning(r.State) {
		r.State = "RUNNING"
	}
	switch {
	case r.Work > 0 || r.Duration > 0 || !math.IsNaN(runningSince):
		return runningSince, ""
	case neverStarted:
		return runningSince, NeverStarted
	}
	return runningSince, ZeroLength
}

// extendRunningJobs makes each job that has no end last until the end of the log.
func (p *parser) extendRunningJobs() {
	t := p.trace
	if len(p.running) == 0 {
		return
	}
	for i, since := range p.running {
		t.Records[i].Duration += p.latest - since
	}
	before := len(t.Records)
	t.Records = slices.DeleteFunc(t.Records, func(r job.Record) bool { return r.Unfinished && r.Duration+r.Work == 0 })
	if dropped := before - len(t.Records); dropped > 0 {
		t.Skipped[ZeroLength] += dropped
	}
}
