package heuristic

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// This file has the replicas of DL2's baselines (Peng et al., 2021). As the originals do,
// they hand out tasks even where that slows a job, and they give up the whole round at
// the first task that does not fit the least loaded node.

// cpusPerGPU is how many CPUs a GPU counts as in DL2's measure of a node's load.
const cpusPerGPU = 4

// A dl2Placer puts each task on the least loaded node, as DL2 does.
type dl2Placer struct {
	obs   *env.Observation
	plan  *env.Plan
	loads tourney.Tree // holds the load of each node
}

// reset starts a round with empty nodes.
func (p *dl2Placer) reset(obs *env.Observation, plan *env.Plan) {
	p.obs = obs
	p.plan = plan
	p.loads.Reset(len(obs.Nodes))
	for node := range obs.Nodes {
		p.loads.SetLowWins(node, 0)
	}
}

// grant gives a job more tasks on the least loaded node, and reports whether they fit there.
func (p *dl2Placer) grant(j *env.Job, tasks job.Shape) bool {
	node := p.loads.Winner()
	if !p.plan.GrantOn(j, node, tasks) {
		return false
	}
	used := p.obs.Nodes[node].Sub(p.plan.FreeOn(node))
	p.loads.SetLowWins(node, float64(used.CPUs+cpusPerGPU*used.GPUs))
	return true
}

// mayAdd reports whether a job would stay within its cap with some more tasks.
func (p *dl2Placer) mayAdd(j *env.Job, tasks job.Shape) bool {
	return j.Class.Max.Holds(p.plan.Granted(j).Add(tasks))
}

// pairOf returns the unit in which DL2's FIFO and DRF grow a job: a worker and, if the job uses them, a PS.
func pairOf(j *env.Job) job.Shape { return j.Class.Model.Min() }

// dl2FIFO fills each job to its cap, in order of arrival.
type dl2FIFO struct {
	dl2Placer
}

func newDL2FIFO(Constants, float64) policy.Policy { return &dl2FIFO{} }

func (f *dl2FIFO) Decide(obs *env.Observation, plan *env.Plan) {
	f.reset(obs, plan)
	for _, j := range obs.Jobs {
		for pair := pairOf(j); f.mayAdd(j, pair); {
			if !f.grant(j, pair) {
				return
			}
		}
	}
}

// dl2DRF gives a pair of tasks to the job with the smallest dominant share, again and again.
type dl2DRF struct {
	dl2Placer
	shares tourney.Tree // holds the dominant share of each job that may still grow
}

func newDL2DRF(Constants, float64) policy.Policy { return &dl2DRF{} }

func (d *dl2DRF) Decide(obs *env.Observation, plan *env.Plan) {
	d.reset(obs, plan)
	d.shares.Reset(len(obs.Jobs))
	for i := range obs.Jobs {
		d.shares.SetLowWins(i, 0)
	}
	for i := d.shares.Winner(); i >= 0; i = d.shares.Winner() {
		j := obs.Jobs[i]
		pair := pairOf(j)
		if !d.mayAdd(j, pair) {
			d.shares.Remove(i)
			continue
		}
		if !d.grant(j, pair) {
			return
		}
		d.shares.SetLowWins(i, j.Class.Cost(j.Class.Model.Demand(plan.Granted(j))))
	}
}

// dl2Optimus adds the single task that saves the most time, again and again. It uses the
// true speeds, and ignores what the task costs.
type dl2Optimus struct {
	dl2Placer
	gains tourney.Tree  // holds the time that each job's next task would save
	tasks []job.Shape   // each job's next task
	probe job.Placement // memory for remainingTime
}

// startingGain is the gain, in slots, that DL2 gives to a task without which a job cannot run.
const startingGain = math.MaxInt32

func newDL2Optimus(Constants, float64) policy.Policy { return &dl2Optimus{} }

func (o *dl2Optimus) Decide(obs *env.Observation, plan *env.Plan) {
	o.reset(obs, plan)
	o.gains.Reset(len(obs.Jobs))
	o.tasks = scratch.Grow(o.tasks, len(obs.Jobs))
	for _, j := range obs.Jobs {
		o.propose(j)
	}
	for i := o.gains.Winner(); i >= 0; i = o.gains.Winner() {
		j := obs.Jobs[i]
		if !o.mayAdd(j, o.tasks[i]) {
			o.gains.Remove(i)
			continue
		}
		if !o.grant(j, o.tasks[i]) {
			return
		}
		o.propose(j)
	}
}

// propose makes a job compete with its best task, or withdraws the job if no task saves time.
func (o *dl2Optimus) propose(j *env.Job) {
	task, gain := o.bestTask(j)
	o.tasks[j.Index] = task
	if gain > 0 {
		o.gains.SetHighWins(j.Index, gain)
	} else {
		o.gains.Remove(j.Index)
	}
}

// bestTask returns the task that saves a job the most time, and the seconds that the task saves.
func (o *dl2Optimus) bestTask(j *env.Job) (task job.Shape, gain float64) {
	worker, ps := job.Shape{Workers: 1}, job.Shape{PS: 1}
	granted := o.plan.Granted(j)
	if granted.Workers < j.Class.Min.Workers {
		return worker, startingGain * o.obs.Slot
	}
	if granted.PS < j.Class.Min.PS {
		return ps, startingGain * o.obs.Slot
	}
	now := o.remainingTime(j, granted)
	withWorker := o.remainingTime(j, granted.Add(worker))
	withPS := o.remainingTime(j, granted.Add(ps))
	if withPS <= withWorker {
		return ps, now - withPS
	}
	return worker, now - withWorker
}

// remainingTime returns how long a job would still need at a shape. As in DL2, the shape may
// be one task past the job's cap.
func (o *dl2Optimus) remainingTime(j *env.Job, s job.Shape) float64 {
	speed, m := j.Class.Speed(s), j.Class.Model
	if speed == 0 && m.Runs(s) {
		var fits bool
		o.probe, fits = m.Pack(o.probe[:0], s, job.Cluster{Nodes: len(o.obs.Nodes), Node: o.obs.Nodes[0]})
		if fits {
			speed = m.Curve.Speed(o.probe)
		}
	}
	return j.TimeAt(speed)
}
