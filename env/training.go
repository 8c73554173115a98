package env

import (
	"math"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// A training is the truth about a job of an adaptive model, whose speed changes with each epoch and each batch size.
//
// Its work is counted like any other job's, in seconds at its request. In each epoch it does as much
// work a second as its goodput is times that of its request, which has the best batch size.
type training struct {
	course  *job.Course // This is nil for a job whose batch size is fixed.
	stretch float64     // Each epoch takes this many times as long as the course says.

	epoch, stage int

	// These fields describe what the job holds now.
	curve  *job.AdaptiveCurve
	layout goodput.Layout
	split  goodput.Split
	times  goodput.Times
}

// newTraining returns the training of a job that has just arrived.
func newTraining(source *job.Job) training {
	curve, ok := source.Curve.(*job.AdaptiveCurve)
	if !ok {
		return training{}
	}
	course := curve.Course(source.Class)
	return training{course: course, stretch: source.Work / source.Class.Request.Speed / course.Ends[len(course.Ends)-1]}
}

// placeTraining notes where a running job trains, and reports whether its speed there changes by epoch.
func (j *activeJob) placeTraining(placed *cluster.Job) bool {
	if j.course == nil {
		return false
	}
	j.curve, _ = j.source.CurveIn(placed.Pool).(*job.AdaptiveCurve)
	if j.curve == nil {
		return false
	}
	j.layout = j.curve.Layout(placed.Placement)
	j.splitBatch()
	return true
}

// splitBatch works out the steps of the job's batch size. A job that was given none has the smallest.
func (j *activeJob) splitBatch() {
	p := j.curve.Profile
	j.split = p.Split(j.layout, min(max(j.batch, p.LeastBatch(j.layout.GPUs)), p.MaxBatch))
	j.times = p.Times(j.layout, float64(j.split.Local))
}

// train runs a job from one time to another, or to its finish, which it then sets.
// The job reports once in each stage and at the end, and may get another batch size each time.
func (e *Env) train(j *activeJob, now, end float64) {
	network := j.curve.Network
	lastEpoch := len(network.Epochs) - 1
	for now < end {
		goodput := network.Gain(j.epoch, j.split.Batch(j.layout.GPUs)) / j.times.Seconds(j.split.Passes)
		pace := goodput / j.course.Speeds[j.epoch]
		goal := j.length
		if j.epoch < lastEpoch {
			goal = min(goal, j.course.Ends[j.epoch]*j.stretch)
		}
		reached := now + (goal-j.done)/pace
		if reached > end {
			j.done += (end - now) * pace
			e.reportTraining(j, j.epoch, end)
			return
		}
		now = reached
		j.done = goal
		if goal == j.length {
			j.finish = now
			j.finishSlot = e.slot + 1
			return
		}
		e.endEpoch(j, now)
	}
}

// endEpoch moves a job on to its next epoch. The oracle knows when a stage begins.
// Any other estimator hears of the stage when the job has measured its first epoch.
func (e *Env) endEpoch(j *activeJob, now float64) {
	ended := j.epoch
	stage := &j.curve.Stages[j.stage]
	j.epoch++
	due := ended == stage.From
	if !e.config.Online() && e.config.SpeedEstimator == nil {
		due = j.epoch == stage.To
	}
	if j.epoch == stage.To {
		j.stage++
	}
	if due {
		e.reportTraining(j, ended, now)
	}
}

// reportTraining tells the state what a job has measured in an epoch, and gives the job the batch size that comes back.
func (e *Env) reportTraining(j *activeJob, epoch int, now float64) {
	r := &e.report
	*r = speeds.Report{
		Local:    j.split.Local,
		Times:    j.times,
		Gradient: j.curve.Network.Gradient(epoch, j.split.Batch(j.layout.GPUs)),
		Epoch:    j.epoch,
	}
	if e.config.ReportNoise > 0 {
		r.Times.Sync *= e.noise(j)
		r.Times.Step = r.Times.Sync + (j.times.Step-j.times.Sync)*e.noise(j)
		r.Gradient.Sqr *= e.noise(j)
		r.Gradient.Var *= e.noise(j)
	}
	if batch := e.state.ReportTraining(j.handle, r); batch != j.batch {
		e.closeAllocation(j, e.state.Job(j.handle).Placement, now)
		j.batch = batch
		j.splitBatch()
	}
}

// noise returns the factor by which the next number that a job reports is off.
func (e *Env) noise(j *activeJob) float64 {
	j.draws++
	return seed.LogNormal(e.config.ReportNoise, uint64(j.index), math.Float64bits(j.source.Submit), j.draws)
}

// told returns the class that the state is given for one of a job's true classes.
func (e *Env) told(class *job.Class) *job.Class {
	if !e.config.Online() || e.config.SpeedEstimator != nil {
		return class
	}
	if e.blanks[class] == nil {
		e.blanks[class] = class.WithoutSpeeds()
	}
	return e.blanks[class]
}
