package env_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

func TestJobsSurviveNodeFailures(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		c := drawCase(r)
		c.Config.NodeFailures = 3600
		c.Config.Repair = rapid.SampledFrom([]job.Seconds{1, 300, 1800}).Draw(r, "repair")
		playAnyPolicy(r, c)
	})
}

// A node that fails every 10 hours and takes 2 to repair is up for five sixths of the time.
func TestNodesFailAsOftenAsTheSettingsSay(t *testing.T) {
	const hour, work = 3600, 10_000 * 3600
	config := small
	config.Nodes = 1
	config.NodeFailures = 10 * hour
	config.Repair = 2 * hour
	c := newCase(config, record(0, work, 2))
	e := env.New(config)
	fixture.Must(policy.Play(e, policy.Func(heuristic.FIFO), c.Jobs))
	first := e.Results()[0]
	fixture.Near(t, "the number of failures", float64(first.Restarts), work/(10*hour), 0.1)
	fixture.Near(t, "the time down", first.Wait, float64(first.Restarts)*2*hour, 0.01)

	// Another policy, in another episode of the same simulator, meets the same failures.
	fixture.Must(policy.Play(e, policy.Func(heuristic.SRTF), c.Jobs))
	if second := e.Results()[0]; second != first {
		t.Errorf("the results were %+v and then %+v", first, second)
	}
}

func TestAnEpisodeStartsWithItsBacklog(t *testing.T) {
	// When the episode begins at 6000, one job has 4000 s left on 6 GPUs, and another waits for 4.
	c := newCase(small, record(0, 9000, 6), record(5000, 1000, 4), record(6000, 500, 8))
	c.Jobs[0].Elapsed = 5000
	c.Jobs[0].Terms.Elasticity = job.Pinned
	e := env.New(c.Config)
	e.Backlog = c.Jobs[:2]
	var ends []float64
	e.OnAllocation = func(a env.Allocation) { ends = append(ends, float64(a.Job), a.End) }
	fixture.Must(policy.Play(e, policy.Func(heuristic.FIFO), c.Jobs[2:]))

	if want := []float64{-2, 10_000, -1, 11_050, 0, 11_630}; !slices.Equal(ends, want) {
		t.Errorf("the jobs and their ends are %v, want %v", ends, want)
	}
	if results := e.Results(); len(results) != 1 || results[0].Wait != 11_100-6000 {
		t.Errorf("the results are %+v", results)
	}
}

func TestTheFirstRoundHasAChoice(t *testing.T) {
	c := newCase(small, record(0, 9000, 8), record(6000, 500, 1))
	c.Jobs[0].Elapsed = 6000
	c.Jobs[0].Terms.Elasticity = job.Pinned
	e := env.New(c.Config)
	e.Backlog = c.Jobs[:1]
	if obs := e.Reset(c.Jobs[1:]); len(obs.Jobs) != 1 || obs.Now != 9000 {
		t.Errorf("the first round is at %g s, and has %d jobs", obs.Now, len(obs.Jobs))
	}
}
