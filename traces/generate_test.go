package traces_test

import (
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
		for i, j := range window {
			if j.Record.Submit > test.Jobs[0].Record.Submit {
				t.Fatalf("job %s is a test job", j.Record.ID)
			}
			if i > 0 && j.Submit < window[i-1].Submit {
				t.Fatalf("job %s is out of order", j.Record.ID)
			}
		}
	}
}
