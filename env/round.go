package env

import "github.com/allot-sched/allot/cluster"

// A policy needs only the names in this file. They are those of package cluster, since a
// policy meets the same types in the simulator as on a real cluster.
type (
	// An Observation is all that a policy may know in one round.
	Observation = cluster.Observation

	// A Job is what a policy sees of an unfinished job.
	Job = cluster.Job

	// A Plan is a policy's answer for one round.
	Plan = cluster.Plan
)

// RemainingTime returns how long a job would still need at its request, in its preferred pool.
func RemainingTime(j *Job) float64 {
	if len(j.Menu.Classes) > 1 {
		return j.TimeAt(j.Menu.Classes[0].Request.Speed)
	}
	return j.Remaining
}

// PeakTime returns how long a job would still need at its peak speed.
func PeakTime(j *Job) float64 {
	return j.Remaining * j.Class.Request.Rate
}
