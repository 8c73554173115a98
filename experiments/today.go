package experiments

import (
	"context"
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/batch"
	"github.com/allot-sched/allot/traces"
)

// Batch schedulers are tried on the last trialJobs training jobs of at most trialLogs logs.
const (
	trialJobs = 5000
	trialLogs = 4
)

// StandIn returns the row that stands in for the cluster as it is run now. That is [Today], or else [FIFO], or nil.
func (ev *Evaluation) StandIn() *Row {
	for _, name := range []string{Today, FIFO} {
		if row := ev.Row(name); row != nil {
			return row
		}
	}
	return nil
}

// isLog reports whether the scenario's jobs come from a cluster's log, and are not generated or a paper's workload.
func (s Scenario) isLog() bool {
	return s.hasTraces() && s.Base != dl2Scenario && s.Batch != job.AdaptiveBatch
}

func hasLoggedRun(j job.Job) bool {
	_, _, logged := j.LoggedRun()
	return logged
}

// fitToday returns the entrant [Today], set to start the training jobs as their logs say that they started.
func (w *Workload) fitToday(ctx context.Context, e Entrant, threads int) (Entrant, error) {
	var settings batch.Settings
	logs := slices.DeleteFunc(slices.Clone(w.Train), func(e traces.Episode) bool {
		return !slices.ContainsFunc(e.Jobs, hasLoggedRun)
	})
	if len(logs) == 0 || w.Scenario.Offered > 0 {
		w.notef("%s has no start times to be fitted to, so it has %s.", Today, &settings)
	} else {
		var err error
		settings, err = w.bestBatchSettings(ctx, e, logs, threads)
		if err != nil {
			return e, err
		}
		w.notef("%s was fitted to the start times of the training jobs: %s.", Today, &settings)
	}
	e.Constants = settings.Constants()
	e.New = func() policy.Policy { return batch.New(settings) }
	return e, nil
}

// bestBatchSettings returns the settings under which the latest training jobs start nearest to their logged starts.
// It tries the fitted priorities, in tiers, with each kind of backfill.
// With the best kind, it then tries the priorities as they were fitted, and the order of submission.
func (w *Workload) bestBatchSettings(
	ctx context.Context, e Entrant, logs []traces.Episode, threads int,
) (batch.Settings, error) {
	t := batchTrial{config: e.ownSettings(w.Scenario.Config), threads: threads, leastError: math.Inf(1)}
	for _, log := range logs[:min(len(logs), trialLogs)] {
		first := max(len(log.Jobs)-trialJobs, 0)
		latest, err := traces.Episode{Jobs: log.Jobs[first:]}.After(log.Jobs[:first], &w.sizer)
		if err != nil {
			return t.best, err
		}
		t.episodes = append(t.episodes, latest)
	}

	fitted := batch.Fit(traces.JobsOf(logs)...)
	tiered := fitted.InTiers()
	var backfills []batch.Settings
	for _, tiered.Backfill = range []batch.Backfill{batch.AnyThatFits, batch.WithinTimeLimits, batch.NoBackfill} {
		backfills = append(backfills, tiered)
	}
	if err := t.try(ctx, backfills...); err != nil {
		return t.best, err
	}
	fitted.Backfill = t.best.Backfill
	err := t.try(ctx, fitted, batch.Settings{Backfill: t.best.Backfill})
	return t.best, err
}

// A batchTrial finds the batch scheduler that starts the jobs of some episodes nearest to their logged starts.
type batchTrial struct {
	config   env.Config
	episodes []traces.Episode
	threads  int

	best       batch.Settings
	leastError float64
}

// try plays some candidates, and keeps the best so far.
func (t *batchTrial) try(ctx context.Context, candidates ...batch.Settings) error {
	startErrors := make([]float64, len(candidates))
	err := parallel.For(parallel.Threads(t.threads), len(candidates), func(_, i int) error {
		simulator := env.New(t.config)
		for _, e := range t.episodes {
			scheduler := &watchedPolicy{ctx: ctx, policy: batch.New(candidates[i])}
			if err := playEpisode(simulator, scheduler, e); err != nil {
				return err
			}
			startErrors[i] += startError(simulator.Results())
		}
		return nil
	})
	for i, seconds := range startErrors {
		if seconds < t.leastError {
			t.best = candidates[i]
			t.leastError = seconds
		}
	}
	return err
}

// startError returns the sum of the seconds by which an episode's jobs started sooner or later than their log says.
// Only the time up to the last submission counts, since the real cluster then went on to get more jobs.
func startError(results []env.Result) (seconds float64) {
	last := results[len(results)-1].Submit
	for _, r := range results {
		if r.Record.Logged {
			seconds += math.Abs(min(r.Start, last) - min(r.Submit+r.Record.Queued, last))
		}
	}
	return seconds
}
