// Package profile turns logs of training runs into measured speeds, and fits a
// speed model to a handful of measurements.
//
// [Measure] does the whole task. It reads each [Run], groups the speeds by model,
// and returns [Advice] for each model: a speed for every shape, and the shapes that
// are most worth measuring next. [ReadRuns], [Run.Read] and [Advise] are its steps.
//
// A run is logged in one of two formats:
//
//   - A file is a TGS throughput log. Each line holds the Unix time at which a step
//     ended and the step's samples a second.
//   - A folder is the output of Paddle's CrossStackProfiler. It holds a file
//     profile/NAME.RANK for each rank, which is one process of the job. It may also
//     hold start times in time/, and samples of GPU use in dcgm/NAME.MACHINE.
package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
)

// Settings tell [Measure] what to read and which shapes to fit. At least one of
// RunTables, Runs and Speeds must be set.
type Settings struct {
	// RunTables are the paths of tables that list runs, as [ReadRuns] describes.
	RunTables []string

	// Runs are further runs. Each needs its Path, Model and Workers.
	Runs []Run

	// Batch says whose batch a logged step is. Runs with several workers need it.
	Batch Batch

	// MicroBatches is the default for runs that do not set [Run.MicroBatches].
	MicroBatches int

	// Speeds is the path of speeds that were measured earlier, which are added to those
	// of the runs. [job.ReadMeasurements] reads the path with SpeedOptions.
	Speeds       string
	SpeedOptions job.SpeedOptions

	// Max is the largest shape to fit. A count of 0 stands for the largest that was measured.
	Max job.Shape
}

// A Result is what [Measure] found. Its lists of models and speeds are in order of model name.
type Result struct {
	// Runs are the measured runs, those of the tables first.
	Runs []Run

	// Measured holds the speed of each measured shape, with repeats averaged.
	Measured []job.Measurement

	// Models has an entry for each model that has a usable measurement.
	Models []ModelResult

	// FailedModels names the models of which every measurement failed.
	FailedModels []string

	// Inputs are the paths of the files and folders that were read.
	Inputs []string
}

// A ModelResult is the advice for one model.
type ModelResult struct {
	Advice

	// Failed counts the measurements that [job.Clean] left out.
	Failed int
}

// Fitted returns the speed of every shape of every model: the measured speed where
// there is one, and otherwise the fitted speed.
func (r *Result) Fitted() []job.Measurement {
	var speeds []job.Measurement
	for _, model := range r.Models {
		speeds = append(speeds, model.Speeds...)
	}
	return speeds
}

// Steps returns the steps of all the runs that are CrossStackProfiler folders.
func (r *Result) Steps() []Step {
	var steps []Step
	for _, run := range r.Runs {
		steps = append(steps, run.Steps...)
	}
	return steps
}

// ErrNoInput is the error for settings that lead to no measurement.
var ErrNoInput = errors.New("name a table of runs, a `run` or `speeds`")

// Measure reads the runs and speeds that the settings name, and fits a speed model to
// the measurements of each model. It writes no file.
func Measure(s Settings) (*Result, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	runs, err := s.listRuns()
	if err != nil {
		return nil, err
	}
	result := &Result{Runs: runs, Inputs: slices.Clone(s.RunTables)}

	var points []job.Measurement
	if s.Speeds != "" {
		points, err = job.ReadMeasurements(s.Speeds, s.SpeedOptions)
		if err != nil {
			return nil, err
		}
		result.Inputs = append(result.Inputs, s.Speeds)
	}
	for i := range result.Runs {
		run := &result.Runs[i]
		if run.MicroBatches == 0 {
			run.MicroBatches = s.MicroBatches
		}
		if err := run.Read(s.Batch); err != nil {
			return nil, err
		}
		points = append(points, run.Measurement())
		result.Inputs = append(result.Inputs, run.Path)
	}
	if len(points) == 0 {
		return nil, noInputError(s.RunTables)
	}
	if err := checkUnits(result.Runs); err != nil {
		return nil, err
	}

	for _, group := range job.ByModel(points) {
		if err := result.addModel(group, s.Max); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// noInputError returns [ErrNoInput], with the names of any tables, all of which are empty.
func noInputError(tables []string) error {
	if len(tables) == 0 {
		return ErrNoInput
	}
	return fmt.Errorf("no run is listed in %s; %w", strings.Join(tables, " or "), ErrNoInput)
}

// checkUnits refuses runs of one model whose speeds are in different units, since no fit can compare them.
func checkUnits(runs []Run) error {
	firstOfModel := map[string]*Run{}
	for i := range runs {
		run := &runs[i]
		model := strings.ToLower(run.Model)
		first := firstOfModel[model]
		if first == nil {
			firstOfModel[model] = run
		} else if first.countsSamples != run.countsSamples {
			return fmt.Errorf("model %s: one of %s and %s gives samples a second, and the other steps a second; "+
				"log all runs of a model in the same way", run.Model, first.Path, run.Path)
		}
	}
	return nil
}

// check returns a [*fault.SettingError] for the first setting that has an impossible value.
func (s *Settings) check() error {
	const negative = "it cannot be negative"
	switch {
	case s.Batch != "" && s.Batch != PerWorkerBatch && s.Batch != GlobalBatch:
		return fault.InSetting("batch", "it cannot be %.60q; use %s or %s", s.Batch, PerWorkerBatch, GlobalBatch)
	case s.Max.Workers < 0:
		return fault.InSetting("max-workers", negative)
	case s.Max.PS < 0:
		return fault.InSetting("max-ps", negative)
	case s.MicroBatches < 0:
		return fault.InSetting("micro-batches", negative)
	}
	return s.SpeedOptions.Check()
}

// listRuns returns the runs of the tables, followed by copies of the other runs.
func (s *Settings) listRuns() ([]Run, error) {
	var runs []Run
	for _, path := range s.RunTables {
		listed, err := ReadRuns(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, listed...)
	}
	return append(runs, s.Runs...), nil
}

// addModel fits the measurements of one model over the shapes up to most.
func (r *Result) addModel(points []job.Measurement, most job.Shape) error {
	clean, failed := job.Clean(points)
	if len(clean) == 0 {
		r.FailedModels = append(r.FailedModels, points[0].Model)
		return nil
	}
	if slices.ContainsFunc(clean, func(m job.Measurement) bool { return (m.PS > 0) != (clean[0].PS > 0) }) {
		return fmt.Errorf("model %s: some measurements have PS and some have none; "+
			"give the all-reduce ones another model name", clean[0].Model)
	}
	r.Measured = append(r.Measured, clean...)
	r.Models = append(r.Models, ModelResult{Advice: Advise(clean, most), Failed: failed})
	return nil
}
