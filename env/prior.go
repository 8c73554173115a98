package env

import (
	"math"
	"sort"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// A Prior is what is known about the lengths of jobs before an episode starts.
// It is learned from training jobs, and every policy in a comparison gets the same one.
type Prior struct {
	All LengthCounts `json:"all"`

	// Groups has an entry for each combination of user, model and request. The
	// keys are hashes, so that a stored prior holds no user's name.
	Groups map[uint64]*LengthCounts `json:"groups"`
}

// LengthCounts is a histogram of the durations of some jobs at their requests.
type LengthCounts struct {
	// Finished counts the jobs that ended in each stage of work. Unfinished
	// counts the jobs that were in that stage when their log ended.
	Finished   []int `json:"finished"`
	Unfinished []int `json:"unfinished,omitempty"`

	// These are the number of finished jobs, and the moments of their log durations.
	Jobs        int     `json:"jobs"`
	LogMean     float64 `json:"log_mean"`
	LogVariance float64 `json:"log_variance"`
}

func groupKey(r *job.Record) uint64 {
	return seed.Mix(seed.Text(r.User), seed.Text(r.Model), uint64(r.Request.Workers), uint64(r.Request.PS))
}

// Add counts jobs in the prior.
func (p *Prior) Add(jobs []job.Job) {
	if p.Groups == nil {
		p.Groups = map[uint64]*LengthCounts{}
	}
	for _, j := range jobs {
		key := groupKey(j.Record)
		if p.Groups[key] == nil {
			p.Groups[key] = &LengthCounts{}
		}
		p.Groups[key].add(j.Duration, j.Record.Unfinished)
		p.All.add(j.Duration, j.Record.Unfinished)
	}
}

// ForTraining returns the prior to use when playing the very jobs that p was
// learned from. It leaves out the smallest groups, each of which would give away
// the lengths of its own jobs. The prior may be nil.
func (p *Prior) ForTraining() *Prior {
	const fewestJobs = 4
	if p == nil {
		return nil
	}
	common := &Prior{All: p.All, Groups: map[uint64]*LengthCounts{}}
	for key, group := range p.Groups {
		if group.Jobs >= fewestJobs {
			common.Groups[key] = group
		}
	}
	return common
}

func (c *LengthCounts) add(duration float64, unfinished bool) {
	stage := sort.Search(stages-1, func(stage int) bool { return duration < stageStart[stage+1] })
	if unfinished {
		c.Unfinished = increment(c.Unfinished, stage)
		return
	}
	c.Finished = increment(c.Finished, stage)
	c.Jobs++
	weight := 1 / float64(c.Jobs)
	deviation := math.Log(duration) - c.LogMean
	c.LogMean += weight * deviation
	c.LogVariance = (1 - weight) * (c.LogVariance + weight*deviation*deviation)
}

func increment(counts []int, i int) []int {
	for len(counts) <= i {
		counts = append(counts, 0)
	}
	counts[i]++
	return counts
}

// record returns the counts as the start of an online estimate. They weigh as
// much as memory jobs at most, so that the estimate can still follow a change.
func (c *LengthCounts) record(memory float64) (r record) {
	if c == nil {
		return r
	}
	at := func(counts []int, stage int) float64 {
		if stage < len(counts) {
			return float64(counts[stage])
		}
		return 0
	}
	left := 0.0 // This counts the jobs that finished in the stage or outlived it.
	for stage := stages - 1; stage >= 0; stage-- {
		left += at(c.Finished, stage) + at(c.Unfinished, stage+1)
		scale := memory / max(left, memory)
		r.left[stage] = scale * left
		r.finished[stage] = scale * at(c.Finished, stage)
	}
	if c.Jobs > 0 {
		r.Jobs = c.Jobs
		r.mean, r.variance = c.LogMean, c.LogVariance
		r.summarise()
	}
	return r
}
