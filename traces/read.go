// Package traces reads, writes and generates job traces, and cuts them into
// episodes.
//
// Allot's own format is a table with the columns job_id, submit (seconds, or a
// date and time) and either work or duration (seconds at the requested size).
// The columns model, batch_size, gpus or workers, ps, min_gpus, max_gpus, user
// and start are optional, and others are ignored. [Read] also takes, as they are,
// the logs of Slurm, Philly, Helios, Alibaba PAI, Tiresias and Pollux.
package traces

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// Options say how to read a trace. The zero value recognises the format and
// takes every row.
type Options struct {
	Format    string   `yaml:"format" help:"format of the traces, if it is not recognised" choices:"allot|sacct|philly|helios|pai|tiresias|pollux"`
	Where     []string `yaml:"where" help:"keep only rows with COLUMN=VALUE; repeat it for more columns, or more values of one"`
	Decimal   string   `yaml:"decimal" help:"decimal mark, if a file leaves it ambiguous" choices:"point|comma"`
	DateOrder string   `yaml:"date-order" help:"order of day and month, if a file leaves it ambiguous" choices:"dmy|mdy"`
	TimeUnit  string   `yaml:"time-unit" help:"unit of numeric times, if they could be a spreadsheet's dates" choices:"seconds|days"`
}

func (o Options) locale() table.Locale {
	return table.Locale{Decimal: o.Decimal, DateOrder: o.DateOrder}
}

// Why a row is not a job.
const (
	NeverStarted = "never started"
	StillRunning = "still running"
	NoGPU        = "no GPU"
	ZeroLength   = "zero length"
	JobStep      = "job step"
	Repeated     = "repeated row"
	NotSelected  = "not selected by --where"
)

// MaxSpan is the longest time, in seconds, that a trace may span or a job last.
const MaxSpan = 20 * 365 * 24 * 3600

// A Trace is the jobs of one file.
type Trace struct {
	Path    string
	Format  string
	Records []job.Record   // by submission, then id
	Skipped map[string]int // rows that are not jobs, by reason

	names map[string]string // one copy of each model and user
}

// Name returns the file's name without its folder and extensions.
func (t *Trace) Name() string {
	name := strings.TrimSuffix(filepath.Base(t.Path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// SkippedRows says how many rows were left out for each reason, or is empty.
func (t *Trace) SkippedRows() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(t.Skipped)) {
		parts = append(parts, fmt.Sprintf("%d %s", t.Skipped[reason], reason))
	}
	return strings.Join(parts, ", ")
}

// Read reads a trace file, which may be gzipped. The order of its rows does not
// matter. Jobs with no id are numbered in order of submission.
func Read(path string, o Options) (*Trace, error) {
	where, err := parseWhere(o.Where)
	if err != nil {
		return nil, err
	}
	t := &Trace{Path: path, Skipped: map[string]int{}, names: map[string]string{}}
	if tables := paiTables(path); tables != nil && cmp.Or(o.Format, "pai") == "pai" {
		err = t.readPAI(tables[0], tables[1], o, where)
	} else {
		err = t.readFile(o, where)
	}
	if err != nil {
		return nil, err
	}
	t.names = nil
	if err := t.convertDays(o.TimeUnit); err != nil {
		return nil, err
	}
	return t, t.order()
}

func (t *Trace) readFile(o Options, where filter) error {
	text, err := table.OpenText(t.Path)
	if err != nil {
		return err
	}
	defer text.Close()
	if o.Format == "pai" {
		return fmt.Errorf("%s: for PAI, give the folder that holds pai_job_table.csv and pai_task_table.csv", t.Path)
	}
	if cmp.Or(o.Format, "philly") == "philly" && isJSONArray(text) {
		return t.readPhilly(text, where)
	}
	var layouts []*table.Layout
	for _, f := range tableFormats {
		if o.Format == "" || o.Format == f.name {
			layouts = append(layouts, f.layout)
		}
	}
	if len(layouts) == 0 {
		return fmt.Errorf("there is no trace format %q", o.Format)
	}
	rows, err := table.NewReader(t.Path, text, o.locale(), layouts...)
	if err != nil {
		return err
	}
	f := tableFormats[slices.IndexFunc(tableFormats, func(f tableFormat) bool { return f.layout == rows.Layout })]
	t.Format = f.name
	return t.readRows(rows, where, f.parser(rows))
}

// A parser turns a table's present row into a record, or says why it is no job.
type parser func() (r job.Record, skip string)

func (t *Trace) readRows(rows *table.Reader, where filter, parse parser) error {
	selected := where.bind(rows)
	for rows.Next() {
		if !selected() {
			t.Skipped[NotSelected]++
			continue
		}
		r, skip := parse()
		r.Line = int32(rows.Line())
		t.add(r, skip)
	}
	return rows.Err()
}

func (t *Trace) add(r job.Record, skip string) {
	if skip != "" {
		t.Skipped[skip]++
		return
	}
	r.ID, r.Model, r.User = strings.Clone(r.ID), t.intern(r.Model), t.intern(r.User)
	if len(t.Records) == cap(t.Records) {
		t.Records = slices.Grow(t.Records, len(t.Records)) // append would grow it by quarters, and copy it five times over
	}
	t.Records = append(t.Records, r)
}

func (t *Trace) intern(name string) string {
	kept, ok := t.names[name]
	if !ok {
		kept = strings.Clone(name)
		t.names[kept] = kept
	}
	return kept
}

func (t *Trace) fault(r *job.Record, err error) error {
	return &table.Error{Path: t.Path, Line: int(r.Line), Err: fmt.Errorf("job %.60q: %w", r.ID, err)}
}
