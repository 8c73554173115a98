package experiments

import (
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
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
	w.notef("Cluster: %d nodes of %d GPUs and %d CPUs. Lengths are %s.",
		s.Nodes, s.GPUsPerNode, s.CPUsPerNode, s.Lengths)
	if w.HeldOut {
		w.notef("Training part: %s. Test part: %s.", w.describePart(w.Train), w.describePart(w.Test))
	} else {
		w.notef("No split: %s.", w.describePart(w.Test))
	}
	if w.Assumed > 0 {
		w.notef("%d test jobs name no model, so their speed curves are assumed.", w.Assumed)
	}
	withDuration := countJobsFunc(w.Test, func(j job.Job) bool { return j.Record.Duration > 0 })
	if s.Lengths == env.Known && s.hasTraces() && withDuration > 0 {
		w.notef("A log's durations are hindsight. Unless users state them, set `lengths: unknown`.")
	}
	running := countJobsFunc(w.Test, func(j job.Job) bool { return j.Record.Unfinished })
	if running > 0 {
		w.notef("%d test jobs were still running when the log ended; each lasts as long as it had by then.", running)
	}
}

// describePart says how many jobs some episodes have, and what load they offer.
func (w *Workload) describePart(episodes []traces.Episode) string {
	load := traces.Load(w.Scenario.Cluster().Capacity(), episodes...)
	if math.IsInf(load, 0) {
		return fmt.Sprintf("%d jobs that arrive at once", countJobs(episodes))
	}
	return fmt.Sprintf("%d jobs at offered load %.2f", countJobs(episodes), load)
}
