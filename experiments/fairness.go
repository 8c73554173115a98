package experiments

import (
	"cmp"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// worstFairness returns the largest finish-time fairness (Mahajan et al., 2020) of an episode's jobs.
// A job's fairness is its JCT over the time that it would take with an equal share of the cluster.
// The share is the cluster's GPUs over the mean number of jobs that were present during the job's life.
// On a cluster of several pools, the share has the average speed of the GPUs that the job may use.
func worstFairness(c env.Config, jobs []job.Job, results []env.Result) float64 {
	gpus := float64(c.Capacity().GPUs)
	jobSeconds := jobSecondsDuringLife(results)
	worst := 0.0
	for i, j := range jobs {
		jct := results[i].JCT()
		share := gpus / max(jobSeconds[i]/jct, 1)

		// A job whose smallest shape exceeds its share takes turns, and is slowed in proportion.
		point := j.Class.Frontier[j.Class.Within(share)]
		running := j.Work / point.Speed * max(point.Cost/share, 1) * (j.MeanDuration() / j.Duration)
		fairJCT := j.RestartTime(float64(c.Restart)) + running
		worst = max(worst, jct/max(fairJCT, float64(c.Slot)))
	}
	return worst
}

// jobSecondsDuringLife returns, for each job, the integral of the number
// of jobs in the cluster from the job's submission to its finish.
func jobSecondsDuringLife(results []env.Result) []float64 {
	type event struct {
		time   float64
		job    int32
		change int32 // The change in the number of jobs is 1 for a submission and -1 for a finish.
	}
	events := make([]event, 0, 2*len(results))
	for i, r := range results {
		events = append(events,
			event{time: r.Submit, job: int32(i), change: 1},
			event{time: r.Finish, job: int32(i), change: -1},
		)
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.time, b.time) })

	// A job's integral is the running integral at its finish, less the running integral at its submission.
	jobSeconds := make([]float64, len(results))
	var integral, present float64
	for i, e := range events {
		if i > 0 {
			integral += present * (e.time - events[i-1].time)
		}
		jobSeconds[e.job] -= float64(e.change) * integral
		present += float64(e.change)
	}
	return jobSeconds
}
