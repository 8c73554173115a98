// Package traces reads, writes and generates job traces, and cuts them into
// episodes.
//
// Allot's own format is a table with the columns job_id, submit (seconds, or a
// date and time) and either work or duration (seconds at the requested size).
// The columns model, batch_size, gpus or workers, ps, min_gpus, max_gpus, user
// and start are optional, and others are ignored. [Formats] lists the logs that
// [Read] takes as they are.
package traces

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// Formats are the values of [Options.Format].
var Formats = []string{"allot", "sacct", "philly", "helios", "pai", "tiresias", "pollux"}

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
		return fmt.Errorf("--format %s: use one of %s", o.Format, strings.Join(Formats, ", "))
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

// order sorts the records and gives each an id of its own.
func (t *Trace) order() error {
	if len(t.Records) == 0 {
		return nil
	}
	sort.Slice(t.Records, func(i, k int) bool { // which, unlike slices.SortFunc, copies no record to compare it
		a, b := &t.Records[i], &t.Records[k]
		if a.Submit != b.Submit {
			return a.Submit < b.Submit
		}
		return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID), cmp.Compare(scrambled(a), scrambled(b))) < 0
	})
	first := &t.Records[0]
	lines := make(map[string]int32, len(t.Records))
	for i := range t.Records {
		r := &t.Records[i]
		if r.Submit-first.Submit > MaxSpan || r.Duration > MaxSpan {
			return t.fault(r, fmt.Errorf("it lasts, or comes after the job on line %d, more than 20 years, which is %w", first.Line, table.ErrLimit))
		}
		if r.ID == "" {
			r.ID = strconv.Itoa(i + 1)
		}
		for id, attempt := r.ID, 2; lines[r.ID] != 0; attempt++ {
			if t.Format != "sacct" {
				return t.fault(r, fmt.Errorf("the job on line %d has the same id; give each job its own", lines[id]))
			}
			r.ID = fmt.Sprintf("%s#%d", id, attempt) // Slurm requeues jobs and reuses ids
		}
		lines[r.ID] = r.Line
	}
	return nil
}

// convertDays turns a spreadsheet's dates, which count days from 1900, into Unix times.
func (t *Trace) convertDays(unit string) error {
	const unixEpoch, year2010, year2050, day = 25569, 40179, 54789, 86400
	fractional := func(r job.Record) bool { return r.Submit != math.Trunc(r.Submit) }
	noDate := func(r job.Record) bool { return r.Submit < year2010 || r.Submit > year2050 }
	if unit == "" && !slices.ContainsFunc(t.Records, noDate) && slices.ContainsFunc(t.Records, fractional) {
		return t.fault(&t.Records[0], errors.New("the times could be seconds, or a spreadsheet's dates; pass --time-unit seconds or --time-unit days"))
	}
	for i := 0; i < len(t.Records) && unit == "days"; i++ {
		r := &t.Records[i]
		r.Submit, r.Queued = math.Round((r.Submit-unixEpoch)*day), math.Round(r.Queued*day)
	}
	return nil
}

// scrambled orders jobs that have no ids and came at the same time. The order must
// not depend on that of the rows, nor tell policies which job is shorter.
func scrambled(r *job.Record) uint64 {
	return seed.Mix(math.Float64bits(r.Duration), math.Float64bits(r.Work), uint64(r.Request.Workers), uint64(r.Request.PS), seed.Text(r.Model), seed.Text(r.User))
}

func (t *Trace) fault(r *job.Record, err error) error {
	return &table.Error{Path: t.Path, Line: int(r.Line), Err: fmt.Errorf("job %.60q: %w", r.ID, err)}
}

// A filter holds the values that each column may have.
type filter map[string][]string

func parseWhere(terms []string) (filter, error) {
	f := filter{}
	for _, term := range terms {
		column, value, ok := strings.Cut(term, "=")
		if column = strings.ToLower(strings.TrimSpace(column)); !ok || column == "" {
			return nil, errors.New("--where " + term + ": write COLUMN=VALUE")
		}
		f[column] = append(f[column], strings.TrimSpace(value))
	}
	return f, nil
}

// bind returns a function that reports whether a table's present row passes.
func (f filter) bind(rows *table.Reader) func() bool {
	names := slices.Sorted(maps.Keys(f))
	columns := make([]table.Column, len(names))
	for i, name := range names {
		if columns[i] = rows.Column(name); columns[i] == table.Absent {
			rows.Failf("--where: there is no column %q; use one of %s", name, strings.Join(rows.Header(), ", "))
		}
	}
	return func() bool {
		for i, c := range columns {
			if !slices.Contains(f[names[i]], rows.Name(c)) {
				return false
			}
		}
		return true
	}
}
