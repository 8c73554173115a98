package window

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
)

// The features of a job in the window, then those of the whole round. Their
// order and scale are part of the format of a stored policy.
const (
	featurePresent = iota
	featureTime    // log of the remaining time at peak speed
	featureWorkers
	featurePS
	featureRate        // the share of peak speed granted so far
	featureGain        // log of the relative gain, for its cost, of the best larger shape
	featureWantsWorker // that shape has more workers
	featureWantsPS
	featureBelowHeld // the job holds more than it has been granted so far
	featureGPUs
	jobFeatures
)

const (
	featureFreeCPUs = Jobs*jobFeatures + iota
	featureFreeGPUs
	featureEarlier // log of the jobs in earlier windows, for each GPU
	featureLater
	featureCrowd // log of all jobs for each GPU
)

// A round hands out one decision's resources. Training and evaluation both see
// it through its State, so there is one source of features and masks.
type round struct {
	State
	obs    *env.Observation
	plan   *env.Plan
	jobs   []*env.Job // by remaining time
	first  int        // of the window
	window []*env.Job
}

func (r *round) start(obs *env.Observation, plan *env.Plan) {
	r.obs, r.plan, r.jobs = obs, plan, append(r.jobs[:0], obs.SortedBy(env.PeakTime)...)
	r.open(0)
}

func (r *round) open(first int) {
	r.first, r.window, r.State = first, r.jobs[first:min(first+Jobs, len(r.jobs))], State{}
	for slot := range r.window {
		r.describe(slot)
	}
	perGPU := func(jobs int) float32 {
		return float32(approx.Log2(float64(jobs)/float64(r.obs.Capacity.GPUs)+0.03))/2 + 1.5
	}
	r.Features[featureEarlier], r.Features[featureCrowd] = perGPU(first), perGPU(len(r.jobs))
	r.Features[featureLater] = perGPU(len(r.jobs) - first - len(r.window))
	r.update()
}

// after returns the shape that an action leads to, and whether the job may take it.
// A job with nothing can only start, at its minimum, by the action for both.
func (r *round) after(action int) (job.Shape, bool) {
	j, kind := r.window[action/kinds], action%kinds
	has := r.plan.Granted(j)
	if has.Workers == 0 {
		return j.Class.Min, kind == AddBoth
	}
	s := has.Add([kinds]job.Shape{AddWorker: {Workers: 1}, AddPS: {PS: 1}, AddBoth: {Workers: 1, PS: 1}}[kind])
	return s, j.Class.Allows(s)
}

// update refreshes what depends on the free resources.
func (r *round) update() {
	free, starts := r.plan.Free(), false
	for action := range kinds * len(r.window) {
		j := r.window[action/kinds]
		s, allowed := r.after(action)
		r.Legal[action] = allowed && free.Holds(j.Class.Model.Demand(s.Sub(r.plan.Granted(j))))
		starts = starts || r.Legal[action]
	}
	// To stop with nothing granted would leave the cluster idle for ever.
	r.Legal[Stop] = free != r.obs.Capacity || !starts
	r.Features[featureFreeCPUs] = 2*float32(free.CPUs)/float32(r.obs.Capacity.CPUs) - 1
	r.Features[featureFreeGPUs] = 2*float32(free.GPUs)/float32(r.obs.Capacity.GPUs) - 1
}

func (r *round) describe(slot int) {
	j := r.window[slot]
	c, f := j.Class, (*[jobFeatures]float32)(r.Features[slot*jobFeatures:])
	at := c.At(r.plan.Granted(j))
	best, slope := at.Shape, 0.0
	for i := range c.Frontier {
		if p := &c.Frontier[i]; p.Holds(at.Shape) {
			if s := (p.Speed - at.Speed) / p.Speed / max(p.Cost-at.Cost, 0.1); s > slope {
				best, slope = p.Shape, s
			}
		}
	}
	flag := func(on bool) float32 {
		if on {
			return 1
		}
		return 0
	}
	*f = [jobFeatures]float32{
		featurePresent:     0.5,
		featureTime:        float32(approx.Log2(env.PeakTime(j)/r.obs.Slot+0.25))/4 - 1,
		featureWorkers:     float32(approx.Log2(float64(1+at.Workers))) / 3,
		featurePS:          float32(approx.Log2(float64(1+at.PS))) / 3,
		featureRate:        float32(at.Speed/c.Peak().Speed) - 0.5,
		featureGain:        float32(approx.Log2(1+slope*256)) / 4,
		featureWantsWorker: flag(best.Workers > at.Workers),
		featureWantsPS:     flag(best.PS > at.PS),
		featureBelowHeld:   flag(r.obs.Restart > 0 && j.Held.Holds(at.Shape) && j.Held.Shape != at.Shape),
		featureGPUs:        flag(c.Model.Worker.GPUs > 0) - 0.5,
	}
}

// act takes a legal action, and reports whether that ends the round.
func (r *round) act(action int) (over bool) {
	if action != Stop {
		s, _ := r.after(action)
		r.plan.Grant(r.window[action/kinds], s)
		r.describe(action / kinds)
		r.update()
		return false
	}
	if over = r.first+Jobs >= len(r.jobs); !over {
		r.open(r.first + Jobs)
	}
	return over
}

// rate returns the sum of the shares of peak speed that the window's jobs have been granted.
func (r *round) rate() (sum float64) {
	for slot := range r.window {
		sum += float64(r.Features[slot*jobFeatures+featureRate]) + 0.5
	}
	return sum
}
