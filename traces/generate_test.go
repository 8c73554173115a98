package traces_test

import (
	"fmt"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// These are the mean gap and the median duration of the jobs that newGenerator describes.
const (
	meanGap        = 100
	medianDuration = 600
)

func newGenerator(jobs int, arrivals traces.Arrivals) traces.Generator {
	return traces.Generator{
		Jobs:     jobs,
		Arrivals: arrivals,
		Gap:      meanGap,
		Sizes:    traces.HeavyTailedSizes,
		Typical:  medianDuration,
		Requests: []int{1, 4},
	}
}

func generateEpisode(jobs int, arrivals traces.Arrivals) traces.Episode {
	records := fixture.Must(newGenerator(jobs, arrivals).Generate(job.Builtin(), seed.Rand(1)))
	return episode(&traces.Trace{Records: records})
}

func TestGenerator(t *testing.T) {
	const jobs = 20000
	for _, arrivals := range []traces.Arrivals{traces.UniformArrivals, traces.PoissonArrivals, traces.BurstyArrivals} {
		e := generateEpisode(jobs, arrivals)
		fixture.Near(t, string(arrivals)+" gaps", e.Span()/jobs, meanGap, 0.05)
		fixture.Near(t, "the median duration", e.Stats().Duration(0.5), medianDuration, 0.05)
	}
}

func TestGeneratorRefusesUnknownChoices(t *testing.T) {
	_, err := newGenerator(1, "burst").Generate(job.Builtin(), seed.Rand(1))
	fixture.Refused(t, err, "`arrivals`", "uniform, poisson, bursty")

	g := newGenerator(1, traces.PoissonArrivals)
	g.Sizes = "heavy-tailed"
	_, err = g.Generate(job.Builtin(), seed.Rand(1))
	fixture.Refused(t, err, "`sizes`", "fixed, heavy")
}

func TestTrainingNeverSeesTestJobs(t *testing.T) {
	train, test := generateEpisode(2000, traces.PoissonArrivals).Split()
	if len(test.Jobs) != 400 {
		t.Errorf("the test part has %d jobs", len(test.Jobs))
	}
	capacity := job.Resources{CPUs: 64, GPUs: 16}
	train = fixture.Must(train.AtLoad(1.5, capacity))
	fixture.Near(t, "the load", traces.Load(capacity, train), 1.5, 1e-9)

	sampler := traces.NewSampler([]traces.Episode{train}, capacity)
	windows := sampler.Validation(20, seed.Rand(1))
	for i := range uint64(50) {
		windows = append(windows, sampler.Draw(nil, seed.Rand(i)))
	}
	for _, window := range windows {
		if len(window) == 0 {
			t.Fatal("a window is empty")
		}
		for i, j := range window {
			if j.Record.Submit >= test.Jobs[0].Record.Submit {
				t.Fatalf("job %s is a test job", j.Record.ID)
			}
			if i > 0 && j.Submit < window[i-1].Submit {
				t.Fatalf("job %s is out of order", j.Record.ID)
			}
		}
	}
}

func TestHoldOutTakesTheLatestJobs(t *testing.T) {
	long := generateEpisode(2000, traces.PoissonArrivals)
	earlier, latest := traces.HoldOut([]traces.Episode{long})
	if len(earlier[0].Jobs) != 1500 || len(latest[0].Jobs) != 500 ||
		latest[0].Jobs[0].Record != long.Jobs[1500].Record {
		t.Errorf("a long part was cut into %d and %d jobs", len(earlier[0].Jobs), len(latest[0].Jobs))
	}

	// Short parts are held out whole, by their dates and not by their order.
	var weeks []traces.Episode
	for _, week := range []int{3, 4, 1, 2} {
		record := &job.Record{Submit: 1.7e9 + 604800*float64(week)}
		weeks = append(weeks, traces.Episode{Name: fmt.Sprint(week), Jobs: []job.Job{{Record: record}}})
	}
	earlier, latest = traces.HoldOut(weeks)
	if len(earlier) != 3 || len(latest) != 1 || latest[0].Name != "4" {
		t.Errorf("of four weeks, %v was held out", latest)
	}

	earlier, latest = traces.HoldOut(weeks[:1])
	if len(earlier[0].Jobs) != 1 || len(latest[0].Jobs) != 1 {
		t.Error("a lone job must serve for both learning and validation")
	}
}

func TestWindowsGrowWithTheLog(t *testing.T) {
	for jobs, want := range map[int]int{100: 100, 1000: 600, 6000: 2000, 30_000: 3000} {
		parts := []traces.Episode{generateEpisode(jobs, traces.PoissonArrivals)}
		sampler := traces.NewSampler(parts, job.Resources{CPUs: 64, GPUs: 16})
		if got := len(sampler.Draw(nil, seed.Rand(1))); got != want {
			t.Errorf("a log of %d jobs has windows of %d, want %d", jobs, got, want)
		}
	}
}
