package experiments

import (
	"cmp"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// worstFairness returns the largest finish-time fairness (Mahajan et al., 2020):
// a job's JCT over what it would take with an equal share of the cluster, among
// the mean number of jobs that were there during its life.
func worstFairness(c env.Config, jobs []job.Job, results []env.Result) (worst float64) {
	type event struct {
		time        float64
		job, change int32
	}
	events := make([]event, 0, 2*len(results))
	for i, r := range results {
		events = append(events, event{r.Submit, int32(i), 1}, event{r.Finish, int32(i), -1})
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.time, b.time) })
	jobSeconds, total, present := make([]float64, len(results)), 0.0, 0.0
	for i, e := range events {
		total += present * (e.time - events[max(i-1, 0)].time)
		jobSeconds[e.job] -= float64(e.change) * total
		present += float64(e.change)
	}
	for i, j := range jobs {
		share := float64(c.Cluster().Capacity().GPUs) / max(jobSeconds[i]/results[i].JCT(), 1)
		p := j.Class.Frontier[j.Class.Within(share)]
		fair := float64(c.Restart) + j.Work/p.Speed*max(p.Cost/share, 1)
		worst = max(worst, results[i].JCT()/max(fair, float64(c.Slot)))
	}
	return worst
}
