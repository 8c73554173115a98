// Package bench times networks, and whole training, on each back end that is present.
// A program that imports it links every back end.
package bench

import (
	"context"
	"errors"
	"time"

	netbench "github.com/allot-sched/allot/internal/nn/bench"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
	_ "github.com/allot-sched/allot/nn/devices" // The benchmark times every back end.
	"github.com/allot-sched/allot/stats"
)

// Options say what to time.
type Options struct {
	// A network of Depth hidden layers is timed at each of the widths, on batches of each number of rows.
	Widths []int
	Depth  int
	Rows   []int

	// Threads is the number of threads for whole training. Networks are timed on one thread.
	Threads int

	// Time is how long each timing of a network lasts. A timing of whole training lasts five times as long.
	Time time.Duration
}

// A Rate is one timing. It is a row of bench.csv.
type Rate struct {
	Task    string `csv:"task"`
	Device  string `csv:"device"`
	Threads int    `csv:"threads"`
	Width   int    `csv:"width"`
	Depth   int    `csv:"depth"`
	Rows    int    `csv:"rows"`

	// Micros and GFLOPS describe one call of a network. They are missing for whole training.
	Micros stats.Optional `csv:"microseconds"`
	GFLOPS stats.Optional `csv:"gflops"`

	// PerSecond counts the rows of a batch or, for whole training, job-decisions.
	PerSecond float64 `csv:"rows_per_s"`
}

const (
	// Every timed network has these numbers of inputs and outputs.
	networkInputs  = 32
	networkOutputs = 8

	// maxGroups limits the size of a batch.
	maxGroups = 1 << 16

	// maxSlowFLOPs is the most arithmetic in one call for which the slow back ends are timed.
	maxSlowFLOPs = 2e9
)

// Run returns the rates of networks, and then the rates of whole training.
func Run(ctx context.Context, o Options) (rates []Rate, err error) {
	gorgonia, err := nn.OpenDevice(nn.Gorgonia, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, gorgonia.Close()) }()
	devices := []nn.Device{gorgonia}
	for _, device := range cpu.All() {
		devices = append(devices, device)
	}
	trainOn := []nn.DeviceName{nn.CPU}
	if gpu, noGPU := nn.OpenDevice(nn.CUDA, 0); noGPU == nil {
		defer func() { err = errors.Join(err, gpu.Close()) }()
		devices = append(devices, gpu)
		trainOn = append(trainOn, nn.CUDA)
	}

	for _, width := range o.Widths {
		ofWidth, err := o.timeNetwork(ctx, width, devices)
		if err != nil {
			return nil, err
		}
		rates = append(rates, ofWidth...)
	}
	ofTraining, err := o.timeTraining(ctx, trainOn)
	return append(rates, ofTraining...), err
}

// timeNetwork times the network of one width on each size of batch and each device.
func (o Options) timeNetwork(ctx context.Context, width int, devices []nn.Device) ([]Rate, error) {
	spec := nn.Spec{Inputs: networkInputs, Width: width, Depth: o.Depth, Outputs: networkOutputs, Pooled: true}
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	var rates []Rate
	for _, wantedRows := range o.Rows {
		groups := min(max(wantedRows/netbench.GroupRows, 1), maxGroups)
		rows := groups * netbench.GroupRows
		for _, device := range devices {
			if isSlow(device) && spec.FLOPs(rows, 0) > maxSlowFLOPs {
				continue
			}
			timings, err := netbench.Network(device, spec, rows, o.Time)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return nil, err
			}
			for _, t := range timings {
				rates = append(rates, Rate{
					Task:      t.Task,
					Device:    device.Name(),
					Threads:   1,
					Width:     width,
					Depth:     o.Depth,
					Rows:      rows,
					Micros:    stats.Optional(1e6 * t.Seconds),
					GFLOPS:    stats.Optional(t.FLOPs / t.Seconds / 1e9),
					PerSecond: float64(rows) / t.Seconds,
				})
			}
		}
	}
	return rates, nil
}

// isSlow reports whether a back end is a reference, which is not made for speed.
func isSlow(device nn.Device) bool {
	return device.Name() == string(nn.Gorgonia) || device.Name() == "cpu/portable"
}
