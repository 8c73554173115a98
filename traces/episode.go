package traces

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// An Episode is a sequence of jobs, in order of submission.
type Episode struct {
	Name string
	Jobs []job.Job

	// Past has the earlier jobs of the episode's log, and Backlog those of them that are still in the cluster
	// when the episode begins. Both are empty, and so is the cluster, unless [Episode.After] has set them.
	Past, Backlog []job.Job
}

// JobsOf returns the jobs of each episode.
func JobsOf(episodes []Episode) [][]job.Job {
	var jobs [][]job.Job
	for _, e := range episodes {
		jobs = append(jobs, e.Jobs)
	}
	return jobs
}

// Episode sizes all the jobs of a trace for a cluster. If the submission times are dates, the episode's
// clock starts at the first submission.
func (t *Trace) Episode(sizer *job.Sizer) (Episode, error) {
	if len(t.Records) == 0 {
		return Episode{}, t.noJobsError()
	}
	jobs := make([]job.Job, len(t.Records))
	sizers := sizer.ForGoroutines(parallel.Threads(0))
	err := parallel.Chunks(len(sizers), len(jobs), recordsInChunk, func(thread int, c parallel.Chunk) error {
		return t.sizeJobs(jobs[c.Start:c.End], t.Records[c.Start:c.End], &sizers[thread])
	})
	if err != nil {
		return Episode{}, err
	}
	return Episode{Name: t.Name(), Jobs: jobs}, nil
}

// recordsInChunk is the number of records that a thread takes at a time. They fit in the processor's cache.
const recordsInChunk = 2048

// sizeJobs makes a job of each of some records of the trace.
func (t *Trace) sizeJobs(jobs []job.Job, records []job.Record, sizer *job.Sizer) error {
	origin := t.Records[0].Submit
	if origin >= 0 && origin < firstDate {
		origin = 0
	}
	for i := range records {
		if err := sizeJob(&jobs[i], sizer, &records[i]); err != nil {
			return t.recordError(&records[i], err)
		}
		jobs[i].Submit -= origin
	}
	return nil
}

// noJobsError says why a trace has no jobs.
func (t *Trace) noJobsError() error {
	skipped := t.SkippedRows()
	if skipped == "" {
		return fmt.Errorf("%s: there are no jobs under the header", t.Path)
	}
	return fmt.Errorf("%s: no job is left; its rows are %s. %s", t.Path, skipped, strings.Join(t.Notes, " "))
}

// sizeJob sets j to the job of a record, and checks that the job has a length within the limit.
func sizeJob(j *job.Job, sizer *job.Sizer, r *job.Record) (err error) {
	*j, err = sizer.Size(r)
	switch {
	case errors.Is(err, job.ErrUnknownModel):
		return fmt.Errorf("%w. To ignore the column, set %s", err, columnSetting(fieldModel, noSource))
	case err != nil:
		return err
	case j.Work == 0:
		return errors.New("it has no length; for Pollux's workloads, give the folder of its profiles with `speeds`")
	case j.Duration > MaxSpan || math.IsNaN(j.Duration):
		return fmt.Errorf("it would run for more than 20 years, which is %w; is its work in the unit of its speeds?",
			fault.ErrLimit)
	}
	return nil
}

// Split returns the first 80% of the jobs, to train on, and the other 20%, to test on.
func (e Episode) Split() (train, test Episode) {
	return e.SplitAt(1, 1)
}

// SplitAt returns one of several consecutive test parts, the last of which ends with the episode, and all jobs before
// that part, to train on. Parts count from 1. Up to four parts each hold 20% of the jobs. More parts each
// hold 1/(parts+1) of the jobs, so that the first part has as many jobs to train on as to test on.
func (e Episode) SplitAt(part, parts int) (train, test Episode) {
	// Adding 2 rounds a fifth of the jobs to the nearest whole number.
	size := (len(e.Jobs) + 2) / 5
	if parts >= 5 || parts*size > len(e.Jobs) {
		size = len(e.Jobs) / (parts + 1)
	}
	end := len(e.Jobs) - (parts-part)*size
	start := end - size
	train = Episode{Name: e.Name, Jobs: e.Jobs[:start:start]}
	test = Episode{Name: e.Name, Jobs: e.Jobs[start:end:end]}
	return train, test
}

// Span returns the time from the first submission to the last.
func (e Episode) Span() float64 {
	return e.Jobs[len(e.Jobs)-1].Submit - e.Jobs[0].Submit
}

// Load returns the offered load of some episodes, which is the share of the busier resource that their
// jobs ask for while they arrive. The load is infinite if the jobs of each episode all arrive at once.
func Load(capacity job.Resources, episodes ...Episode) float64 {
	var busy, span float64
	for _, e := range episodes {
		busy += busyTime(capacity, e.Jobs, math.Inf(1))
		span += e.Span()
	}
	return busy / span
}

// busyTime returns how long the jobs would keep the cluster full. That time is the larger, over CPUs and GPUs, of
//
//	sum(demand * min(duration, limit)) / capacity
//
// On a cluster of several pools, a job's duration is that on the average GPU.
func busyTime(capacity job.Resources, jobs []job.Job, limit float64) float64 {
	var total usage
	for i := range jobs {
		total.add(&jobs[i], limit)
	}
	return total.busyTime(capacity)
}

// A usage sums what some jobs ask for, times how long they ask for it.
type usage struct {
	cpuSeconds, gpuSeconds float64
}

// add counts a job, for at most limit seconds.
func (u *usage) add(j *job.Job, limit float64) {
	demand := j.Class.Request.Demand
	duration := min(j.MeanDuration(), limit)
	u.cpuSeconds += float64(demand.CPUs) * duration
	u.gpuSeconds += float64(demand.GPUs) * duration
}

func (u usage) busyTime(capacity job.Resources) float64 {
	return max(u.cpuSeconds/float64(capacity.CPUs), u.gpuSeconds/float64(capacity.GPUs))
}

// AtLoad returns a copy of the episode whose arrivals are stretched or compressed to offer the given load.
func (e Episode) AtLoad(load float64, capacity job.Resources) (Episode, error) {
	if e.Span() == 0 {
		return e, fault.InSetting("load",
			"the jobs of a part of %s all arrive at once, so they cannot be stretched; leave it out", e.Name)
	}
	factor := Load(capacity, e) / load
	if e.Span()*factor > MaxSpan {
		return e, fmt.Errorf("`load` %g would stretch %s over more than 20 years, which is %w; raise it",
			load, e.Name, fault.ErrLimit)
	}
	e.Jobs = slices.Clone(e.Jobs)
	stretch(e.Jobs, factor)
	return e, nil
}

// stretch multiplies by a factor the time from the first submission to each other submission.
func stretch(jobs []job.Job, factor float64) {
	first := jobs[0].Submit
	for i := range jobs {
		jobs[i].Submit = first + (jobs[i].Submit-first)*factor
	}
}

// Fingerprint identifies a job across copies, conversions and selections of its trace.
func Fingerprint(j job.Job) uint64 {
	r := j.Record
	hash := seed.Mix(math.Float64bits(r.Submit), math.Float64bits(r.Duration), math.Float64bits(r.Work),
		uint64(r.Request.Workers), seed.Text(r.Model))
	if r.Submit < firstDate {
		// Times that are not dates recur from trace to trace, so the id is needed to tell jobs apart.
		hash = seed.Mix(hash, seed.Text(r.ID))
	}
	return hash
}
