package experiments

import (
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/settings"
)

// An unusedRule says when some settings have no effect, and why.
type unusedRule struct {
	keys    []string
	applies bool
	remark  string // The remark follows the name of a setting.
}

// UnusedSettings returns a sentence for each setting that has no effect on the workload, although it differs from
// the built-in scenario's. Such a setting is no error, since it may have come from a run or be shared by a sweep.
func (w *Workload) UnusedSettings() []string {
	base, err := openBuiltin(w.Scenario.Base)
	if err != nil {
		return nil // A program has made the scenario from nothing.
	}
	changed := settings.Differing(&w.Scenario, &base)
	var notes []string
	for _, rule := range w.unusedRules() {
		for _, key := range rule.keys {
			if rule.applies && slices.Contains(changed, key) {
				notes = append(notes, "`"+key+"` "+rule.remark)
			}
		}
	}
	return notes
}

func (w *Workload) unusedRules() []unusedRule {
	s := w.Scenario
	all := slices.Concat(w.Train, w.Test)
	anyAssumed := countJobsFunc(all, func(j job.Job) bool { return j.Class.Assumed }) > 0
	anyTyped := countJobsFunc(all, func(j job.Job) bool { return j.Record.GPUType != "" }) > 0
	hasPools := len(s.Pools) > 0
	return []unusedRule{
		{
			[]string{"jobs", "arrivals", "gap", "tick", "sizes", "typical", "models", "requests"},
			len(s.Trace) > 0, "has no effect, since the jobs come from `trace`.",
		},
		{[]string{"episodes"}, s.hasTraces(), "has no effect, since each trace is one episode."},
		{
			[]string{"format", "column", "where", "rigid", "pinned", "date-order", "time-unit", "split"},
			!s.hasTraces(), "has no effect on generated jobs; it is for a `trace`.",
		},
		{[]string{"split"}, len(s.TestTrace) > 0, "has no effect, since `test-trace` gives the test jobs."},
		{[]string{"gpu-type"}, len(s.Speeds) == 0, "has no effect without `speeds`."},
		{[]string{"repair"}, s.NodeFailures == 0, "has no effect without `node-failures`."},
		{[]string{"weight"}, s.Measure != env.Weighted, "has no effect without `objective: weighted`."},
		{[]string{"length-error"}, s.Lengths != env.Known, "has no effect without `lengths: known`."},
		{[]string{"may-use"}, !hasPools, "has no effect without `pool`."},
		{[]string{"gpu-speed"}, !hasPools && !anyTyped, "has no effect without `pool`."},
		{[]string{"curves", "elastic-range"}, !anyAssumed, "has no effect, since every job names a model."},
		{
			[]string{"report-noise", "speed-prior"},
			!s.Online(), "has no effect on the policies that are given speeds; set `estimates: online`.",
		},
		{
			[]string{"restart"},
			countJobsFunc(all, usesRestartSetting) == 0, "is paid by no job, since `model-restart` covers them all.",
		},
	}
}

// usesRestartSetting reports whether a job's model lacks a restart time of its own.
func usesRestartSetting(j job.Job) bool {
	return j.RestartTime(0) != j.RestartTime(1)
}
