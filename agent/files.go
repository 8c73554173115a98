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

// The files of a run's folder.
const (
	PolicyFile     = "policy.safetensors"
	CheckpointFile = "checkpoint.safetensors"
	ScenarioFile   = "scenario.yaml"
	MetricsFile    = "metrics.csv"
	optionsFile    = "training.yaml"
)

// runFiles lists the files of a run. The checkpoint is last, since a folder that
// has one is taken to hold a whole run.
var runFiles = []string{PolicyFile, ScenarioFile, optionsFile, MetricsFile, tensorboard.FileName, CheckpointFile}

// IsRunFile reports whether a file in a folder shows, by its contents, that a run wrote it.
func IsRunFile(dir, name string) bool {
	start := readStart(filepath.Join(dir, name))
	switch name {
	case PolicyFile, CheckpointFile:
		return tensorfile.Recognise(start)
	case MetricsFile:
		return bytes.HasPrefix(start, []byte("iteration,elapsed_s,job_decisions,train_score,validation_score,"))
	case tensorboard.FileName:
		return true // No other program uses this name.
	case ScenarioFile:
		p, err := LoadPolicy(dir)
		return err == nil && p.Scenario == string(start)
	case optionsFile:
		o, err := ReadOptions(dir)
		text, _ := o.yaml() // The text is empty after an error.
		return err == nil && bytes.Equal(text, start)
	}
	return false
}

// readStart returns up to the first MiB of a file, or nothing if it cannot be read.
func readStart(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	return start
}

// newBatch returns the guard of some of a run's files.
func newBatch(dir string, force bool, names ...string) *output.Batch {
	recognise := func(name string) bool { return IsRunFile(dir, name) }
	return &output.Batch{Dir: dir, Names: names, Force: force, Recognise: recognise}
}

// RemoveRun deletes a run's files, and its folder unless that holds others too.
func RemoveRun(dir string) error { return newBatch(dir, true, runFiles...).Remove() }

// yaml returns the options that a resume starts from.
func (o *Options) yaml() ([]byte, error) {
	return yaml.Marshal(struct {
		Learning `yaml:",inline"`
		Budget   `yaml:",inline"`
		Init     string `yaml:"init,omitempty"`
	}{o.Learning, o.Budget, o.Init})
}

// WriteSettings stores a scenario's text and the options in a folder, for a resume
// to start from. A file of settings that the user has edited is left as it is.
func WriteSettings(dir, scenario string, o *Options) error {
	options, err := o.yaml()
	if err != nil {
		return err
	}
	write := func(name string, text []byte) error {
		err := newBatch(dir, true, name).Save(map[string]output.Content{name: output.Bytes(text)})
		if errors.Is(err, fault.ErrForeign) {
			return nil
		}
		return err
	}
	if err := write(optionsFile, options); err != nil {
		return err
	}
	return write(ScenarioFile, []byte(scenario))
}

// ReadOptions returns the settings and the budget that a run was last given.
func ReadOptions(dir string) (o Options, err error) {
	entries, err := settings.ReadFile(filepath.Join(dir, optionsFile))
	if err != nil {
		return o, err
	}
	assignments, err := settings.Flat(entries)
	if err != nil {
		return o, err
	}
	err = settings.Apply(assignments, &o)
	return o, err
}
