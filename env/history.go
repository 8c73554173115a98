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

// Remaining guesses the length left to a job that has done some work. A job
// that has outlived its kind is expected to last as long again.
func (h History) Remaining(done, slot float64) float64 {
	if done >= h.Typical {
		return max(done, slot)
	}
	return max(h.Typical-done, done*min(h.Spread, 1))
}

// lengths tracks the moving mean and variance of log durations.
type lengths struct {
	History
	mean, variance float64
}

func (l *lengths) add(duration, leastWeight float64) {
	l.Jobs++
	weight, d := max(1/float64(l.Jobs), leastWeight), math.Log(duration)-l.mean
	l.mean += weight * d
	l.variance = (1 - weight) * (l.variance + weight*d*d)
	// Few samples understate the spread.
	l.Typical, l.Spread = math.Exp(l.mean), math.Sqrt(l.variance+1/float64(l.Jobs*l.Jobs))
}

type groupKey struct {
	user, model string
	request     job.Shape
}

// archive holds the lengths of an episode's finished jobs.
type archive struct {
	all    lengths
	groups []lengths
	index  map[groupKey]int
}

func (a *archive) reset() {
	a.all, a.groups = lengths{}, a.groups[:0]
	clear(a.index)
}

func (a *archive) groupOf(r *job.Record) int {
	key := groupKey{r.User, r.Model, r.Request}
	group, ok := a.index[key]
	if !ok {
		group = len(a.groups)
		a.groups, a.index[key] = append(a.groups, lengths{}), group
	}
	return group
}

func (a *archive) add(group int, duration float64) {
	a.groups[group].add(duration, 0.2)
	a.all.add(duration, 0.02)
}

func (a *archive) similar(group int) History {
	if h := a.groups[group].History; h.Jobs > 0 {
		return h
	}
	return History{Typical: a.all.Typical, Spread: a.all.Spread}
}
