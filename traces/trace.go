package traces

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
)

// MaxSpan is the longest time, in seconds, that a trace may span or a job may last.
const MaxSpan = job.MaxSpan

// A Trace holds the jobs of one file.
type Trace struct {
	// Path is the path of the file, or the name that was given to [ReadFrom].
	Path string

	// Format is the format in which the file was read.
	Format Format

	// Records holds the jobs in order of submission, and then of id.
	Records []job.Record

	// Skipped counts, for each reason, the rows that are not jobs.
	Skipped map[SkipReason]int

	// Sources says where each field came from, as FIELD=SOURCE.
	Sources []string

	// Unused lists the columns that gave no field.
	Unused []string

	// Notes holds sentences about what was assumed in reading the file.
	Notes []string
}

// A SkipReason says why a row of a trace is not a job.
type SkipReason string

// These are the values of a [SkipReason].
const (
	NeverStarted SkipReason = "never started"
	NoSubmit     SkipReason = "no submission time"
	NoEnd        SkipReason = "no end time"
	NoGPU        SkipReason = "no GPU"
	ZeroLength   SkipReason = "zero length"
	JobStep      SkipReason = "job step"
	Repeated     SkipReason = "repeated row"
	NotSelected  SkipReason = "not selected by `where`"

	// notSkipped is the reason of a row that is a job.
	notSkipped SkipReason = ""
)

func newTrace(path string) *Trace {
	return &Trace{Path: path, Skipped: map[SkipReason]int{}}
}

// Name returns the file's name without its folder and extensions.
func (t *Trace) Name() string {
	name := strings.TrimSuffix(filepath.Base(t.Path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// SkippedRows says how many rows were left out for each reason. It returns "" if no row was left out.
func (t *Trace) SkippedRows() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(t.Skipped)) {
		parts = append(parts, fmt.Sprintf("%d %s", t.Skipped[reason], reason))
	}
	return strings.Join(parts, ", ")
}

// notef adds a sentence to the trace's notes.
func (t *Trace) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// lineError returns an error at a line of the trace's file.
func (t *Trace) lineError(line int, err error) error {
	return &fault.LineError{Path: t.Path, Line: line, Err: err}
}

// recordError returns an error that names a job and its line.
func (t *Trace) recordError(r *job.Record, err error) error {
	return t.lineError(int(r.Line), fmt.Errorf("job %.60q: %w", r.ID, err))
}
