package heuristic

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
)

// The replicas of DL2's baselines (Peng et al., 2021) hand out tasks even where
// that slows a job, and give up the whole round at the first task that does not
// fit the least loaded node.

// leastLoaded places tasks as DL2 does, which counts a GPU as four CPUs.
type leastLoaded struct {
	obs   *env.Observation
	plan  *env.Plan
	nodes tourney.Tree
}

func (l *leastLoaded) start(obs *env.Observation, plan *env.Plan) {
	l.obs, l.plan = obs, plan
	l.nodes.Reset(len(obs.Nodes))
	for node := range obs.Nodes {
		l.nodes.Lowest(node, 0)
	}
}

func (l *leastLoaded) grant(j *env.Job, tasks job.Shape) bool {
	node := l.nodes.Winner()
	if !l.plan.GrantOn(j, node, tasks) {
		return false
	}
	used := l.obs.Nodes[node].Sub(l.plan.FreeOn(node))
	l.nodes.Lowest(node, float64(used.CPUs+4*used.GPUs))
	return true
}

// pair returns a worker with its PS, if it has one, and whether the job may take another.
func (l *leastLoaded) pair(j *env.Job) (job.Shape, bool) {
	pair := j.Class.Model.Min()
	return pair, j.Class.Max.Holds(l.plan.Granted(j).Add(pair))
}

// dl2FIFO fills each job to its cap, in order of arrival.
type dl2FIFO struct{ leastLoaded }

func (f *dl2FIFO) Decide(obs *env.Observation, plan *env.Plan) {
	f.start(obs, plan)
	for _, j := range obs.Jobs {
		for pair, more := f.pair(j); more; _, more = f.pair(j) {
			if !f.grant(j, pair) {
				return
			}
		}
	}
}

// dl2DRF gives a pair to the job with the smallest dominant share.
type dl2DRF struct {
	leastLoaded
	jobs tourney.Tree
}

func (d *dl2DRF) Decide(obs *env.Observation, plan *env.Plan) {
	d.start(obs, plan)
	d.jobs.Reset(len(obs.Jobs))
	for i := range obs.Jobs {
		d.jobs.Lowest(i, 0)
	}
	for i := d.jobs.Winner(); i >= 0; i = d.jobs.Winner() {
		j := obs.Jobs[i]
		switch pair, more := d.pair(j); {
		case !more:
			d.jobs.Remove(i)
		case d.grant(j, pair):
			d.jobs.Lowest(i, j.Class.Cost(j.Class.Model.Demand(plan.Granted(j))))
		default:
			return
		}
	}
}

// dl2Optimus adds the single task that saves the most time, by the true speeds
// and whatever it costs.
type dl2Optimus struct {
	leastLoaded
	offers tourney.Tree
	tasks  []job.Shape // that each job is offered
	probe  job.Placement
}

func (o *dl2Optimus) Decide(obs *env.Observation, plan *env.Plan) {
	o.start(obs, plan)
	o.offers.Reset(len(obs.Jobs))
	o.tasks = append(o.tasks[:0], make([]job.Shape, len(obs.Jobs))...)
	for _, j := range obs.Jobs {
		o.offer(j)
	}
	for i := o.offers.Winner(); i >= 0; i = o.offers.Winner() {
		switch j := obs.Jobs[i]; {
		case !j.Class.Max.Holds(plan.Granted(j).Add(o.tasks[i])):
			o.offers.Remove(i)
		case o.grant(j, o.tasks[i]):
			o.offer(j)
		default:
			return
		}
	}
}

func (o *dl2Optimus) offer(j *env.Job) {
	has, worker, ps := o.plan.Granted(j), job.Shape{Workers: 1}, job.Shape{PS: 1}
	task, gain := worker, float64(math.MaxInt32)*o.obs.Slot
	switch {
	case has.Workers < j.Class.Min.Workers:
	case has.PS < j.Class.Min.PS:
		task = ps
	default:
		now, withWorker, withPS := o.time(j, has), o.time(j, has.Add(worker)), o.time(j, has.Add(ps))
		if gain = now - withWorker; withPS <= withWorker {
			task, gain = ps, now-withPS
		}
	}
	if o.tasks[j.Index] = task; gain > 0 {
		o.offers.Highest(j.Index, gain)
	} else {
		o.offers.Remove(j.Index)
	}
}

// time looks one task past the cap, as DL2 does.
func (o *dl2Optimus) time(j *env.Job, s job.Shape) float64 {
	speed, m := j.Class.Speed(s), j.Class.Model
	if speed == 0 && m.Runs(s) {
		var fits bool
		if o.probe, fits = m.Pack(o.probe[:0], s, job.Cluster{Nodes: len(o.obs.Nodes), Node: o.obs.Nodes[0]}); fits {
			speed = m.Curve.Speed(o.probe)
		}
	}
	return j.TimeAt(speed)
}
