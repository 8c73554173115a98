package traces

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// A formatSpec describes a kind of trace. Every kind is presented as a table, and read by the same parser.
type formatSpec struct {
	name Format

	// layout recognises the format's header. It is empty for a format whose files are not tables.
	layout table.Layout

	// sources holds the fields that are not found under their usual names. Alternatives are separated by bars.
	sources sourceTexts

	// states maps the format's codes to the names of states.
	states map[string]string

	// gpusAreTotal tells that the GPUs are known to be those of the whole job, not those of each node.
	gpusAreTotal bool

	// runsHaveGaps tells that a job may have run several times between its start and its end,
	// so that those two times need not agree with its duration.
	runsHaveGaps bool

	// modelGivesWork tells that a job needs no length, because its model has one.
	modelGivesWork bool

	// slurm tells that an id may be that of a job step, and that GPUs are in lists of resources.
	slurm bool
}

// requires returns the layout of the tables that have the given columns.
func requires(columns ...string) table.Layout {
	return table.Layout{Required: columns}
}

// tableFormats lists the formats whose files are tables. The most particular layouts come first.
var tableFormats = []*formatSpec{
	sacctFormat,
	{
		name:   FormatAAIC,
		layout: requires("walltime_req", "termcode", "time_submit", "walltime", "nodes", "gpus"),
		sources: sourceTexts{
			fieldDuration:  "walltime",
			fieldGPUs:      "gpus*nodes",
			fieldTimeLimit: "walltime_req",
			fieldAccount:   "group",
			fieldPartition: "queue",
			fieldState:     "termcode",
		},
		states: map[string]string{"0": "COMPLETED", "1": "FAILED", "2": "TIMEOUT", "3": "CANCELLED", "4": "CANCELLED"},
	},
	{
		name:         FormatThetaGPU,
		layout:       requires("job", "gpu_num", "submit_time", "run_time", "wall_time"),
		sources:      sourceTexts{fieldID: "job", fieldTimeLimit: "wall_time", fieldState: "new_status|state"},
		gpusAreTotal: true,
	},
	{
		name:         FormatHelios,
		layout:       requires("gpu_num", "submit_time", "duration"),
		gpusAreTotal: true,
	},
	{
		name:   FormatTiresias,
		layout: requires("num_gpu", "submit_time", "duration", "iterations|model_name"),
	},
	{
		name:    FormatPhilly,
		layout:  requires("timestamp", "duration", "num_gpus"),
		sources: sourceTexts{fieldPartition: "cluster"},
	},
	{
		name: FormatAllot,
	},
	{
		name:           FormatPollux,
		layout:         requires("application", "time", "batch_size"),
		modelGivesWork: true,
	},
}

// layoutWith returns the format's layout, extended to demand a submission time and a length. These come
// from the sources that the user named, or else from the usual columns.
func (f *formatSpec) layoutWith(named sourceTexts) *table.Layout {
	layout := f.layout
	layout.Lacks = func(h table.Header) []string {
		var missing []string
		if f.layout.Lacks != nil {
			missing = f.layout.Lacks(h)
		}
		sources, err := findSources(h, f, named)
		if err != nil || sources[fieldSubmit] == nil {
			missing = append(missing, "submit")
		}
		if !sources.hasLength(f) {
			missing = append(missing, "duration|work")
		}
		return missing
	}
	return &layout
}

// openTable reads the header of a table in any format that the options allow.
func (tr *traceReader) openTable(name string, text table.Text) (*table.Reader, *formatSpec, error) {
	var formats []*formatSpec
	var layouts []*table.Layout
	for _, f := range tableFormats {
		if tr.allows(f.name) {
			formats = append(formats, f)
			layouts = append(layouts, f.layoutWith(tr.named))
		}
	}
	rows, err := table.NewReader(name, text, tr.locale(), layouts...)
	if err == nil {
		return rows, formats[slices.Index(layouts, rows.Layout)], nil
	}

	headerErr, ok := errors.AsType[*table.HeaderError](err)
	if !ok {
		return nil, nil, err
	}
	if unsupported := recogniseUnsupported(text.Start()); unsupported != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, unsupported)
	}
	if lineErr, ok := errors.AsType[*fault.LineError](err); ok {
		lineErr.Err = explainHeader(headerErr, formats[len(formats)-1], tr.named)
	}
	return nil, nil, err
}

// unsupportedFormats lists logs that Allot does not read, and recognises only in order to give advice.
var unsupportedFormats = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{
		pattern: regexp.MustCompile(`(?m)^\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Z];`),
		advice: "this is a PBS or Torque accounting log, which Allot does not read; " +
			"write its E records as a CSV file with the columns job_id, submit (qtime), start, end and gpus",
	},
	{
		pattern: regexp.MustCompile(`(?m)^"JOB_FINISH" `),
		advice: "this is an LSF accounting log, which Allot does not read; " +
			"write its jobs as a CSV file with the columns job_id, submit, start, end and gpus",
	},
	{
		pattern: regexp.MustCompile(`(?im)^ *JobID(Raw)? [^,;\t|\n]*\n *-+ +-+|^ *JobID +[A-Z][^,;\t|\n]*$`),
		advice:  "this looks like sacct's padded output, which cuts values short; run sacct again with --parsable2",
	},
}

// recogniseUnsupported returns an error with advice if the start of a text is in one of the unsupportedFormats.
func recogniseUnsupported(start []byte) error {
	for _, f := range unsupportedFormats {
		if f.pattern.Match(start) {
			return errors.New(f.advice)
		}
	}
	return nil
}
