package traces

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A field is one thing that a trace can say of a job.
type field int

const (
	fieldID field = iota
	fieldSubmit
	fieldEligible
	fieldStart
	fieldWait
	fieldEnd
	fieldDuration
	fieldSuspended
	fieldWork
	fieldModel
	fieldBatch
	fieldGPUs
	fieldPS
	fieldMinGPUs
	fieldMaxGPUs
	fieldUser
	fieldAccount
	fieldPartition
	fieldState
	fieldTimeLimit
	fieldName
	fieldGPUType
	fieldRunningSince
	fieldCount
)

// A kind says how a field's cells are read.
type kind int

const (
	kindText    kind = iota
	kindInstant      // An instant is a date, or seconds since some origin.
	kindLength       // A length is one of time.
	kindNumber
)

// A fieldSpec says under which names a field is found.
type fieldSpec struct {
	// names lists the columns that give the field, the best first. The first is also the field's name.
	names string
	kind  kind

	// hint matches the names of other columns that may give the field. They are suggested, and never assumed.
	hint *regexp.Regexp
}

func (s fieldSpec) name() string {
	name, _, _ := strings.Cut(s.names, "|")
	return name
}

func hint(pattern string) *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) }

// Names such as walltime are left out, since one log means the duration by them and another the limit.
var fields = [fieldCount]fieldSpec{
	fieldID: {names: "job_id|id|job_id_raw|name"},
	fieldSubmit: {
		"submit|submit_time|submission_time|submitted_time|time_submit|submitted|submitted_at|arrival_time|timestamp|time",
		kindInstant, hint("submi|arriv|creat|enqueu|queued|^[cq]time"),
	},
	fieldEligible:  {names: "eligible|eligible_time|time_eligible", kind: kindInstant},
	fieldStart:     {"start|start_time|time_start|started_at", kindInstant, hint("start|schedul|launch|begin")},
	fieldWait:      {names: "wait|wait_time", kind: kindLength},
	fieldEnd:       {"end|end_time|time_end|finish_time|ended_at|finished_at", kindInstant, hint(`(^|[^a-z])end|finish|delet|complet|stop`)},
	fieldDuration:  {"duration|run_time|elapsed|elapsed_raw|elapsed_time", kindLength, hint("durat|elaps|run.?t|wall|exec|length")},
	fieldSuspended: {names: "suspended", kind: kindLength},
	fieldWork:      {names: "work", kind: kindNumber},
	fieldModel:     {names: "model|application|" + looseModelColumn},
	fieldBatch:     {names: "batch_size", kind: kindNumber},
	fieldGPUs: {
		"gpus|total_gpus|gpus_total|num_gpus|num_gpu|gpu_num|gpu_count|n_gpus|n_gpu|number_of_gpus|" +
			"gpus_allocated|allocated_gpus|alloc_gpus|gpus_requested|requested_gpus|req_gpus|gpu_request|workers|num_replicas",
		kindNumber, hint("gpu|gres|tres|accel|card|device"),
	},
	fieldPS:           {names: "ps", kind: kindNumber},
	fieldMinGPUs:      {names: "min_gpus", kind: kindNumber},
	fieldMaxGPUs:      {names: "max_gpus", kind: kindNumber},
	fieldUser:         {names: "user|user_name|user_id"},
	fieldAccount:      {names: "account|project"},
	fieldPartition:    {names: "partition|vc"},
	fieldState:        {names: "state|status|job_state"},
	fieldTimeLimit:    {names: "time_limit", kind: kindLength},
	fieldName:         {names: "job_name"},
	fieldGPUType:      {names: "gpu_type|gpu_model"},
	fieldRunningSince: {names: "running_since", kind: kindInstant},
}

// Logs use this column for any label, so a name in it counts only if it is that of a known model.
const looseModelColumn = "model_name"

// These columns count the nodes or the replicas of a job. A column of GPUs beside
// one of them may be for the whole job, or for each node or replica.
const (
	replicaColumns = "nodes|num_nodes|n_nodes|node_num|node_count|alloc_nodes|workers|worker_num|num_workers|" +
		"replicas|num_replicas|num_inst|inst_num|instances|pods|num_pods"
	gpusEachColumns = "gpus_per_node|gpu_per_node|gpus_per_worker|gpus_per_replica|gpus_per_pod"
)

// find returns the column that has one of some names for the field.
func (s fieldSpec) find(h table.Header, names string) table.Column {
	if s.kind == kindInstant || s.kind == kindLength {
		return h.FindTime(names)
	}
	return h.Find(names)
}

// A mapping holds the text of each source that the user has named.
type mapping map[field]string

// parseMapping parses terms of the form FIELD=SOURCE.
func parseMapping(terms []string) (mapping, error) {
	m := mapping{}
	for _, term := range terms {
		name, text, _ := strings.Cut(term, "=")
		f, ok := fieldNamed(name)
		if !ok || strings.TrimSpace(text) == "" {
			var names []string
			for _, spec := range fields {
				names = append(names, spec.name())
			}
			return nil, fmt.Errorf("`column` %s: write FIELD=SOURCE, where the source is a column, a*b, a-b, a number or none, "+
				"and the field is one of %s", term, strings.Join(names, ", "))
		}
		m[f] = strings.TrimSpace(text)
	}
	return m, nil
}

func fieldNamed(name string) (field, bool) {
	h := table.NewHeader([]string{name})
	if h.Has("name") {
		return fieldName, true
	}
	for f, spec := range fields {
		if h.Has(spec.names) {
			return field(f), true
		}
	}
	return 0, false
}
