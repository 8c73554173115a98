package heuristic_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
)

// An entry is a job with its speed on 1, 2, ... GPUs.
type entry struct {
	work    float64
	request int
	speeds  []float64
}

// firstRound returns the GPUs that a heuristic gives each of some new jobs.
func firstRound(name string, constants heuristic.Constants, gpus int, entries ...entry) (granted []int) {
	c := env.Config{Nodes: 1, GPUsPerNode: gpus, CPUsPerNode: 1, Slot: 0.01, Hold: 1}
	z := job.Sizer{Sizing: job.DefaultSizing, Models: job.Catalog{}, Cluster: c.Cluster()}
	var jobs []job.Job
	for i, e := range entries {
		var points []job.Measurement
		for g, speed := range e.speeds {
			points = append(points, job.Measurement{Workers: g + 1, Speed: speed})
		}
		name := fmt.Sprint(i)
		z.Models[name] = &job.Model{Name: name, Worker: job.Resources{GPUs: 1}, Max: job.Shape{Workers: len(points)}, Curve: fixture.Must(job.NewTable(points))}
		jobs = append(jobs, fixture.Must(z.Size(&job.Record{Model: name, Work: e.work, Request: job.Shape{Workers: e.request}})))
	}
	sim := env.New(c)
	obs := sim.Reset(jobs)
	fixture.Must(heuristic.Find(name)).New(constants, c.Objective).Decide(obs, sim.Plan())
	for _, j := range obs.Jobs {
		granted = append(granted, sim.Plan().Granted(j).Workers)
	}
	return granted
}

func powerLaw(gpus int, exponent float64) (speeds []float64) {
	for g := range gpus {
		speeds = append(speeds, math.Pow(float64(g+1), exponent))
	}
	return speeds
}

func TestRules(t *testing.T) {
	linear, root := powerLaw(9, 1), powerLaw(9, 0.5)
	for _, c := range []struct {
		name      string
		constants heuristic.Constants
		gpus      int
		jobs      []entry
		want      []int
	}{
		{"fifo", nil, 4, []entry{{9, 3, linear}, {1, 2, linear}, {5, 1, linear}}, []int{3, 0, 1}},
		{"srtf", nil, 4, []entry{{9, 3, linear}, {1, 2, linear}, {5, 1, linear}}, []int{0, 2, 1}},
		{"tiresias", nil, 4, []entry{{9, 3, linear}, {1, 2, linear}, {5, 1, linear}}, []int{3, 0, 1}},
		{"drf", nil, 7, []entry{{1, 1, []float64{2, 1}}, {1, 1, root}, {9, 1, linear}}, []int{1, 3, 3}},
		{"afs", nil, 3, []entry{{1, 1, []float64{1, 1.2}}, {10, 1, []float64{1, 1.9}}}, []int{1, 2}},
		{"afs", nil, 3, []entry{{1, 1, []float64{1, 1.5}}, {10, 1, []float64{1, 1.9}}}, []int{2, 1}},
		{"hesrpt", heuristic.Constants{"exponent": 0.5}, 9, []entry{{3, 1, root}, {2, 1, root}, {1, 1, root}}, []int{1, 3, 5}},
		{"hesrpt", nil, 9, []entry{{3, 1, root}, {2, 1, root}, {1, 1, root}}, []int{1, 3, 5}},
		{"optimus", nil, 5, []entry{{1, 1, linear}, {100, 1, linear}}, []int{1, 4}},
		{"tetris", heuristic.Constants{"weight": 1000}, 4, []entry{{100, 1, linear}, {1, 1, linear[:3]}}, []int{1, 3}},
		{"pollux-fixed-batch", heuristic.Constants{"doubling": 0}, 8, []entry{{1, 1, linear}, {100, 1, linear}}, []int{4, 4}},
		{"pollux-fixed-batch", nil, 8, []entry{{1, 1, linear}, {100, 1, linear}}, []int{1, 1}},
	} {
		if got := firstRound(c.name, c.constants, c.gpus, c.jobs...); !slices.Equal(got, c.want) {
			t.Errorf("%s%v gave %v, want %v", c.name, c.constants, got, c.want)
		}
	}
}

func ExampleFind() {
	h, err := heuristic.Find("tiresias")
	fmt.Println(h.Complete(heuristic.Constants{"threshold": 3250}), err)
	// Output: map[by-remaining:0 queues:2 running-first:0 threshold:3250] <nil>
}
