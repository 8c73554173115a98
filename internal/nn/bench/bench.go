// Package bench times networks on their back ends.
package bench

import (
	"slices"
	"time"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

// GroupRows is the size of the groups in a timed batch.
const GroupRows = 64

// Seconds returns the median time of a call, over at least three that fill a duration.
func Seconds(duration time.Duration, call func() error) (float64, error) {
	var times []float64
	for start := time.Now(); len(times) < 3 || time.Since(start) < duration; {
		before := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(before).Seconds())
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// A Timing is the time of one kind of call.
type Timing struct {
	Task    string
	Seconds float64
	FLOPs   float64
}

// Network times inference and a training step on one thread. For a GPU it also
// times them with the data already there.
func Network(d nn.Device, s nn.Spec, rows int, duration time.Duration) (timings []Timing, err error) {
	groups := slices.Repeat([]int{GroupRows}, rows/GroupRows)
	weights, in := nn.Sample(s, groups, seed.Rand(1))
	out, flops := make([]float32, rows*s.Outputs), s.FLOPs(rows, len(groups))
	t, err := d.Trainer(s, 1)
	if err == nil {
		err = t.Load(nn.NewState(weights))
	}
	measure := func(task string, flops float64, call func() error) {
		if timing := (Timing{Task: task, FLOPs: flops}); err == nil {
			timing.Seconds, err = Seconds(duration, call)
			timings = append(timings, timing)
		}
	}
	measure("inference", flops, func() error { return t.Forward(out, in, groups) })
	measure("training step", 3*flops, func() error { return t.Step(in, groups, nn.HalfSquare, 1e-6, nil) })
	if gpu, ok := t.(interface{ Replay(whole bool) error }); ok {
		measure("inference, no transfers", flops, func() error { return gpu.Replay(false) })
		measure("training step, no transfers", 3*flops, func() error { return gpu.Replay(true) })
	}
	return timings, err
}

// Episodes returns the time that a device takes over the forward passes of some
// episodes, which run side by side as they do in training.
func Episodes(d nn.Device, s nn.Spec, threads, episodes int) (float64, error) {
	const jobs, rounds = 24, 20
	weights, in := nn.Sample(s, []int{jobs}, seed.Rand(1))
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
	return Seconds(50*time.Millisecond, func() error {
		return parallel.For(len(nets), episodes, func(thread, _ int) (err error) {
			out := make([]float32, jobs*s.Outputs)
			for round := 0; round < rounds && err == nil; round++ {
				err = nets[thread].Forward(out, in, []int{jobs})
			}
			return err
		})
	})
}
