package traces

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A parser turns the rows of a table into a trace's records.
type parser struct {
	cellReader
	trace  *Trace
	format *format
	checks consistency

	models      job.Catalog       // If this is not nil, a model's name counts only if it is here.
	knownModels map[string]bool   // This caches what models has.
	names       map[string]string // This holds one copy of each user, model and so on.

	// These are Slurm's lists of resources, the best first; the one of them that is for each node; and the nodes.
	resources      []table.Column
	perNode, nodes table.Column

	latest  float64         // This is the latest time in the log, which is taken to be its end.
	running map[int]float64 // This holds, by record, since when a job has run for longer than its Duration says.
}

// readRows reads all the rows of a table of some format.
func (t *Trace) readRows(rows *table.Reader, f *format, r *request) error {
	t.Format = f.name
	p := &parser{
		cellReader: cellReader{rows: rows, slurm: f.slurm, unit: r.TimeUnit}, trace: t, format: f,
		knownModels: map[string]bool{}, names: map[string]string{}, running: map[int]float64{}, latest: math.Inf(-1),
	}
	if err := p.bind(r); err != nil {
		rows.Fail(err)
	}
	selected := r.filter.bind(rows, &p.sources)
	t.Unused = rows.Unused()
	for rows.Next() {
		if !selected() {
			t.Skipped[NotSelected]++
		} else if skip := p.parseRow(); skip != "" {
			t.Skipped[skip]++
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	p.extendRunningJobs()
	if err := p.checks.finish(p); err != nil {
		return err
	}
	p.addNotes()
	id := p.sources[fieldID]
	return t.order(id != nil && !strings.EqualFold(id.left.text, "name"))
}

// bind finds the source of each field.
func (p *parser) bind(r *request) (err error) {
	h := p.rows.Header()
	if p.sources, err = findSources(h, p.format, r.mapping); err != nil {
		return fmt.Errorf("%w; the columns are %s", err, listColumns(h))
	}
	if p.slurm {
		p.bindSlurm(r.mapping)
	}
	if err := p.sources.checkComplete(h, p.format, r.mapping); err != nil {
		return err
	}
	if p.sources[fieldStart] != nil {
		p.sources[fieldWait] = nil
	}
	if p.sources[fieldModel] == nil {
		p.sources[fieldBatch] = nil
	} else if model := p.sources[fieldModel]; !model.named && model.left.column == h.Find(looseModelColumn) {
		p.models = r.KnownModels
	}
	for f, s := range p.sources {
		if s == nil {
			continue
		}
		if fields[f].kind == kindText && s.operator != 0 {
			return fmt.Errorf("`column` %s: it is text, so give it one column", fields[f].name())
		}
		p.rows.Use(s.left.column, fields[f].kind != kindText)
		p.rows.Use(s.right.column, fields[f].kind != kindText)
		p.trace.Sources = append(p.trace.Sources, fields[f].name()+"="+s.String())
	}
	p.checks.bind(p)
	return nil
}

// parseRow adds the row's job to the trace, or returns why the row is no job.
func (p *parser) parseRow() (skip string) {
	r := job.Record{ID: p.text(fieldID), Line: int32(p.rows.Line())}
	if p.slurm && strings.Contains(r.ID, ".") {
		return JobStep
	}
	r.State = p.state()
	runningSince, skip := p.parseTimes(&r)
	if skip != "" {
		return skip
	}
	r.Model = p.model()
	if skip := p.parseSize(&r); skip != "" {
		return skip
	}
	r.ID = strings.Clone(r.ID)
	r.User = p.intern(p.text(fieldUser))
	r.Account = p.intern(p.text(fieldAccount))
	r.Partition = p.intern(p.text(fieldPartition))
	r.Name = p.intern(p.text(fieldName))
	r.GPUType = p.intern(cmp.Or(p.text(fieldGPUType), r.GPUType))
	r.TimeLimit = p.timeLimit()

	records := &p.trace.Records
	if !math.IsNaN(runningSince) {
		p.running[len(*records)] = runningSince
	}
	if len(*records) == cap(*records) {
		*records = slices.Grow(*records, len(*records)) // Append would grow it by quarters, and copy it five times over.
	}
	*records = append(*records, r)
	return ""
}

func (p *parser) intern(name string) string {
	if name == "" {
		return ""
	}
	kept, ok := p.names[name]
	if !ok {
		kept = strings.Clone(name)
		p.names[kept] = kept
	}
	return kept
}

// state returns the job's state, without the "by 1234" that Slurm adds to CANCELLED.
func (p *parser) state() string {
	state, _, _ := strings.Cut(p.text(fieldState), " by ")
	return p.intern(cmp.Or(p.format.states[state], state))
}

func (p *parser) model() string {
	name := p.text(fieldModel)
	if name != "" && p.has(fieldBatch) {
		name = job.BatchName(name, p.count(fieldBatch))
	}
	name = p.intern(name)
	if p.models == nil || name == "" {
		return name
	}
	known, seen := p.knownModels[name]
	if !seen {
		_, err := p.models.Find(name)
		known = err == nil
		p.knownModels[name] = known
	}
	if !known {
		return ""
	}
	return name
}

// parseSize reads the job's request and range.
func (p *parser) parseSize(r *job.Record) (skip string) {
	r.Request.PS = p.count(fieldPS)
	r.MinGPUs, r.MaxGPUs = int32(p.count(fieldMinGPUs)), int32(p.count(fieldMaxGPUs))
	switch gpus := p.sources[fieldGPUs]; {
	case p.resources != nil:
		r.Request.Workers, r.GPUType = p.slurmGPUs()
	case p.has(fieldGPUs):
		r.Request.Workers = p.gpus()
	case r.Model != "":
		return ""
	case p.slurm:
	case gpus == nil:
		p.rows.Failf("the job has no known model, so it needs a number of GPUs; name their column with %s",
			columnSetting(fieldGPUs, "COLUMN"))
	default:
		p.reject(fieldGPUs, "a job with no model needs a number of GPUs; fill it in, or leave such rows out with "+
			setting("where", gpus.left.text+"!="+p.rows.Text(gpus.left.column)))
	}
	if r.Request.Workers == 0 {
		return NoGPU
	}
	p.checks.noteSize(p, r.Request.Workers)
	return ""
}

// timeLimit returns 0 for words such as UNLIMITED, and for the -1 of some logs.
func (p *parser) timeLimit() float64 {
	s := p.sources[fieldTimeLimit]
	if !p.has(fieldTimeLimit) || s.left.column != table.Absent && !startsWithDigit(p.rows.Text(s.left.column)) {
		return 0
	}
	return p.length(fieldTimeLimit)
}

func (p *parser) addNotes() {
	t := p.trace
	var unknown []string
	for name, known := range p.knownModels {
		if !known {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("%d of the names in %s, such as %.60q, have no speeds, so their jobs' curves are assumed.",
			len(unknown), looseModelColumn, slices.Min(unknown)))
	}
	if p.slurm && len(t.Records) == 0 && t.Skipped[NoGPU] > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("No job lists a GPU; %s. For whole nodes of N GPUs, export NNodes and set %s.",
			slurmGPUAdvice, columnSetting(fieldGPUs, "NNodes*N")))
	}
	t.Notes = append(t.Notes, p.checks.notes(p)...)
}
