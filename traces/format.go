package traces

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// A format is a kind of trace. Each is read as a table, by the one parser.
type format struct {
	name string

	// layout recognises the format's header, and is empty for a format that is no table to begin with.
	layout table.Layout

	// sources holds the fields that are not found under their usual names. Alternatives are separated by bars.
	sources map[field]string

	states         map[string]string // This maps codes to the names of states.
	gpusAreTotal   bool              // The GPUs are known to be those of the whole job, not of each node.
	endIsLatest    bool              // The end is only the last time at which the job ran, and need not agree with its duration.
	modelGivesWork bool
	slurm          bool // Ids may be those of steps, and GPUs are in lists of resources.
}

func requires(columns ...string) table.Layout { return table.Layout{Required: columns} }

// tableFormats has the most particular layouts first.
var tableFormats = []*format{
	sacctFormat,
	{
		name:   "aaic",
		layout: requires("walltime_req", "termcode", "time_submit", "walltime", "nodes", "gpus"),
		sources: map[field]string{
			fieldDuration: "walltime", fieldGPUs: "gpus*nodes", fieldTimeLimit: "walltime_req",
			fieldAccount: "group", fieldPartition: "queue", fieldState: "termcode",
		},
		states: map[string]string{"0": "COMPLETED", "1": "FAILED", "2": "TIMEOUT", "3": "CANCELLED", "4": "CANCELLED"},
	},
	{
		name:         "thetagpu",
		layout:       requires("job", "gpu_num", "submit_time", "run_time", "wall_time"),
		sources:      map[field]string{fieldID: "job", fieldTimeLimit: "wall_time", fieldState: "new_status|state"},
		gpusAreTotal: true,
	},
	{name: "helios", layout: requires("gpu_num", "submit_time", "duration"), gpusAreTotal: true},
	{name: "tiresias", layout: requires("num_gpu", "submit_time", "duration", "iterations|model_name")},
	{name: "philly", layout: requires("timestamp", "duration", "num_gpus"), sources: map[field]string{fieldPartition: "cluster"}},
	{name: "allot"},
	{name: "pollux", layout: requires("application", "time", "batch_size"), modelGivesWork: true},
}

// layoutWith returns the format's layout, which also demands a submission time and
// a length, from the sources that the user named or else from the usual columns.
func (f *format) layoutWith(named mapping) *table.Layout {
	layout := f.layout
	layout.Lacks = func(h table.Header) (missing []string) {
		if f.layout.Lacks != nil {
			missing = f.layout.Lacks(h)
		}
		all, err := findSources(h, f, named)
		if err != nil || all[fieldSubmit] == nil {
			missing = append(missing, "submit")
		}
		if !all.hasLength(f) {
			missing = append(missing, "duration|work")
		}
		return missing
	}
	return &layout
}

// openTable reads the header of a table in any format, or in the one that the options name.
func openTable(path string, text table.Text, o Options, named mapping) (*table.Reader, *format, error) {
	var formats []*format
	var layouts []*table.Layout
	for _, f := range tableFormats {
		if o.Format == "" || o.Format == f.name {
			formats = append(formats, f)
			layouts = append(layouts, f.layoutWith(named))
		}
	}
	if len(layouts) == 0 {
		return nil, nil, fmt.Errorf("%s is not in the format %q", path, o.Format)
	}
	rows, err := table.NewReader(path, text, o.locale(), layouts...)
	if header, ok := errors.AsType[*table.HeaderError](err); ok {
		at, _ := errors.AsType[*fault.LineError](err)
		at.Err = explainHeader(header, formats[len(formats)-1], named)
	}
	if err != nil {
		return nil, nil, err
	}
	return rows, formats[slices.Index(layouts, rows.Layout)], nil
}

// unreadFormats are logs that Allot does not read, and tells apart only to say so.
var unreadFormats = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{
		regexp.MustCompile(`(?m)^\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Z];`),
		"this is a PBS or Torque accounting log, which Allot does not read; " +
			"write its E records as a CSV file with the columns job_id, submit (qtime), start, end and gpus",
	},
	{
		regexp.MustCompile(`(?m)^"JOB_FINISH" `),
		"this is an LSF accounting log, which Allot does not read; " +
			"write its jobs as a CSV file with the columns job_id, submit, start, end and gpus",
	},
	{
		regexp.MustCompile(`(?im)^ *JobID(Raw)? [^,;\t|\n]*\n *-+ +-+|^ *JobID +[A-Z][^,;\t|\n]*$`),
		"this looks like sacct's padded output, which cuts values short; run sacct again with --parsable2",
	},
}

// nameUnreadFormat returns an error that names the format of a text's start, if it is one that Allot does not read.
func nameUnreadFormat(start []byte) error {
	for _, f := range unreadFormats {
		if f.pattern.Match(start) {
			return errors.New(f.advice)
		}
	}
	return nil
}
