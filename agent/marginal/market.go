package marginal

import (
	"slices"
	"sort"

	"github.com/allot-sched/allot/job"
)

// A market shares a cluster among the jobs that are present at a moment, by their values. The moments go back in time.
type market struct {
	capacity float64

	// steps lists the steps along the concave hull of each job's frontier, by rising slope.
	// The steps of a job that has yet to arrive are dropped when a clearing comes upon them.
	steps []step

	// The last clearing took these steps, by falling slope, and left so many GPUs idle.
	taken []step
	idle  float64
}

// A step takes a job from one point of its hull to the next.
type step struct {
	slope  float64 // This is the job's value times the rise in its rate, over the cost.
	cost   float64
	submit float64 // This is when the job arrived.
}

// offer adds the steps of a job whose work has a value.
func (m *market) offer(j *job.Job, value float64) {
	frontier := j.Class.Frontier
	from := &job.Point{}
	for k := j.Class.Thriftiest; k < len(frontier); k = frontier[k].Next {
		to := &frontier[k]
		s := step{cost: to.Cost - from.Cost, submit: j.Submit}
		s.slope = value * (to.Rate - from.Rate) / s.cost
		place := sort.Search(len(m.steps), func(i int) bool { return m.steps[i].slope >= s.slope })
		m.steps = slices.Insert(m.steps, place, s)
		from = to
	}
}

// clear takes the steepest steps of the jobs that had arrived by a time, until the cluster is full.
func (m *market) clear(time float64) {
	m.taken = m.taken[:0]
	m.idle = m.capacity
	for len(m.steps) > 0 && m.idle > 0 {
		s := m.steps[len(m.steps)-1]
		m.steps = m.steps[:len(m.steps)-1]
		if s.submit < time {
			m.taken = append(m.taken, s)
			m.idle -= s.cost
		}
	}
	for _, s := range slices.Backward(m.taken) {
		m.steps = append(m.steps, s)
	}
}

// rent returns what the jobs of the last clearing would lose if they had so many GPUs fewer.
func (m *market) rent(gpus float64) float64 {
	// The last step may not have fitted whole. Then idle is below 0, and that part of the step is no loss.
	unpaid := max(-m.idle, 0)
	needed := gpus - max(m.idle, 0)
	rent := 0.0
	for i := len(m.taken) - 1; i >= 0 && needed > 0; i-- {
		given := min(m.taken[i].cost-unpaid, needed)
		rent += given * m.taken[i].slope
		needed -= given
		unpaid = 0
	}
	return rent
}
