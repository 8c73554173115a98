package traces

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/job"
)

// Stats say what is in an episode. Times are in seconds, and jobs count as the
// trace states them, whether or not a cluster could run them so.
type Stats struct {
	Jobs, MultiGPU, MostGPUs, Users int
	Unfinished                      int // These jobs were still running when the log ended.
	Span, GPUHours                  float64
	durations                       []float64
}

// Stats returns the episode's statistics.
func (e Episode) Stats() Stats {
	s, users := Stats{Jobs: len(e.Jobs), Span: e.Span()}, map[string]bool{}
	for _, j := range e.Jobs {
		gpus, duration := stated(j)
		s.durations, s.GPUHours, s.MostGPUs = append(s.durations, duration), s.GPUHours+float64(gpus)*duration/3600, max(s.MostGPUs, gpus)
		if gpus > 1 {
			s.MultiGPU++
		}
		if j.Record.Unfinished {
			s.Unfinished++
		}
		users[j.Record.User] = true
	}
	delete(users, "")
	s.Users = len(users)
	slices.Sort(s.durations)
	return s
}

func stated(j job.Job) (gpus int, duration float64) {
	if r := j.Record; r.Duration > 0 && r.Request.Workers > 0 {
		return r.Request.Workers * j.Class.Model.Worker.GPUs, r.Duration
	}
	return j.Class.Request.Demand.GPUs, j.Duration
}

// Duration returns the least duration that a share q of the jobs do not exceed.
func (s Stats) Duration(q float64) float64 { return stat.Quantile(q, stat.Empirical, s.durations, nil) }
