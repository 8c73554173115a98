package heuristic

import "github.com/allot-sched/allot/env"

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

// grantRequests grants each job in turn its request, if the request fits.
func grantRequests(jobs []*env.Job, plan *env.Plan) {
	for _, j := range jobs {
		plan.Grant(j, j.Class.Request.Shape)
	}
}

// remainingService returns the GPU-seconds that a job still needs at its request.
func remainingService(j *env.Job) float64 {
	return j.Remaining * j.Class.Request.Cost
}
