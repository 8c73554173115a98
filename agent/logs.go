package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/internal/tensorboard"
)

// logs appends the metrics of each iteration to a run's CSV file and to its file of TensorBoard events.
type logs struct {
	metrics, events *os.File
	origin          float64 // The origin is the Unix time at which no time had elapsed.
}

// open readies the logs in a folder to continue at an iteration. It drops the rows from that
// iteration on, which will be made again, and returns the seconds that the earlier iterations took.
func (l *logs) open(dir string, iteration int) (elapsed float64, err error) {
	rows, err := metricsBefore(dir, iteration)
	if err != nil {
		return 0, err
	}
	if len(rows) > 0 {
		elapsed = rows[len(rows)-1].Elapsed
	}
	l.origin = float64(time.Now().Unix()) - elapsed
	events := tensorboard.AppendHeader(nil, l.origin)
	for i := range rows {
		events = l.appendEvents(events, &rows[i])
	}
	l.metrics, err = rewriteForAppending(filepath.Join(dir, MetricsFile), output.CSV(rows))
	if err != nil {
		return 0, err
	}
	l.events, err = rewriteForAppending(filepath.Join(dir, tensorboard.FileName), output.Bytes(events))
	return elapsed, err
}

// metricsBefore returns the rows that a folder holds for the iterations before a given one.
func metricsBefore(dir string, iteration int) ([]Metrics, error) {
	if iteration == 0 {
		return nil, nil
	}
	rows, err := ReadMetrics(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(m Metrics) bool { return m.Iteration >= iteration }), nil
}

// rewriteForAppending replaces the contents of a file, and opens the file to append to.
func rewriteForAppending(path string, content output.Content) (*os.File, error) {
	if err := output.Write(path, content); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}

// append adds one iteration to both files.
func (l *logs) append(m Metrics) error {
	if err := table.Append(l.metrics, []Metrics{m}); err != nil {
		return err
	}
	_, err := l.events.Write(l.appendEvents(nil, &m))
	return err
}

// appendEvents appends a TensorBoard event for each metric that has a value.
func (l *logs) appendEvents(events []byte, m *Metrics) []byte {
	for _, s := range m.scalars() {
		if s.value.Valid() {
			events = tensorboard.AppendScalar(events, l.origin+m.Elapsed, m.Iteration, s.tag, float64(*s.value))
		}
	}
	return events
}

// close closes the files that are open.
func (l *logs) close() (err error) {
	for _, file := range []*os.File{l.metrics, l.events} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
