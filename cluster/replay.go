package cluster

import (
	"container/heap"
	"math"

	"github.com/allot-sched/allot/job"
)

// Forecasts calls visit with each job of an episode, and with the forecast of that job's length at
// its submission. The forecast is valid only during the call. Each job is taken to run at its request
// from its submission on, so a forecast rests only on the prior and on what had happened by then.
func (p *Prior) Forecasts(jobs []job.Job, visit func(*job.Job, *Forecast)) {
	NewLengthLearner(p).replay(jobs, func(source *job.Job, j *trackedJob) { visit(source, &j.forecast) })
}

// A replay tells a learner of jobs that all run at their requests from their submissions on.
type replay struct {
	learner *LengthLearner
	running runningJobs
	free    []Handle
}

// replay tells the learner of an episode's events in order of time, up to the end of the last job.
// It forecasts each job's length at the job's submission, and then calls submitted.
func (l *LengthLearner) replay(jobs []job.Job, submitted func(*job.Job, *trackedJob)) {
	l.submissions = l.submissions[:0]
	r := replay{learner: l}
	for i := range jobs {
		r.runUntil(jobs[i].Submit)
		h := Handle(len(r.running))
		if last := len(r.free) - 1; last >= 0 {
			h = r.free[last]
			r.free = r.free[:last]
		}
		l.Submitted(h, &Spec{Description: Describe(jobs[i].Record), Submit: jobs[i].Submit})
		l.evidence.forecast(l.jobs[h], 0, l.submissions, &l.weights)
		submitted(&jobs[i], l.jobs[h])
		started := runningJob{source: &jobs[i], handle: h}
		started.enter(0)
		heap.Push(&r.running, started)
	}
	r.runUntil(math.Inf(1))
}

// runUntil handles the events up to a time.
func (r *replay) runUntil(now float64) {
	l := r.learner
	for len(r.running) > 0 && r.running[0].leaves <= now {
		first := &r.running[0]
		j := l.jobs[first.handle]
		switch {
		case outlived(j.stage, first.source.Duration):
			l.progress(first.handle, stageStart[j.stage+1])
			first.enter(j.stage)
			heap.Fix(&r.running, 0)
			continue
		case first.source.Record.Unfinished:
			j.leaveGroups()
		default:
			l.Finished(first.handle, first.source.Duration)
		}
		r.free = append(r.free, first.handle)
		heap.Pop(&r.running)
	}
}

type runningJob struct {
	source *job.Job
	handle Handle
	leaves float64 // This is when the job leaves its stage.
}

func (r *runningJob) enter(stage int) {
	r.leaves = r.source.Submit + min(stageStart[stage+1], r.source.Duration)
}

// runningJobs is a [heap.Interface] whose first job is the next to leave its stage.
type runningJobs []runningJob

func (r runningJobs) Len() int           { return len(r) }
func (r runningJobs) Less(a, b int) bool { return r[a].leaves < r[b].leaves }
func (r runningJobs) Swap(a, b int)      { r[a], r[b] = r[b], r[a] }
func (r *runningJobs) Push(j any)        { *r = append(*r, j.(runningJob)) }

// Pop drops the last job. It returns nil, since no caller wants the job.
func (r *runningJobs) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
}
