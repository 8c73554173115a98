package env

import (
	"math"

	"github.com/allot-sched/allot/job"
)

// History sums up the finished jobs that are like some job: those of the same
// user, model and request or, while there are none, all. Recent ones count most.
type History struct {
	Jobs    int     `json:"jobs"`      // like it; 0 if the rest is of all jobs
	Typical float64 `json:"typical_s"` // geometric mean of their durations at their request
	Spread  float64 `json:"spread"`    // standard deviation of the logarithms
}

// Work is counted in stages: the first ends at firstStage seconds, and each later
// one at about 1.4 times the one before. The last has no end.
const (
	stages     = 48
	firstStage = 32
)

var stageStart = func() (starts [stages + 1]float64) {
	for i := range stages {
		starts[i+1] = firstStage * math.Exp2(float64(i)/2)
	}
	return starts
}()

// Before any evidence, a job that enters a stage ends in it with this chance.
// That is a heavy tail, under which the job that has done least should go first.
const priorHazard = 0.12

// Estimates follow about this many of the latest jobs: of one group, and of all.
const (
	groupMemory = 12
	allMemory   = 100
)

// A record is what is known of the lengths of some jobs.
type record struct {
	History
	mean, variance float64 // of log durations

	// For each stage, the jobs that have left it and those that finished in it.
	// Unfinished jobs count too, or long ones would be overlooked.
	left, finished [stages]float64

	index [stages]float64 // see guess
	news  int             // the archive's, when index was made; 0 if it is out of date
}

func (r *record) leave(stage int, finished, memory float64) {
	keep := 1 - 1/memory
	r.left[stage], r.finished[stage] = keep*r.left[stage]+1, keep*r.finished[stage]+finished
}

func (r *record) finish(duration, memory float64) {
	r.Jobs++
	weight, d := 1/min(float64(r.Jobs), memory/2), math.Log(duration)-r.mean
	r.mean += weight * d
	r.variance = (1 - weight) * (r.variance + weight*d*d)
	r.summarise()
}

// summarise sets the history from the moments. Few samples understate the spread, so it is widened.
func (r *record) summarise() {
	r.Typical = math.Exp(r.mean)
	r.Spread = math.Sqrt(r.variance + 1/float64(r.Jobs*r.Jobs))
	r.news = 0
}

// hazard counts a broader estimate as one more job.
func (r *record) hazard(stage int, broader float64) float64 {
	return (r.finished[stage] + broader) / (r.left[stage] + 1)
}

// refresh computes the index of each stage. Looking further ahead pays while the
// later stages have a better index, so runs of stages merge, from the last back.
func (r *record) refresh(all *record) {
	type run struct{ work, chance float64 }
	var runs [stages]run
	n := 0
	for stage := stages - 1; stage >= 0; stage-- {
		h := r.hazard(stage, all.hazard(stage, priorHazard))
		now := run{(stageStart[stage+1] - stageStart[stage]) * (1 - h/2), h}
		for ; n > 0 && runs[n-1].work*now.chance < now.work*runs[n-1].chance; n-- {
			now = run{now.work + (1-now.chance)*runs[n-1].work, now.chance + (1-now.chance)*runs[n-1].chance}
		}
		runs[n], r.index[stage] = now, now.work/now.chance
		n++
	}
}

// An archive learns the lengths of an episode's jobs as they run, starting from a prior.
type archive struct {
	prior  *Prior // The prior may be nil.
	all    record
	groups []record
	lookup map[uint64]int
	news   int // counts the stages that jobs have left, from 1
}

// A group's index is made again when one of its jobs finishes, or after this much other news.
const staleNews = 32

// A career is one job's place in the archive.
type career struct{ group, stage int }

func (a *archive) reset() {
	a.all, a.groups, a.news = record{}, a.groups[:0], 1
	clear(a.lookup)
	if a.prior != nil {
		a.all = a.prior.All.record(allMemory)
	}
}

func (a *archive) enrol(r *job.Record) career {
	key := groupKey(r)
	group, ok := a.lookup[key]
	if !ok {
		group = len(a.groups)
		a.groups, a.lookup[key] = append(a.groups, record{}), group
		if a.prior != nil {
			a.groups[group] = a.prior.Groups[key].record(groupMemory)
		}
	}
	return career{group: group}
}

func (a *archive) leave(c *career, finished float64) {
	a.groups[c.group].leave(c.stage, finished, groupMemory)
	a.all.leave(c.stage, finished, allMemory)
	a.news++
}

// progress notes the stages that a job has outlived.
func (a *archive) progress(c *career, done float64) {
	for ; done >= stageStart[c.stage+1] && c.stage < stages-1; c.stage++ {
		a.leave(c, 0)
	}
}

func (a *archive) finish(c *career, duration float64) {
	a.progress(c, duration)
	a.leave(c, 1)
	a.groups[c.group].finish(duration, groupMemory)
	a.all.finish(duration, allMemory)
}

// guess returns what stands in for a job's remaining work, and the history of its
// kind. It is the inverse of the Gittins index: the least work that has to be
// spent on such a job for each one that finishes. To serve jobs in that order is
// optimal on one server, and for a length that is certain it is that length.
func (a *archive) guess(c career, done float64) (float64, History) {
	g := &a.groups[c.group]
	if g.news == 0 || a.news-g.news > staleNews {
		g.refresh(&a.all)
		g.news = a.news
	}
	remaining := max(g.index[c.stage]-(done-stageStart[c.stage]), g.index[c.stage]/2)
	if g.Jobs > 0 {
		return remaining, g.History
	}
	return remaining, History{Typical: a.all.Typical, Spread: a.all.Spread}
}
