// Package marginal finds, for each job of an episode that has been played, the marginal value of its work:
// how far the total JCT would fall if the job had one second less to do at its peak speed. That is the
// costate of optimal control, and one backward pass over the episode gives it for every job and moment.
//
// # The backward pass
//
// Let r(k) be a job's share of its peak speed at a cost of k GPUs. At some moment, let H(c) be the greatest
// sum of value * r that the other jobs can get from c GPUs, and let C be the whole cluster. To hold k GPUs for
// a second then costs the other jobs
//
//	rent(k) = H(C) - H(C-k)
//
// A job with less to do finishes sooner, which saves its own time and its rent. So when it finishes,
//
//	value = the least (1 + rent(k)) / r(k) of any k
//
// Every other job that is present finishes later, so the pass has already found its value.
//
// # Unknown lengths
//
// If lengths are known, a job's value is the same throughout its life. If they are not, then work also
// reveals: a job that outlives its guessed length falls in rank and loses GPUs. More work early on brings
// that setback forward too, so it saves rent at the time of the setback, whenever the job finishes. Going
// back through a setback from k GPUs to k',
//
//	value before = (value after * r(k') + rent(k) - rent(k')) / r(k)
//
// Without this term, a new job would be valued as if it were already known to be long if it turned out so,
// and a policy that learned such values would never try new jobs while there is a queue.
package marginal

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A Setback is a moment at which a job lost GPUs because its own progress showed it to be longer than was guessed.
type Setback struct {
	Job      int // Job is the job's position in the episode.
	Time     float64
	From, To Share
}

// A Share is what a job holds: a cost in GPUs, and the share of the job's peak speed that this gives.
type Share struct {
	Cost, Rate float64
}

// Values holds the marginal values of the jobs of one episode.
type Values struct {
	stretches [][]stretch // These are each job's stretches, the latest first.
}

// A stretch is a time for which a job's value is constant. It reaches back from its end to the next stretch.
type stretch struct {
	end, value float64
}

// At returns the value of a job's work at a time before the job finished.
func (v Values) At(index int, time float64) float64 {
	stretches := v.stretches[index]
	i := sort.Search(len(stretches), func(i int) bool { return stretches[i].end <= time })
	return stretches[max(i-1, 0)].value
}

// Price returns the rent of one GPU-second at which the work of a class's jobs has a value. That is the λ for which
//
//	value = the least (1 + λ*k) / r(k) of any k
func Price(c *job.Class, value float64) float64 {
	price := 0.0
	for k := c.Thriftiest; k < len(c.Frontier); k = c.Frontier[k].Next {
		point := &c.Frontier[k]
		price = max(price, (value*point.Rate-1)/point.Cost)
	}
	return price
}

// An event is a job's finish or one of its setbacks.
type event struct {
	time    float64
	job     int
	setback *Setback // This is nil for a finish.
}

// Compute returns the values of the jobs of an episode on a cluster of so many GPUs.
func Compute(jobs []job.Job, results []env.Result, setbacks []Setback, gpus int) Values {
	events := make([]event, 0, len(jobs)+len(setbacks))
	for i := range results {
		events = append(events, event{time: results[i].Finish, job: i})
	}
	for i := range setbacks {
		events = append(events, event{time: setbacks[i].Time, job: setbacks[i].Job, setback: &setbacks[i]})
	}
	slices.SortFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(b.time, a.time), b.job-a.job)
	})

	v := Values{stretches: make([][]stretch, len(jobs))}
	m := market{capacity: float64(gpus), jobs: jobs, versions: make([]int32, len(jobs))}
	for _, e := range events {
		m.withdraw(e.job)
		m.clear(e.time)
		var value float64
		if later := v.stretches[e.job]; e.setback == nil {
			value = m.valueAtFinish(jobs[e.job].Class)
		} else {
			value = m.valueBefore(e.setback, later[len(later)-1].value)
		}
		v.stretches[e.job] = append(v.stretches[e.job], stretch{end: e.time, value: value})
		m.offer(e.job, value)
	}
	return v
}

// valueAtFinish returns the value of the work of a job that finishes now.
func (m *market) valueAtFinish(c *job.Class) float64 {
	value := math.Inf(1)
	for k := c.Thriftiest; k < len(c.Frontier); k = c.Frontier[k].Next {
		point := &c.Frontier[k]
		value = min(value, (1+m.rent(point.Cost))/point.Rate)
	}
	return value
}

// valueBefore returns the value of a job's work before a setback that happens now.
func (m *market) valueBefore(s *Setback, valueAfter float64) float64 {
	return max((valueAfter*s.To.Rate+m.rent(s.From.Cost)-m.rent(s.To.Cost))/s.From.Rate, 1)
}
