package traces

import (
	"errors"

	"github.com/allot-sched/allot/job"
)

// After returns the episode as the sequel of some earlier jobs of its log. Those that the log shows to have been
// running or queued at the episode's first submission become its backlog.
//
// A job that was running is pinned, so it ends when it really did. No policy can then
// gain by holding back a job that it did not start, and whose time is not counted.
func (e Episode) After(past []job.Job, sizer *job.Sizer) (Episode, error) {
	e.Past = past
	e.Backlog = nil
	begin := e.Jobs[0].Submit
	for _, j := range past {
		start, end, logged := j.LoggedRun()
		if !logged || end <= begin {
			continue
		}
		if start < begin {
			record := *j.Record
			record.Elasticity = job.Pinned
			j.Elapsed = begin - start
			pinned, err := resize(j, &record, sizer)
			if err == nil {
				j = pinned
			} else if !errors.Is(err, job.ErrTooLarge) {
				return e, err
			}
		}
		e.Backlog = append(e.Backlog, j)
	}
	return e, nil
}

// Resized returns the episode with its jobs and its backlog made again by another sizer. They arrive at the same
// times as before.
func (e Episode) Resized(sizer *job.Sizer) (Episode, error) {
	for _, jobs := range []*[]job.Job{&e.Jobs, &e.Backlog} {
		var resized []job.Job
		for _, j := range *jobs {
			again, err := resize(j, j.Record, sizer)
			if err != nil {
				return e, (&Trace{Path: e.Name}).recordError(j.Record, err)
			}
			resized = append(resized, again)
		}
		*jobs = resized
	}
	return e, nil
}

// resize returns the job of a record, in the place that another job has in its episode.
func resize(old job.Job, r *job.Record, sizer *job.Sizer) (job.Job, error) {
	var j job.Job
	err := sizeJob(&j, sizer, r)
	j.Submit = old.Submit
	j.Elapsed = old.Elapsed
	return j, err
}
