package traces

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A tableFormat is a kind of trace that is one table.
type tableFormat struct {
	name   string
	layout *table.Layout
	parser func(*table.Reader) parser
}

// Most formats are Allot's with other names for the columns.
const (
	idColumn      = "job_id|id|name"
	submitColumn  = "submit|submit_time|submission_time|timestamp|time"
	workersColumn = "workers|gpus|num_gpus|num_gpu|gpu_num|num_replicas"
)

// tableFormats has the most particular layouts first.
var tableFormats = []tableFormat{
	{"helios", &table.Layout{Required: []string{"gpu_num", "submit_time", "duration"}}, parseColumns},
	{"tiresias", &table.Layout{Required: []string{"num_gpu", "submit_time", "duration"}}, parseColumns},
	{"philly", &table.Layout{Required: []string{"timestamp", "duration", "num_gpus"}}, parseColumns},
	{"allot", &table.Layout{Required: []string{submitColumn, "duration|work"}}, parseColumns},
	{"pollux", &table.Layout{Required: []string{"application", "time", "batch_size"}}, parseColumns},
	{"sacct", sacctLayout, parseSacct},
}

func parseColumns(t *table.Reader) parser {
	id, submit, start := t.Column(idColumn), t.Column(submitColumn), t.Column("start|start_time")
	model, batch, user := t.Column("model|application"), t.Column("batch_size"), t.Column("user")
	work, duration := t.Column("work"), t.Column("duration")
	workers, ps, least, most := t.Column(workersColumn), t.Column("ps"), t.Column("min_gpus"), t.Column("max_gpus")
	return func() (r job.Record, skip string) {
		r = job.Record{
			ID: t.Name(id), Model: t.Name(model), User: t.Name(user), Submit: t.Time(submit),
			Request: job.Shape{Workers: t.Count(workers), PS: t.Count(ps)},
			MinGPUs: int32(t.Count(least)), MaxGPUs: int32(t.Count(most)),
		}
		if r.Model != "" && t.Text(batch) != "" {
			r.Model = job.BatchName(r.Model, t.Count(batch))
		}
		if !missing(t.Text(start)) {
			r.Queued, r.Logged = max(t.Time(start)-r.Submit, 0), true
		}
		switch {
		case t.Text(work) != "" && (r.Model != "" || t.Text(duration) == ""):
			r.Work = t.Amount(work)
		case t.Text(duration) != "":
			r.Duration = t.Duration(duration)
		case work == table.Absent && duration == table.Absent:
			return r, "" // Pollux's: the model gives the work
		case start != table.Absent && !r.Logged:
			return r, NeverStarted
		case start != table.Absent:
			return r, StillRunning
		default:
			t.Reject(max(work, duration), "give the job's duration or its work, or remove the row")
		}
		switch {
		case r.Request.Workers == 0 && t.Text(workers) != "":
			return r, NoGPU
		case r.Work == 0 && r.Duration == 0:
			return r, ZeroLength
		}
		return r, ""
	}
}

// missing reports whether a log's cell stands for no time.
func missing(cell string) bool {
	return cell == "" || strings.EqualFold(cell, "Unknown") || strings.EqualFold(cell, "None")
}

// Write writes records in Allot's format.
func Write(w io.Writer, records []job.Record) error {
	type row struct {
		ID       string  `csv:"job_id"`
		Submit   float64 `csv:"submit"`
		Duration string  `csv:"duration"`
		Work     string  `csv:"work"`
		Model    string  `csv:"model"`
		Workers  string  `csv:"gpus"`
		PS       string  `csv:"ps"`
		MinGPUs  string  `csv:"min_gpus"`
		MaxGPUs  string  `csv:"max_gpus"`
		User     string  `csv:"user"`
		Start    string  `csv:"start"`
	}
	unlessZero := func(x float64) string {
		if x == 0 {
			return ""
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	rows, err := make([]row, 0, 1024), table.Write(w, []row{})
	for chunk := range slices.Chunk(records, cap(rows)) { // all rows at once would double the memory
		rows = rows[:0]
		for _, r := range chunk {
			start := ""
			if r.Logged {
				start = cmp.Or(unlessZero(r.Submit+r.Queued), "0")
			}
			rows = append(rows, row{
				ID: r.ID, Submit: r.Submit, Duration: unlessZero(r.Duration), Work: unlessZero(r.Work), Model: r.Model, User: r.User, Start: start,
				Workers: unlessZero(float64(r.Request.Workers)), PS: unlessZero(float64(r.Request.PS)),
				MinGPUs: unlessZero(float64(r.MinGPUs)), MaxGPUs: unlessZero(float64(r.MaxGPUs)),
			})
		}
		if err == nil {
			err = table.Append(w, rows)
		}
	}
	return err
}
