package experiments

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/stats"
	"github.com/allot-sched/allot/traces"
)

func TestVerdicts(t *testing.T) {
	for interval, want := range map[[2]stats.Optional]string{
		{-0.04, 0.31}: Inconclusive, {-0.01, 0.019}: Tie, {-0.015, -0.005}: Tie, {-0.05, -0.001}: Better,
		{0.001, 0.021}: Worse, {-0.021, 0.01}: Inconclusive, {stats.None, stats.None}: Inconclusive,
	} {
		if got := judge(interval[0], interval[1]); got != want {
			t.Errorf("%v is called %s, want %s", interval, got, want)
		}
	}
}

// part returns the comparison of two rows on some of an evaluation's episodes.
func part(ev *Evaluation, name, against string, first, end int) Comparison {
	small := &Evaluation{Workload: &Workload{Scenario: ev.Scenario, Test: ev.Test[first:end]}}
	for _, name := range []string{name, against} {
		row := &Row{Entrant: Entrant{Name: name}, Results: ev.Row(name).Results[first:end]}
		row.Summary.Score = stats.Optional(env.Score(ev.Scenario.Objective(), slices.Concat(row.Results...)))
		small.Rows = append(small.Rows, row)
	}
	small.compare()
	return small.Comparisons[0]
}

// The episodes have bursts of arrivals, heavy-tailed lengths and a load near 1, so their queues are long and
// uneven. The truth is the change over all of them. Against fifo it rests on rare backlogs, which is the hard case.
func TestIntervalsCoverOnHeavyTailedQueues(t *testing.T) {
	const episodes = 600
	w := load(t, "allreduce", "episodes", fmt.Sprint(episodes), "lengths", "known", "hold", "1000",
		"constant", "tuned.urgency=0.5,afs.hull=1")
	ev := compare(t, w, "fifo,srtf,afs,tuned")
	for _, c := range []struct {
		name, against string
		least         float64
	}{{"tuned", "afs", 0.9}, {"tuned", "srtf", 0.9}, {"srtf", "fifo", 0.75}} {
		truth := part(ev, c.name, c.against, 0, episodes).Change
		for _, size := range []int{1, 3, 10} {
			covered, decided, trials := 0, 0, float64(episodes/size)
			for first := 0; first < episodes; first += size {
				got := part(ev, c.name, c.against, first, first+size)
				covered += count(got.Low <= truth && truth <= got.High)
				decided += count(got.Verdict == Better)
			}
			coverage := float64(covered) / trials
			t.Logf("%s against %s, %d episodes: covers %.0f%%, decides %.0f%%", c.name, c.against, size, 100*coverage, 100*float64(decided)/trials)
			if coverage < c.least || size == 10 && float64(decided) < 0.8*trials {
				t.Errorf("%s against %s, %d episodes: the interval covers %.0f%%, and decides %d times", c.name, c.against, size, 100*coverage, decided)
			}
		}
	}
}

func traceFile(t *testing.T, records []job.Record) string {
	var text strings.Builder
	fixture.Check(t, traces.Write(&text, records))
	return fixture.File(t, "jobs.csv", text.String())
}

func TestRepeatedJobsAddNoConfidence(t *testing.T) {
	s := fixture.Must(Open("allreduce"))
	s.Jobs, s.Split, s.Nodes, s.Lengths = 60, "all", 2, "known"
	records := fixture.Must(s.GenerateTrace(0))
	for i := range records {
		records[i].Model = "resnet50/256" // An assumed curve would depend on the id.
		records[i].Request.Workers = min(records[i].Request.Workers, 8)
	}
	later := slices.Clone(records)
	for i := range later {
		later[i].ID = fmt.Sprint(1000 + i)
		later[i].Submit += 6e6
	}
	width := func(objective env.ObjectiveName, files ...[]job.Record) float64 {
		s.Measure, s.Trace = objective, nil
		for _, file := range files {
			s.Trace = append(s.Trace, traceFile(t, file))
		}
		c := compare(t, fixture.Must(s.Load()), "srtf", fixture.Must(OpenEntrant("fifo", "", 0))).Comparisons[0]
		return float64(c.High - c.Low)
	}
	once := width("jct", records)
	fixture.Near(t, "the width with the file twice", width("jct", records, records), once, 1e-6)
	fixture.Near(t, "the width with a renamed, later copy", width("jct", records, later), once, 1e-6)
	fixture.Near(t, "the width with the copy in the same file", width("jct", slices.Concat(records, later)), once, 1e-6)
	fixture.Near(t, "the width with a part of the file again", width("jct", records, records[:50]), once, 0.5)
	fixture.Near(t, "the width for p99", width("p99", records, records, records), width("p99", records), 0.5)
	if got := width("makespan", records, later); !math.IsNaN(got) {
		t.Errorf("one makespan twice has an interval of width %g", got)
	}
}

func TestGivingUpWinsNothing(t *testing.T) {
	idle := Entrant{Name: "idle", New: func() policy.Policy { return policy.Func(func(*env.Observation, *env.Plan) {}) }}
	w := load(t, "allreduce", "jobs", "40", "gap", "1m", "sizes", "fixed", "typical", "10h", "requests", "8", "nodes", "1", "episodes", "2")
	ev := fixture.Must(w.Compare(t.Context(), []Entrant{idle}, []string{"fifo", "drf"}, Options{NoCurves: true}))
	if m := ev.Row("idle").Summary; m.Unfinished != 80 || m.MeanJCT <= ev.Row("fifo").Summary.MeanJCT || m.Gap < 0 {
		t.Errorf("running nothing gave %+v", m)
	}
	if ev.Best(Candidate) != nil || strings.Contains(ev.Verdict(), "beats") {
		t.Error(ev.Verdict())
	}
	ev.Row("idle").Summary.Score /= 10 // Even a far lower score would not count.
	ev.Comparisons = nil
	ev.compare()
	for _, c := range ev.Comparisons {
		if c.High > 0 || c.Verdict != Inconclusive {
			t.Errorf("against %s, unfinished jobs are called %s: %v", c.Against, c.Verdict, c)
		}
	}
}
