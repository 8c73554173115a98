package traces

import (
	"math"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/radix"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// Stats say what is in an episode. Jobs count as the trace states them, whether or not a cluster could run them so.
type Stats struct {
	// Jobs counts all jobs, and MultiGPU counts the jobs with more than one GPU.
	Jobs     int
	MultiGPU int

	// MostGPUs is the size of the largest job.
	MostGPUs int

	// Users counts the different users that the jobs name.
	Users int

	// Unfinished counts the jobs that were still running when the log ended.
	Unfinished int

	// Span is the time in seconds from the first submission to the last.
	Span float64

	// GPUHours is the sum, over all jobs, of GPUs times duration.
	GPUHours float64

	// durations holds the bits of each job's duration, in increasing order. Numbers
	// that are not negative are in the same order as their bits.
	durations []uint64

	usage usage
}

// Stats returns the episode's statistics.
func (e Episode) Stats() Stats {
	sum := newTally(len(e.Jobs))
	sum.add(e.Jobs)
	return sum.finish()
}

// Stats returns the statistics of the trace's [Trace.Episode], without the memory that the episode would take.
func (t *Trace) Stats(sizer *job.Sizer) (Stats, error) {
	if len(t.Records) == 0 {
		return Stats{}, t.noJobsError()
	}
	sizers := sizer.ForGoroutines(parallel.Threads(0))
	sum := newTally(len(t.Records))
	jobs := make([][]job.Job, len(sizers)) // Each thread has the jobs of one chunk.
	size := func(thread int, c parallel.Chunk) error {
		jobs[thread] = scratch.Grow(jobs[thread], c.End-c.Start)
		return t.sizeJobs(jobs[thread], t.Records[c.Start:c.End], &sizers[thread])
	}
	add := func(thread int) error {
		sum.add(jobs[thread])
		return nil
	}
	if err := parallel.ChunksInOrder(len(sizers), len(t.Records), recordsInChunk, size, add); err != nil {
		return Stats{}, err
	}
	return sum.finish(), nil
}

// A tally gathers the statistics of jobs, which are added in order of submission.
type tally struct {
	Stats
	firstSubmit float64
	users       map[string]bool
}

func newTally(jobs int) *tally {
	return &tally{Stats: Stats{durations: make([]uint64, 0, jobs)}, users: map[string]bool{}}
}

func (t *tally) add(jobs []job.Job) {
	if t.Jobs == 0 {
		t.firstSubmit = jobs[0].Submit
	}
	t.Jobs += len(jobs)
	t.Span = jobs[len(jobs)-1].Submit - t.firstSubmit
	for i := range jobs {
		j := &jobs[i]
		gpus, duration := statedSize(j)
		t.durations = append(t.durations, math.Float64bits(duration))
		t.usage.add(j, math.Inf(1))
		t.GPUHours += float64(gpus) * duration / table.Hour
		t.MostGPUs = max(t.MostGPUs, gpus)
		if gpus > 1 {
			t.MultiGPU++
		}
		if j.Record.Unfinished {
			t.Unfinished++
		}
		if user := j.Record.User; user != "" && !t.users[user] {
			t.users[user] = true
		}
	}
}

func (t *tally) finish() Stats {
	t.Users = len(t.users)
	t.durations = radix.Sort(t.durations, 0)
	return t.Stats
}

// statedSize returns a job's GPUs and duration as its trace states them. If the trace does not
// state both, statedSize returns those of the job's request on the cluster.
func statedSize(j *job.Job) (gpus int, duration float64) {
	r := j.Record
	if r.Duration > 0 && r.Request.Workers > 0 {
		return r.Request.Workers * j.Class.Model.Worker.GPUs, r.Duration
	}
	return j.Class.Request.Demand.GPUs, j.Duration
}

// Load returns the load that the jobs offer to a cluster, as the function [Load] does.
func (s Stats) Load(capacity job.Resources) float64 {
	return s.usage.busyTime(capacity) / s.Span
}

// Duration returns the least duration, in seconds, that a share q of the jobs do not exceed.
func (s Stats) Duration(q float64) float64 {
	count := int(math.Ceil(q * float64(len(s.durations))))
	return math.Float64frombits(s.durations[max(count, 1)-1])
}
