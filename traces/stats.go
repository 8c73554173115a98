package traces

import (
	"slices"

	"gonum.org/v1/gonum/stat"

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

	// durations holds the duration of each job, in increasing order.
	durations []float64
}

// Stats returns the episode's statistics.
func (e Episode) Stats() Stats {
	s := Stats{Jobs: len(e.Jobs), Span: e.Span()}
	users := map[string]bool{}
	for _, j := range e.Jobs {
		gpus, duration := statedSize(j)
		s.durations = append(s.durations, duration)
		s.GPUHours += float64(gpus) * duration / table.Hour
		s.MostGPUs = max(s.MostGPUs, gpus)
		if gpus > 1 {
			s.MultiGPU++
		}
		if j.Record.Unfinished {
			s.Unfinished++
		}
		if j.Record.User != "" {
			users[j.Record.User] = true
		}
	}
	s.Users = len(users)
	slices.Sort(s.durations)
	return s
}

// statedSize returns a job's GPUs and duration as its trace states them. If the trace does not
// state both, statedSize returns those of the job's request on the cluster.
func statedSize(j job.Job) (gpus int, duration float64) {
	r := j.Record
	if r.Duration > 0 && r.Request.Workers > 0 {
		return r.Request.Workers * j.Class.Model.Worker.GPUs, r.Duration
	}
	return j.Class.Request.Demand.GPUs, j.Duration
}

// Duration returns the least duration, in seconds, that a share q of the jobs do not exceed.
func (s Stats) Duration(q float64) float64 {
	return stat.Quantile(q, stat.Empirical, s.durations, nil)
}
