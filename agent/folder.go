package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/settings"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/internal/tensorboard"
)

// Optional is a number that may be missing, and is then NaN.
type Optional = table.Optional

// Metrics describe one iteration: a row of metrics.csv.
type Metrics struct {
	Iteration       int      `csv:"iteration"`
	Elapsed         float64  `csv:"elapsed_s"`
	Decisions       int64    `csv:"job_decisions"` // so far, in training episodes
	TrainScore      Optional `csv:"train_score"`
	ValidationScore Optional `csv:"validation_score"`

	// Of the window agent.
	ImitationLoss     Optional `csv:"imitation_loss"`
	Entropy           Optional `csv:"entropy"`
	KL                Optional `csv:"kl"`
	ClipFraction      Optional `csv:"clip_fraction"`
	ExplainedVariance Optional `csv:"explained_variance"`
}

func (m *Metrics) scalars() map[string]*Optional {
	return map[string]*Optional{
		"train_score": &m.TrainScore, "validation_score": &m.ValidationScore, "imitation_loss": &m.ImitationLoss,
		"entropy": &m.Entropy, "kl": &m.KL, "clip_fraction": &m.ClipFraction, "explained_variance": &m.ExplainedVariance,
	}
}

func newMetrics(iteration int) Metrics {
	m := Metrics{Iteration: iteration}
	for _, x := range m.scalars() {
		*x = table.None
	}
	return m
}

// ReadMetrics returns the metrics in a run's folder.
func ReadMetrics(dir string) ([]Metrics, error) {
	return table.ReadBack[Metrics](filepath.Join(dir, MetricsFile))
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
	return o, settings.Apply(assignments, &o)
}

// A folder is the one writer of a run's files.
type folder struct {
	dir             string
	lock            io.Closer
	metrics, events *os.File
	origin          float64 // the Unix time at which no time had elapsed
	savedBest       int     // the iteration of the policy on disk
}

// openFolder locks a run's folder. On a resume it returns the checkpoint's bytes,
// or nothing if the run was stopped before its first.
func openFolder(o *Options) (f *folder, saved []byte, err error) {
	f = &folder{dir: o.Dir, savedBest: -1}
	if f.lock, err = output.Lock(o.Dir); err != nil {
		return nil, nil, err
	}
	if !o.Resume {
		err = output.Claim(o.Dir, o.Force, CheckpointFile, PolicyFile, MetricsFile, ScenarioFile, optionsFile, tensorboard.FileName)
		if errors.Is(err, output.ErrExists) {
			err = fmt.Errorf("%w, or --resume to go on with it", err)
		}
	} else if saved, err = os.ReadFile(f.path(CheckpointFile)); errors.Is(err, fs.ErrNotExist) {
		if err = nil; output.Claim(o.Dir, false, PolicyFile) != nil {
			err = fmt.Errorf("%s has a policy but no %s to resume from; fine-tune it into another folder with --init", o.Dir, CheckpointFile)
		}
	} else if err == nil && len(saved) == 0 {
		saved = []byte{0} // is refused as damaged
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.close())
	}
	return f, saved, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// describe writes what a resume starts from, before there is a checkpoint.
func (f *folder) describe(scenario string, o *Options) error {
	text, err := yaml.Marshal(struct {
		Learning `yaml:",inline"`
		Budget   `yaml:",inline"`
		Init     string `yaml:"init,omitempty"`
	}{o.Learning, o.Budget, o.Init})
	if err == nil {
		err = output.WriteBytes(f.path(optionsFile), text)
	}
	if err == nil {
		err = output.WriteBytes(f.path(ScenarioFile), []byte(scenario))
	}
	return err
}

// rewind cuts the logs back to a number of rows, since those after the
// checkpoint will be made again. It returns the time that had elapsed.
func (f *folder) rewind(keep int) (elapsed float64, err error) {
	var rows []Metrics
	if keep > 0 {
		if rows, err = ReadMetrics(f.dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		if rows = slices.DeleteFunc(rows, func(m Metrics) bool { return m.Iteration >= keep }); len(rows) > 0 {
			elapsed = rows[len(rows)-1].Elapsed
		}
	}
	f.origin = float64(time.Now().Unix()) - elapsed
	events := tensorboard.AppendHeader(nil, f.origin)
	for i := range rows {
		events = f.appendEvents(events, &rows[i])
	}
	if err := errors.Join(output.WriteCSV(f.path(MetricsFile), rows), output.WriteBytes(f.path(tensorboard.FileName), events)); err != nil {
		return 0, err
	}
	if f.metrics, err = os.OpenFile(f.path(MetricsFile), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		f.events, err = os.OpenFile(f.path(tensorboard.FileName), os.O_WRONLY|os.O_APPEND, 0)
	}
	return elapsed, err
}

func (f *folder) appendEvents(events []byte, m *Metrics) []byte {
	for tag, x := range m.scalars() {
		if x.Valid() {
			events = tensorboard.AppendScalar(events, f.origin+m.Elapsed, m.Iteration, tag, float64(*x))
		}
	}
	return events
}

func (f *folder) log(m Metrics) error {
	if err := table.Append(f.metrics, []Metrics{m}); err != nil {
		return err
	}
	_, err := f.events.Write(f.appendEvents(nil, &m))
	return err
}

// save writes in an order that is safe to cut anywhere: the checkpoint never
// runs ahead of the metrics, and the policy can be made again from it.
func (f *folder) save(c *checkpoint) error {
	data, err := c.encode()
	if err == nil {
		err = f.metrics.Sync()
	}
	if err == nil {
		err = output.WriteBytes(f.path(CheckpointFile), data)
	}
	if err == nil && f.savedBest != c.Best.Iteration {
		err, f.savedBest = c.Best.Save(f.path(PolicyFile)), c.Best.Iteration
	}
	return err
}

func (f *folder) close() (err error) {
	for _, file := range []*os.File{f.metrics, f.events} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return errors.Join(err, f.lock.Close())
}
