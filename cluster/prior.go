package cluster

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

// groupKey is the same for jobs with the same user, model and request.
func (d Description) groupKey() uint64 {
	return seed.Mix(seed.Text(d.User), seed.Text(d.Model), uint64(d.Request.Workers), uint64(d.Request.PS))
}

// Add counts jobs in the prior.
func (p *Prior) Add(jobs []job.Job) {
	if p.Groups == nil {
		p.Groups = map[uint64]*LengthCounts{}
	}
	for _, j := range jobs {
		key := Describe(j.Record).groupKey()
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
	c.LogMean, c.LogVariance = updateMoments(c.LogMean, c.LogVariance, math.Log(duration), 1/float64(c.Jobs))
}

func increment(counts []int, i int) []int {
	for len(counts) <= i {
		counts = append(counts, 0)
	}
	counts[i]++
	return counts
}

// countAt returns an element of a histogram whose last zeros are left out.
func countAt(counts []int, i int) float64 {
	if i < len(counts) {
		return float64(counts[i])
	}
	return 0
}

// distribution returns the counts, which may be nil, as the start of an online estimate.
// They weigh as much as memory jobs at most, so that the estimate can still follow a change.
func (c *LengthCounts) distribution(memory float64) distribution {
	var d distribution
	if c == nil {
		return d
	}
	left := 0.0 // This counts the jobs that finished in the stage or outlived it.
	for stage := stages - 1; stage >= 0; stage-- {
		left += countAt(c.Finished, stage) + countAt(c.Unfinished, stage+1)
		scale := memory / max(left, memory)
		d.left[stage] = scale * left
		d.finished[stage] = scale * countAt(c.Finished, stage)
	}
	if c.Jobs > 0 {
		d.Jobs = c.Jobs
		d.logMean = c.LogMean
		d.logVariance = c.LogVariance
		d.setHistory()
	}
	return d
}
