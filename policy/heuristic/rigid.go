package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy"
)

// FIFO serves jobs in order of submission, each at its request. It never
// preempts, and passes over a job that does not fit.
func FIFO(obs *env.Observation, plan *env.Plan) {
	for _, j := range obs.Jobs {
		if j.Running() {
			plan.Grant(j, j.Held.Shape)
		}
	}
	grantRequests(obs.Jobs, plan)
}

// SRTF serves jobs in order of remaining time, each at its request.
func SRTF(obs *env.Observation, plan *env.Plan) {
	grantRequests(obs.SortedBy(env.RemainingTime), plan)
}

func grantRequests(jobs []*env.Job, plan *env.Plan) {
	for _, j := range jobs {
		plan.Grant(j, j.Class.Request.Shape)
	}
}

var tiresiasKnobs = []Knob{
	{Name: "threshold", Default: 57600, Values: []float64{200, 900, 3250, 14400, 57600, 180000, 720000, 2880000}}, // GPU-seconds
	{Name: "queues", Default: 2, Values: []float64{2, 3, 6}},                                                      // each threshold is 4 times the last
	{Name: "running-first", Values: onOrOff},                                                                      // inside a queue
	{Name: "by-remaining", Values: onOrOff},                                                                       // service, inside a queue
}

// newTiresias returns discretised least attained service (Gu et al., 2019). The
// defaults are those of Pollux's evaluation.
func newTiresias(c Constants, _ float64) policy.Policy {
	first, queues, runningFirst, byRemaining := c["threshold"], c["queues"], c["running-first"], c["by-remaining"]
	place := func(j *env.Job) float64 {
		queue := 1.0
		for threshold := first; queue < queues && j.Service >= threshold; threshold *= 4 {
			queue++
		}
		remaining := remainingService(j)
		place := 2*queue + byRemaining*remaining/(remaining+first)
		if !j.Running() {
			place += runningFirst
		}
		return place
	}
	return policy.Func(func(obs *env.Observation, plan *env.Plan) { grantRequests(obs.SortedBy(place), plan) })
}
