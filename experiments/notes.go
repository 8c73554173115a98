package experiments

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/human"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// notef adds a note, unless the workload has that note already.
func (w *Workload) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(w.Notes, note) {
		w.Notes = append(w.Notes, note)
	}
}

// noteTrace notes what the reader of a trace left out and assumed.
func (w *Workload) noteTrace(t *traces.Trace) {
	if len(t.Skipped) > 0 {
		w.notef("%s: %d jobs; rows left out: %s.", t.Name(), len(t.Records), t.SkippedRows())
	}
	for _, note := range t.Notes {
		w.notef("%s: %s", t.Name(), note)
	}
}

// noteOverview notes the cluster, the split, and whatever makes the test jobs less than certain.
func (w *Workload) noteOverview() {
	s := w.Scenario
	w.notef("Cluster: %s. Lengths are %s.", s.DescribeCluster(), s.Lengths)
	w.noteGPUTypes()
	w.noteRules()
	if w.HeldOut {
		w.notef("Training part: %s. Test part: %s.", w.describePart(w.Train), w.describePart(w.Test))
	} else {
		w.notef("No split: %s.", w.describePart(w.Test))
	}
	w.noteBacklog()
	if w.Assumed > 0 {
		w.notef("The speed curves of %d test jobs are assumed, since the jobs name no model.", w.Assumed)
	}
	withDuration := countJobsFunc(w.Test, func(j job.Job) bool { return j.Record.Duration > 0 })
	if s.Lengths == env.Known && s.hasTraces() && withDuration > 0 {
		w.notef("A log's durations are hindsight. Unless users state them, set `lengths: unknown`.")
	}
	running := countJobsFunc(w.Test, func(j job.Job) bool { return j.Record.Unfinished })
	if running > 0 {
		w.notef("%d test jobs were still running when the log ended; each lasts as long as it had by then.", running)
	}
	for _, note := range w.UnusedSettings() {
		w.notef("%s", note)
	}
}

// noteRules notes the rules that bind the elastic policies.
func (w *Workload) noteRules() {
	if s := w.Scenario; s.HasRules() {
		w.notef("Rules: %s.", s.DescribeRules())
	}
}

// DescribeRules says in words which rules bind the elastic policies.
func (s Scenario) DescribeRules() string {
	var rules []string
	if s.MaxWait > 0 {
		rules = append(rules, "a job that has waited for "+human.Duration(float64(s.MaxWait))+" is started")
	}
	if s.RestartsPerDay > 0 {
		rules = append(rules, fmt.Sprintf("a job is restarted at most %d times a day", s.RestartsPerDay))
	}
	for _, quota := range s.Quotas {
		if quota.Value > 0 {
			rules = append(rules, fmt.Sprintf("%s has a quota of %g GPUs", quota.Account, quota.Value))
		}
	}
	return cmp.Or(strings.Join(rules, "; "), "none")
}

// noteBacklog notes the jobs with which the test starts.
func (w *Workload) noteBacklog() {
	running, queued := 0, 0
	for _, e := range w.Test {
		for _, j := range e.Backlog {
			if j.Elapsed > 0 {
				running++
			} else {
				queued++
			}
		}
	}
	if running+queued > 0 {
		w.notef("The test starts with the %d jobs that were running and the %d that were queued. They are not scored.",
			running, queued)
	}
}

// describePart says how many jobs some episodes have, and what load they offer.
func (w *Workload) describePart(episodes []traces.Episode) string {
	load := traces.Load(w.Scenario.Capacity(), episodes...)
	if math.IsInf(load, 0) {
		return fmt.Sprintf("%d jobs that arrive at once", countJobs(episodes))
	}
	return fmt.Sprintf("%d jobs at offered load %.2f", countJobs(episodes), load)
}

// DescribeCluster says in words what nodes the cluster has.
func (s Scenario) DescribeCluster() string {
	var parts []string
	for _, pool := range s.AllPools() {
		gpus := strings.TrimSpace(pool.GPUType + " GPUs")
		nodes := human.Plural(pool.Nodes, "node")
		part := fmt.Sprintf("%s of %d %s and %d CPUs", nodes, pool.Node.GPUs, gpus, pool.Node.CPUs)
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// noteGPUTypes notes what is assumed of the types of GPU.
func (w *Workload) noteGPUTypes() {
	s := w.Scenario
	if len(s.Pools) == 0 {
		if n := countJobsFunc(w.Test, func(j job.Job) bool { return j.Record.AllowedGPUTypes != "" }); n > 0 {
			w.notef("%d test jobs are limited to some GPU types, which has no effect without `pool`.", n)
		}
		return
	}
	for _, pool := range s.Pools {
		unmeasured := countJobsFunc(w.Test, func(j job.Job) bool {
			return j.Terms.Elasticity != job.Pinned && w.sizer.Models.On(j.Class.Model.Name, pool.GPUType) == nil
		})
		if unmeasured > 0 {
			w.notef("The models of %d test jobs were not measured on %s, whose relative speed is taken to be %g.",
				unmeasured, pool.GPUType, cmp.Or(s.GPUSpeed(pool.GPUType), 1))
		}
	}
	untyped := countJobsFunc(w.Test, func(j job.Job) bool {
		return j.Record.Work == 0 && j.Record.Duration > 0 && j.Record.GPUType == ""
	})
	if untyped > 0 {
		w.notef("%d test jobs do not say which GPU type they ran on. Their durations hold at a relative speed of 1, "+
			"or in the first pool that they may use if their models have only speeds by type.", untyped)
	}
}
