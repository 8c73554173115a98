package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/stats"
)

// A Batch says whose batch a logged step is, which a log does not tell. The zero
// value leaves that open, and serves only for runs with one worker.
type Batch string

// The values of [Batch].
const (
	// PerWorkerBatch means that each worker has a batch of its own, as with Horovod.
	// The job's speed is the logged speed times the number of workers.
	PerWorkerBatch Batch = "per-worker"

	// GlobalBatch means that the workers share one batch, as with Megatron.
	// The job's speed is the logged speed.
	GlobalBatch Batch = "global"
)

// A Run is one training run at one shape. The caller sets the fields up to
// MicroBatches, and [Run.Read] fills in the others.
type Run struct {
	// Path names a TGS throughput log, or a folder in the layout of CrossStackProfiler.
	Path    string `csv:"path"`
	Model   string `csv:"model"`
	PS      int    `csv:"ps"`
	Workers int    `csv:"workers"`

	// MicroBatches is the number of forward passes in a step of a CrossStackProfiler
	// folder. If MicroBatches is 0, the profile has to show the number.
	MicroBatches int `csv:"-"`

	// Speed and StepTime are means over the steps that follow the warm-up. Used counts
	// those steps, and WarmUp counts the steps before them.
	Speed    float64 `csv:"speed"`
	StepTime float64 `csv:"step_s"`
	Used     int     `csv:"steps"`
	WarmUp   int     `csv:"warm_up_steps"`

	// These shares, from 0 to 1, are the means of the samples that NVIDIA's Data Center
	// GPU Manager (DCGM) took after the warm-up.
	GPUUtilisation stats.Optional `csv:"gpu_utilisation"`
	SMActivity     stats.Optional `csv:"sm_activity"`
	TensorActivity stats.Optional `csv:"tensor_activity"`
	MemoryUsed     stats.Optional `csv:"memory_used"`

	// Steps lists each rank's steps. Only a CrossStackProfiler folder gives them.
	Steps []Step `csv:"-"`

	countsSamples bool // This tells that Speed is in samples a second, and not in steps a second.
}

// A Step is one step of one rank, on the clock that all of a run's files share.
type Step struct {
	Path     string  `csv:"path"`
	Rank     int     `csv:"rank"`
	Start    float64 `csv:"start_s"` // Start counts from the run's earliest start time.
	Duration float64 `csv:"step_s"`
}

// Measurement returns the run's row of a speed CSV.
func (r *Run) Measurement() job.Measurement {
	return job.Measurement{Model: r.Model, PS: r.PS, Workers: r.Workers, Speed: r.Speed}
}

var runsLayout = &table.Layout{Required: []string{"path", "model", "workers|gpus"}}

// ReadRuns reads a table of runs, with the columns path, model, workers and
// optionally ps and micro_batches. Relative paths start from the table's folder.
func ReadRuns(path string) ([]Run, error) {
	rows, err := table.Open(path, table.Locale{}, runsLayout)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var (
		file         = rows.Column("path")
		model        = rows.Column("model")
		workers      = rows.Column("workers|gpus")
		ps           = rows.Column("ps")
		microBatches = rows.Column("micro_batches")
	)
	var runs []Run
	for rows.Next() {
		run := Run{
			MicroBatches: rows.Count(microBatches),
			Path:         rows.Name(file),
			Model:        rows.Name(model),
			Workers:      rows.Count(workers),
			PS:           rows.Count(ps),
		}
		if run.Path == "" || run.Model == "" || run.Workers == 0 {
			rows.Failf("a run needs a path, a model and at least one worker")
		} else if !filepath.IsAbs(run.Path) {
			run.Path = filepath.Join(filepath.Dir(path), run.Path)
		}
		runs = append(runs, run)
	}
	return runs, rows.Err()
}

var (
	errBatchUnknown = errors.New("the log does not say whether a step's batch is one worker's (as with Horovod) " +
		"or the whole job's (as with Megatron); set `batch: per-worker` or `batch: global`")
	errTooShort = errors.New("there are too few whole steps to measure; let the run go on for longer")
)

// Read measures the run from its log. If the run has several workers, batch must be
// [PerWorkerBatch] or [GlobalBatch].
func (r *Run) Read(batch Batch) error {
	if r.Workers > 1 && batch != GlobalBatch && batch != PerWorkerBatch {
		return fmt.Errorf("%s: %w", r.Path, errBatchUnknown)
	}
	r.forgetResults()

	info, err := os.Stat(r.Path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = r.readCrossStack()
	} else {
		err = r.readTGS()
	}
	if errors.Is(err, errTooShort) {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	if err != nil {
		return err
	}
	if batch == PerWorkerBatch {
		r.Speed *= float64(r.Workers)
	}
	return nil
}

// forgetResults clears the fields that [Run.Read] fills in.
func (r *Run) forgetResults() {
	*r = Run{
		Path: r.Path, Model: r.Model, PS: r.PS, Workers: r.Workers, MicroBatches: r.MicroBatches,

		GPUUtilisation: stats.None, SMActivity: stats.None, TensorActivity: stats.None, MemoryUsed: stats.None,
	}
}

// A step or a pass counts as slow if it takes more than slowFactor times the usual time.
const slowFactor = 1.1

// countWarmUp returns how many of a run's first steps to leave out: the very first, and
// the slow steps right after it. The usual time is the median of the run's second half.
func countWarmUp(times []float64) (int, error) {
	if len(times) < 2 {
		return 0, errTooShort
	}
	secondHalf := slices.Sorted(slices.Values(times[len(times)/2:]))
	usual := secondHalf[len(secondHalf)/2]
	n := 1
	for times[n] > slowFactor*usual {
		n++
	}
	return n, nil
}
