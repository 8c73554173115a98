package experiments

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/nn/bench"
	"github.com/allot-sched/allot/internal/nn/cuda"
	"github.com/allot-sched/allot/internal/nn/graph"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/stats"
)

// A Rate is one timing: a row of bench.csv.
type Rate struct {
	Task      string         `csv:"task"`
	Device    string         `csv:"device"`
	Threads   int            `csv:"threads"`
	Width     int            `csv:"width"`
	Depth     int            `csv:"depth"`
	Rows      int            `csv:"rows"`
	Micros    stats.Optional `csv:"microseconds"` // for one call
	GFLOPS    stats.Optional `csv:"gflops"`
	PerSecond float64        `csv:"rows_per_s"` // job-decisions, end to end
}

// A Bench times networks, and whole training, on each back end that is present.
type Bench struct {
	Widths, Rows []int
	Depth        int
	Threads      int           // end to end; networks are timed on one
	Time         time.Duration // for each timing, and five times that end to end
}

// The slow back ends are timed only up to this much arithmetic.
const slowFLOPs = 2e9

// Run returns the rates.
func (b Bench) Run(ctx context.Context) (rates []Rate, err error) {
	devices, trainOn := []nn.Device{graph.Device{}}, []string{"cpu"}
	for _, device := range cpu.All() {
		devices = append(devices, device)
	}
	if gpu, absent := cuda.Open(0); absent == nil {
		defer func() { err = errors.Join(err, gpu.Close()) }()
		devices, trainOn = append(devices, gpu), append(trainOn, "cuda")
	}
	for _, width := range b.Widths {
		s := nn.Spec{Inputs: 32, Width: width, Depth: b.Depth, Outputs: 8, Pooled: true}
		if err := s.Validate(); err != nil {
			return nil, err
		}
		for _, rows := range b.Rows {
			rows = min(max(rows/bench.GroupRows, 1), 1<<16) * bench.GroupRows
			for _, d := range devices {
				if slow := d.Name() == "gorgonia" || d.Name() == "cpu/portable"; slow && s.FLOPs(rows, 0) > slowFLOPs {
					continue
				}
				timings, err := bench.Network(d, s, rows, b.Time)
				if err = errors.Join(err, ctx.Err()); err != nil {
					return nil, err
				}
				for _, t := range timings {
					rates = append(rates, Rate{t.Task, d.Name(), 1, width, b.Depth, rows, stats.Optional(1e6 * t.Seconds), stats.Optional(t.FLOPs / t.Seconds / 1e9), float64(rows) / t.Seconds})
				}
			}
		}
	}
	more, err := b.endToEnd(ctx, trainOn)
	return append(rates, more...), err
}

// endToEnd trains on the default scenario. A network of one unit shows what the
// simulator, the features and the allocator alone allow.
func (b Bench) endToEnd(ctx context.Context, devices []string) (rates []Rate, err error) {
	problem, err := unfittedProblem()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "allot-bench")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	threads := parallel.Threads(b.Threads)
	rates = []Rate{{Task: "simulator alone", Device: "cpu", Width: 1, Depth: 1}, {Task: "training, end to end", Device: "gorgonia", Width: 32, Depth: 2}}
	for _, width := range b.Widths {
		for _, device := range devices {
			rates = append(rates, Rate{Task: "training, end to end", Device: device, Width: width, Depth: b.Depth})
		}
	}
	for i := range rates {
		r := &rates[i]
		var first, last agent.Metrics
		o := agent.Options{Dir: dir, Force: true, Hardware: agent.Hardware{Threads: threads, Device: nn.DeviceName(r.Device)}, Progress: func(m agent.Metrics) {
			if last = m; m.Iteration == 0 {
				first = m
			}
		}}
		o.Width, o.Depth, o.Pairs, o.Time = r.Width, r.Depth, max(16, 4*threads), job.Seconds(5*b.Time.Seconds())
		if _, err := agent.Train(ctx, problem, o); err != nil {
			return nil, err
		}
		r.Threads, r.Micros, r.GFLOPS, r.PerSecond = threads, stats.None, stats.None, float64(last.Decisions)/(last.Elapsed-first.Elapsed)
	}
	return rates, nil
}

func unfittedProblem() (*agent.Problem, error) {
	s, err := Open("")
	if err != nil {
		return nil, err
	}
	w, err := s.Load()
	if err != nil {
		return nil, err
	}
	problem, err := w.Problem()
	if err == nil {
		problem.Fitted, problem.ValidationJobs = heuristic.Defaults(), 1 // a short run validates far more often than a long one
	}
	return problem, err
}
