// Package bench times networks on devices.
package bench

import (
	"slices"
	"time"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

// GroupRows is the number of rows in each group of a batch that [Network] times.
const GroupRows = 64

const (
	// minCalls is the least number of calls that a median is taken over.
	minCalls = 3

	// A training step does about stepCost times the arithmetic of a forward pass,
	// since the backward pass has two products for each product of the forward pass.
	stepCost = 3

	// learningRate is small, so that many timed steps leave the weights much as they were.
	learningRate = 1e-6
)

// Seconds repeats a call for a duration, and at least three times. It returns the median time of a call.
func Seconds(duration time.Duration, call func() error) (float64, error) {
	var times []float64
	start := time.Now()
	for len(times) < minCalls || time.Since(start) < duration {
		before := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(before).Seconds())
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// A Timing is the time and the arithmetic of one call of a task, such as inference.
type Timing struct {
	Task    string
	Seconds float64
	FLOPs   float64
}

// A task is a call to be timed.
type task struct {
	name  string
	flops float64
	call  func() error
	times float64 // A call does the task this many times.
}

// A replayer is a trainer that can repeat its last step on the data that its device already holds.
type replayer interface {
	ReplayForward(times int) error
	ReplayStep(times int) error
}

// replays is the number of repeats that are timed together, so that the wait for the GPU is spread over them.
const replays = 20

// Network times inference and a training step on one thread, each for a duration. On a
// GPU it also times both without the transfers to and from the GPU. The number of rows
// must be a multiple of [GroupRows].
func Network(d nn.Device, s nn.Spec, rows int, duration time.Duration) ([]Timing, error) {
	groups := slices.Repeat([]int{GroupRows}, rows/GroupRows)
	weights, in := nn.Sample(s, groups, seed.Rand(1))
	out := make([]float32, rows*s.Outputs)
	trainer, err := d.Trainer(s, 1)
	if err != nil {
		return nil, err
	}
	if err := trainer.Load(nn.NewState(weights)); err != nil {
		return nil, err
	}

	flops := s.FLOPs(rows, len(groups))
	forward := func() error { return trainer.Forward(out, in, groups) }
	step := func() error { return trainer.Step(in, groups, nn.HalfSquare, learningRate, nil) }
	tasks := []task{
		{name: "inference", flops: flops, call: forward, times: 1},
		{name: "training step", flops: stepCost * flops, call: step, times: 1},
	}
	if gpu, ok := trainer.(replayer); ok {
		forward := func() error { return gpu.ReplayForward(replays) }
		step := func() error { return gpu.ReplayStep(replays) }
		tasks = append(tasks,
			task{name: "inference, no transfers", flops: flops, call: forward, times: replays},
			task{name: "training step, no transfers", flops: stepCost * flops, call: step, times: replays},
		)
	}

	var timings []Timing
	for _, t := range tasks {
		seconds, err := Seconds(duration, t.call)
		if err != nil {
			return nil, err
		}
		timings = append(timings, Timing{Task: t.name, Seconds: seconds / t.times, FLOPs: t.flops})
	}
	return timings, nil
}

// These constants describe the episodes that [Episodes] times, and for how long it times them.
const (
	jobsPerPass      = 24
	passesPerEpisode = 20
	episodesDuration = 50 * time.Millisecond
)

// Episodes returns the seconds that a device takes for the forward passes of a number of
// short episodes, which run concurrently as they do in training.
func Episodes(d nn.Device, s nn.Spec, threads, episodes int) (float64, error) {
	groups := []int{jobsPerPass}
	weights, in := nn.Sample(s, groups, seed.Rand(1))
	nets, err := d.Networks(s, threads)
	if err != nil {
		return 0, err
	}
	nets = nets[:min(len(nets), episodes)]
	for _, net := range nets {
		if err := net.SetWeights(weights); err != nil {
			return 0, err
		}
	}

	runEpisode := func(thread, _ int) error {
		out := make([]float32, jobsPerPass*s.Outputs)
		for range passesPerEpisode {
			if err := nets[thread].Forward(out, in, groups); err != nil {
				return err
			}
		}
		return nil
	}
	return Seconds(episodesDuration, func() error {
		return parallel.For(len(nets), episodes, runEpisode)
	})
}
