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

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/internal/tensorboard"
)

// A folder is the one writer of a run's files.
type folder struct {
	dir             string
	locks           []io.Closer
	metrics, events *os.File
	origin          float64 // The origin is the Unix time at which no time had elapsed.
	savedBest       int     // This is the iteration of the policy on disk, or -1.

	// If the run is to replace an earlier one, dir is a subfolder of that run's
	// folder until the new run is complete, and earlier guards that run's files.
	earlier *output.Batch
}

// openFolder locks a run's folder. On a resume it returns the checkpoint's bytes,
// or nothing if the run was stopped before its first.
func openFolder(o *Options) (_ *folder, saved []byte, err error) {
	f := &folder{savedBest: -1}
	if err := f.enter(o.Dir); err != nil {
		return nil, nil, err
	}
	if o.Resume {
		saved, err = f.claimForResume()
	} else {
		err = f.claim(o)
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.close())
	}
	return f, saved, nil
}

func (f *folder) enter(dir string) error {
	lock, err := output.Lock(dir)
	if err == nil {
		f.dir = dir
		f.locks = append(f.locks, lock)
	}
	return err
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

func (f *folder) claim(o *Options) error {
	files := newBatch(f.dir, o.Force, runFiles...)
	files.Inputs = o.Inputs
	if o.Init != "" {
		files.Inputs = append(slices.Clip(o.Inputs), policyPath(o.Init))
	}
	if err := files.Check(); errors.Is(err, fault.ErrExists) {
		return fmt.Errorf("%w, or `resume` to go on with it", err)
	} else if err != nil {
		return err
	}
	if !f.has(PolicyFile) && !f.has(CheckpointFile) {
		return nil
	}
	f.earlier = files
	return f.enter(output.Fresh(f.path("unfinished")))
}

func (f *folder) claimForResume() (saved []byte, err error) {
	if !f.has(CheckpointFile) {
		if f.has(PolicyFile) {
			return nil, fmt.Errorf("%s has a policy but no %s to resume from; fine-tune it into another folder with `init`",
				f.dir, CheckpointFile)
		}
		return nil, newBatch(f.dir, true, runFiles...).Check()
	}
	if saved, err = os.ReadFile(f.path(CheckpointFile)); err != nil {
		return nil, err
	}
	if len(saved) == 0 {
		saved = []byte{0} // This is refused as damaged, where nothing would mean a fresh start.
	}
	return saved, newBatch(f.dir, true, PolicyFile, MetricsFile, tensorboard.FileName).Check()
}

// replaceEarlier puts a complete run in the place of the one that it was to replace, if any.
func (f *folder) replaceEarlier() error {
	if f.earlier == nil {
		return nil
	}
	defer f.earlier.Discard()
	for _, name := range runFiles {
		data, err := os.ReadFile(f.path(name))
		if err != nil {
			return err
		}
		if err := f.earlier.Write(name, output.Bytes(data)); err != nil {
			return err
		}
	}
	if err := f.earlier.Check(); err != nil {
		return fmt.Errorf("%w; the new run is in %s", err, f.dir)
	}
	// A resume after a crash must not find the old checkpoint beside the new policy.
	err := os.Remove(filepath.Join(f.earlier.Dir, CheckpointFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.earlier.Commit(); err != nil {
		return err
	}
	f.savedBest = -1 // The subfolder now holds nothing worth keeping.
	return nil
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
	if err := errors.Join(output.Write(f.path(MetricsFile), output.CSV(rows)), output.Write(f.path(tensorboard.FileName), output.Bytes(events))); err != nil {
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
		err = output.Write(f.path(CheckpointFile), output.Bytes(data))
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
	for _, lock := range slices.Backward(f.locks) {
		err = errors.Join(err, lock.Close())
	}
	if len(f.locks) > 1 && f.savedBest < 0 {
		err = errors.Join(err, RemoveRun(f.dir))
	}
	return err
}
