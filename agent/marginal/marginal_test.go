package marginal_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/agent/marginal"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/traces"
)

// oneGPU is a cluster of one GPU, whose slots are so short that they hardly round any time.
var oneGPU = env.Config{Nodes: 1, GPUsPerNode: 1, CPUsPerNode: 8, Slot: 0.001, Hold: 100_000, Lengths: env.Known}

// newJobs returns jobs that each ask for one GPU, given their times of submission and their durations in turn.
func newJobs(c env.Config, times ...float64) []job.Job {
	var trace traces.Trace
	for pair := range slices.Chunk(times, 2) {
		trace.Records = append(trace.Records, job.Record{
			ID:       strconv.Itoa(len(trace.Records)),
			Model:    "inception-bn-allreduce",
			Submit:   pair[0],
			Duration: pair[1],
			Request:  job.Shape{Workers: 1},
		})
	}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Cluster()}
	return fixture.Must(trace.Episode(&sizer)).Jobs
}

func play(c env.Config, p policy.Func, jobs []job.Job) []env.Result {
	simulator := env.New(c)
	fixture.Must(policy.Play(simulator, p, jobs))
	return simulator.Results()
}

func totalJCT(results []env.Result) (total float64) {
	for i := range results {
		total += results[i].JCT()
	}
	return total
}

// On one GPU, to serve the shortest job first is optimal, so the values are the true derivatives of the total JCT.
func TestValuesAreWhatLessWorkWouldSave(t *testing.T) {
	const less = 0.1
	for number := range uint64(10) {
		rng := seed.Rand(number)
		var times []float64
		now := 0.0
		for range 12 {
			now += 900 * rng.ExpFloat64()
			times = append(times, now, 10+1000*rng.ExpFloat64())
		}
		jobs := newJobs(oneGPU, times...)
		results := play(oneGPU, heuristic.SRTF, jobs)
		values := marginal.Values(jobs, results, 1)
		for i := range jobs {
			shorter := slices.Clone(jobs)
			shorter[i].Work -= less * jobs[i].Class.Peak().Speed
			saved := totalJCT(results) - totalJCT(play(oneGPU, heuristic.SRTF, shorter))
			if got := values[i]; !(math.Abs(got-saved/less) <= 0.2) {
				t.Errorf("case %d: job %d has the value %g, but a second less saves %g", number, i, got, saved/less)
			}
		}
	}
}

func TestAnIdleClusterChargesNoRent(t *testing.T) {
	c := oneGPU
	c.Nodes = 1000
	jobs := newJobs(c, 0, 100, 0, 200)
	values := marginal.Values(jobs, play(c, heuristic.FIFO, jobs), 1000)
	fixture.Near(t, "the value", values[0], 1, 1e-9)
}

func TestPriceInvertsTheValue(t *testing.T) {
	c := oneGPU
	c.GPUsPerNode = 8
	class := newJobs(c, 0, 100)[0].Class
	fixture.Property(t, func(r *rapid.T) {
		price := rapid.Float64Range(0, 50).Draw(r, "price")
		value := math.Inf(1)
		for _, point := range class.Frontier {
			value = min(value, (1+price*point.Cost)/point.Rate)
		}
		if got := marginal.Price(class, value); !(math.Abs(got-price) <= 1e-9) {
			r.Fatalf("the value %g has the price %g, want %g", value, got, price)
		}
	})
}
