package agent

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/tensorboard"
	"github.com/allot-sched/allot/internal/tensorfile"
	"github.com/allot-sched/allot/settings"
)

// These are the files of a run's folder.
const (
	PolicyFile     = "policy.safetensors"
	CheckpointFile = "checkpoint.safetensors"
	ScenarioFile   = "scenario.yaml"
	MetricsFile    = "metrics.csv"
	optionsFile    = "training.yaml"
)

// runFiles lists the files of a run. The checkpoint is last, because a folder that
// has a checkpoint is taken to hold a whole run.
var runFiles = []string{PolicyFile, ScenarioFile, optionsFile, MetricsFile, tensorboard.FileName, CheckpointFile}

// metricsHeader is the start of every file of metrics.
const metricsHeader = "iteration,elapsed_s,job_decisions,train_score,validation_score,"

// IsRunFile reports whether a file in a folder shows, by its contents, that a run wrote it.
func IsRunFile(dir, name string) bool {
	start := readStart(filepath.Join(dir, name))
	switch name {
	case PolicyFile, CheckpointFile:
		return tensorfile.Recognise(start)
	case MetricsFile:
		return bytes.HasPrefix(start, []byte(metricsHeader))
	case tensorboard.FileName:
		return true // No other program uses this name.
	case ScenarioFile:
		p, err := LoadPolicy(dir)
		return err == nil && p.Scenario == string(start)
	case optionsFile:
		return isOptionsText(dir, start)
	}
	return false
}

// readStart returns up to the first MiB of a file, or nothing if the file cannot be read.
func readStart(path string) []byte {
	const limit = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, limit)) // What was read before an error still serves.
	return start
}

// isOptionsText reports whether a text is exactly what a run of any format version writes for a folder's options.
func isOptionsText(dir string, text []byte) bool {
	o, err := ReadOptions(dir)
	if err != nil {
		return false
	}
	for _, format := range []func(*Options) ([]byte, error){optionsText, version1OptionsText} {
		written, err := format(&o)
		if err == nil && bytes.Equal(written, text) {
			return true
		}
	}
	return false
}

// newBatch returns a batch of some of a run's files, which refuses to replace files that no run wrote.
func newBatch(dir string, force bool, names ...string) *output.Batch {
	return &output.Batch{
		Dir:       dir,
		Names:     names,
		Force:     force,
		Recognise: func(name string) bool { return IsRunFile(dir, name) },
	}
}

// RemoveRun deletes a run's files. It deletes the folder too, unless the folder holds other files.
func RemoveRun(dir string) error {
	return newBatch(dir, true, runFiles...).Remove()
}

// optionsText returns, as YAML, the options that a resume starts from.
func optionsText(o *Options) ([]byte, error) {
	return yaml.Marshal(struct {
		Learning `yaml:",inline"`
		Budget   `yaml:",inline"`
		Init     string `yaml:"init,omitempty"`
	}{Learning: o.Learning, Budget: o.Budget, Init: o.Init})
}

// WriteSettings stores a scenario's text and the options in a folder, for a resume
// to start from. It leaves a file of settings as it is if the user has edited that file.
func WriteSettings(dir, scenario string, o *Options) error {
	options, err := optionsText(o)
	if err != nil {
		return err
	}
	if err := writeUnlessEdited(dir, optionsFile, options); err != nil {
		return err
	}
	return writeUnlessEdited(dir, ScenarioFile, []byte(scenario))
}

func writeUnlessEdited(dir, name string, text []byte) error {
	err := newBatch(dir, true, name).Save(map[string]output.Content{name: output.Bytes(text)})
	if errors.Is(err, fault.ErrForeign) {
		return nil
	}
	return err
}

// ReadOptions returns the settings and the budget that a run was last given.
func ReadOptions(dir string) (Options, error) {
	entries, err := settings.ReadFile(filepath.Join(dir, optionsFile))
	if err != nil {
		return Options{}, err
	}
	assignments, err := settings.Flat(entries)
	if err != nil {
		return Options{}, err
	}
	var o Options
	if areVersion1Options(assignments) {
		// The agent decides the constants, and a constant that the user has added to the file overrides them.
		if err := settings.Apply(assignments, &o); err != nil {
			return Options{}, err
		}
		o.upgradeVersion1()
	}
	err = settings.Apply(assignments, &o)
	return o, err
}
