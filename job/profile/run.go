// Package profile turns logs of training runs into measured speeds, and fits a
// speed model to a handful of them.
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

// A Run is one training run at one shape: a TGS throughput log, or a folder in
// the layout of CrossStackProfiler.
type Run struct {
	Path    string `csv:"path"`
	Model   string `csv:"model"`
	PS      int    `csv:"ps"`
	Workers int    `csv:"workers"`

	// MicroBatches is the number of forward passes in a step of a profiler's folder.
	// If it is 0, the profile has to show it.
	MicroBatches int `csv:"-"`

	// Read fills in the rest.
	Speed    float64 `csv:"speed"`
	StepTime float64 `csv:"step_s"` // the mean, after the warm-up
	Used     int     `csv:"steps"`
	WarmUp   int     `csv:"warm_up_steps"`

	// Means of DCGM's samples during those steps, from 0 to 1.
	GPUUtilisation stats.Optional `csv:"gpu_utilisation"`
	SMActivity     stats.Optional `csv:"sm_activity"`
	TensorActivity stats.Optional `csv:"tensor_activity"`
	MemoryUsed     stats.Optional `csv:"memory_used"`

	Steps []Step `csv:"-"` // of a profiler's folder
}

// A Step is one step of one rank, on the clock that all of a run's files share.
type Step struct {
	Path     string  `csv:"path"`
	Rank     int     `csv:"rank"`
	Start    float64 `csv:"start_s"` // since the earliest start time
	Duration float64 `csv:"step_s"`
}

// Measurement returns the run's row of a speed CSV.
func (r *Run) Measurement() job.Measurement {
	return job.Measurement{Model: r.Model, PS: r.PS, Workers: r.Workers, Speed: r.Speed}
}

// ReadRuns reads a table of runs, with the columns path, model, workers and
// optionally ps and micro_batches. Paths start from the table's folder.
func ReadRuns(path string) (runs []Run, err error) {
	t, err := table.Open(path, table.Locale{}, &table.Layout{Required: []string{"path", "model", "workers|gpus"}})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	file, model, workers, ps := t.Column("path"), t.Column("model"), t.Column("workers|gpus"), t.Column("ps")
	microBatches := t.Column("micro_batches")
	for t.Next() {
		r := Run{MicroBatches: t.Count(microBatches), Path: t.Name(file), Model: t.Name(model), Workers: t.Count(workers), PS: t.Count(ps)}
		if r.Path == "" || r.Model == "" || r.Workers == 0 {
			t.Failf("a run needs a path, a model and at least one worker")
		} else if !filepath.IsAbs(r.Path) {
			r.Path = filepath.Join(filepath.Dir(path), r.Path)
		}
		runs = append(runs, r)
	}
	return runs, t.Err()
}

// Read measures the run. A log does not say whether its batch is the whole job's
// or one worker's, so with several workers batch must be "global" or "per-worker".
func (r *Run) Read(batch string) error {
	if r.Workers > 1 && batch != "global" && batch != "per-worker" {
		return fmt.Errorf("%s: the log does not say whether a step's batch is one worker's (as with Horovod) or the whole job's (as with Megatron); set `batch: per-worker` or `batch: global`", r.Path)
	}
	r.GPUUtilisation, r.SMActivity, r.TensorActivity, r.MemoryUsed = stats.None, stats.None, stats.None, stats.None
	info, err := os.Stat(r.Path)
	if err != nil {
		return err
	}
	read := r.readTGS
	if info.IsDir() {
		read = func() error { return r.readCrossStack(r.MicroBatches) }
	}
	if err = read(); errors.Is(err, errTooShort) {
		err = fmt.Errorf("%s: %w", r.Path, err)
	}
	if batch == "per-worker" {
		r.Speed *= float64(r.Workers)
	}
	return err
}

var errTooShort = errors.New("there are too few whole steps to measure; let the run go on for longer")

// warmUp returns how many of a run's first steps to leave out: the very first,
// and those after it that are a tenth slower than is usual in the second half.
func warmUp(times []float64) (int, error) {
	if len(times) < 2 {
		return 0, errTooShort
	}
	late := slices.Sorted(slices.Values(times[len(times)/2:]))
	n := 1
	for times[n] > 1.1*late[len(late)/2] {
		n++
	}
	return n, nil
}
