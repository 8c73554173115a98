// Package traces reads, writes and generates job traces, and cuts them into
// episodes.
//
// Allot's own format is a table with the columns job_id, submit (seconds, or a date
// and time), gpus, and duration (seconds at the requested size). A start and an end
// can stand for the duration, and a job with a model may give its work instead and
// leave out its GPUs. [Read] also takes the logs of Slurm and of several public
// clusters as they are, and any other table once [Options] say which column is which.
// What could be read in two ways is refused, with the options that would settle it.
package traces

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// Options say how to read a trace. The zero value recognises the format and
// takes every row.
type Options struct {
	Format    string   `yaml:"format" help:"format of the traces, if it is not recognised" choices:"allot|sacct|philly|helios|pai|tiresias|pollux|aaic|thetagpu|swf"`
	Columns   []string `yaml:"column" help:"FIELD=SOURCE: where a field such as gpus comes from: a column, a*b, a-b, a number or none"`
	Where     []string `yaml:"where" help:"keep only rows with COLUMN=VALUE or COLUMN!=VALUE; repeat it for more columns, or more values of one"`
	Decimal   string   `yaml:"decimal" help:"decimal mark, if a file leaves it ambiguous" choices:"point|comma"`
	DateOrder string   `yaml:"date-order" help:"order of day and month, if a file leaves it ambiguous" choices:"dmy|mdy"`
	TimeUnit  string   `yaml:"time-unit" help:"unit of times that are plain numbers; days are a spreadsheet's dates" choices:"seconds|milliseconds|days"`

	// KnownModels are those that a column model_name may name. The default is the built-in ones.
	KnownModels job.Catalog `yaml:"-"`

	// AllowUnmatched accepts a value in Where that no row has. Otherwise it is taken for a typing error.
	AllowUnmatched bool `yaml:"-"`
}

func (o Options) locale() table.Locale {
	return table.Locale{Decimal: o.Decimal, DateOrder: o.DateOrder}
}

// Why a row is not a job.
const (
	NeverStarted = "never started"
	NoSubmit     = "no submission time"
	NoEnd        = "no end time"
	NoGPU        = "no GPU"
	ZeroLength   = "zero length"
	JobStep      = "job step"
	Repeated     = "repeated row"
	NotSelected  = "not selected by `where`"
)

// MaxSpan is the longest time, in seconds, that a trace may span or a job last.
const MaxSpan = job.MaxSpan

// A Trace is the jobs of one file.
type Trace struct {
	Path    string
	Format  string
	Records []job.Record   // by submission, then id
	Skipped map[string]int // rows that are not jobs, by reason

	Sources []string // These say where each field came from, as FIELD=SOURCE.
	Unused  []string // These are the columns that gave no field.
	Notes   []string // These are sentences about what was assumed.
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

// A request is options that have been parsed.
type request struct {
	Options
	mapping mapping
	filter  filter
}

// Read reads a trace file, which may be gzipped. The order of its rows does not
// matter. Jobs with no id are numbered in order of submission.
func Read(path string, o Options) (*Trace, error) {
	all, err := ReadAll([]string{path}, o)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// ReadAll is like [Read] for several files. A value in [Options.Where] need only occur in one of them.
func ReadAll(paths []string, o Options) (all []*Trace, err error) {
	r := &request{Options: o}
	if r.mapping, err = parseMapping(o.Columns); err != nil {
		return nil, err
	}
	if r.filter, err = parseFilter(o.Where); err != nil {
		return nil, err
	}
	if r.KnownModels == nil {
		r.KnownModels = job.Builtin()
	}
	for _, path := range paths {
		t := &Trace{Path: path, Skipped: map[string]int{}}
		if err := t.read(r); err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	if err := r.filter.unmatched(); err != nil && !o.AllowUnmatched {
		return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
	}
	return all, nil
}

var (
	jsonListStart   = regexp.MustCompile(`^\s*\[\s*[{\]]`)
	jsonObjectStart = regexp.MustCompile(`^\s*\{\s*"`)
)

func (t *Trace) read(r *request) error {
	mayBe := func(format string) bool { return r.Format == "" || r.Format == format }
	if jobs, tasks, ok := paiTables(t.Path); ok && mayBe("pai") {
		return t.readPAI(jobs, tasks, r)
	} else if r.Format == "pai" {
		return fmt.Errorf("%s: for PAI, give the folder that holds pai_job_table.csv and pai_task_table.csv", t.Path)
	}
	text, err := table.OpenText(t.Path)
	if err != nil {
		return err
	}
	defer text.Close()
	start, _ := text.Peek(text.Size()) // Any error comes back when the text is read.
	var rows *table.Reader
	var f *format
	switch {
	case mayBe("philly") && jsonListStart.Match(start):
		f = phillyLogFormat
		rows, err = openPhillyLog(t.Path, text)
	case mayBe("sacct") && jsonObjectStart.Match(start):
		f = sacctFormat
		rows, err = openSacctJSON(t.Path, text)
	case r.Format == "swf" || r.Format == "" && swfStart.Match(start):
		if r.mapping[fieldGPUs] == "" {
			return fmt.Errorf("%s: %w", t.Path, errSWFGPUs)
		}
		rows, f = openSWF(t, text), swfFormat
	default:
		rows, f, err = openTable(t.Path, text, r.Options, r.mapping)
		if errors.Is(err, fault.ErrColumn) || errors.Is(err, errNoHeader) {
			if unread := nameUnreadFormat(start); unread != nil {
				return fmt.Errorf("%s: %w", t.Path, unread)
			}
		}
	}
	if err != nil {
		return err
	}
	return t.readRows(rows, f, r)
}

func (t *Trace) fault(r *job.Record, err error) error {
	return &fault.LineError{Path: t.Path, Line: int(r.Line), Err: fmt.Errorf("job %.60q: %w", r.ID, err)}
}
