package traces

import (
	"cmp"
	"strings"

	"github.com/allot-sched/allot/job"
)

// parseRow adds the job in the current row to the trace, or returns the reason why the row is not a job.
func (p *parser) parseRow() SkipReason {
	r := job.Record{ID: p.text(fieldID), Line: int32(p.rows.Line())}
	if p.format.slurm && strings.Contains(r.ID, ".") {
		return JobStep
	}
	r.State = p.state()
	times := p.parseTimeline(&r)
	if reason := p.parseLength(&r, &times); reason != notSkipped {
		return reason
	}
	r.Model = p.model()
	if reason := p.parseSize(&r); reason != notSkipped {
		return reason
	}
	r.ID = p.ids.keep(r.ID)
	r.User = p.intern(p.text(fieldUser))
	r.Account = p.intern(p.text(fieldAccount))
	r.Partition = p.intern(p.text(fieldPartition))
	r.Name = p.intern(p.text(fieldName))
	r.GPUType = p.intern(cmp.Or(p.text(fieldGPUType), r.GPUType))
	r.AllowedGPUTypes = p.intern(p.text(fieldAllowedGPUTypes))
	r.TimeLimit = p.timeLimit()
	p.parseTerms(&r)

	if times.hasOpenRun {
		p.runningSince[len(p.records.records)] = times.openRunStart
	}
	p.records.add(&r, p.rows)
	return notSkipped
}

// intern returns a copy of a name that shares its memory with every other record that has the name.
func (p *parser) intern(name string) string {
	if name == "" {
		return ""
	}
	return p.internText(name)
}

// internText is the rest of intern, which is kept short enough to be inlined, since most names are empty.
func (p *parser) internText(name string) string {
	kept, ok := p.interned[name]
	if !ok {
		kept = strings.Clone(name)
		p.interned[kept] = kept
	}
	return kept
}

// state returns the job's state, without the "by 1234" that Slurm adds to CANCELLED.
func (p *parser) state() string {
	if p.text(fieldState) == "" {
		return ""
	}
	state, _, _ := strings.Cut(p.text(fieldState), " by ")
	return p.intern(cmp.Or(p.format.states[state], state))
}

// model returns the name of the job's model with any batch size, or "" if the job has no model that counts.
func (p *parser) model() string {
	name := p.text(fieldModel)
	if name == "" {
		return ""
	}
	if p.has(fieldBatch) {
		name = job.BatchName(name, p.count(fieldBatch))
	}
	name = p.intern(name)
	if p.models != nil && !p.knowsModel(name) {
		return ""
	}
	return name
}

func (p *parser) knowsModel(name string) bool {
	known, seen := p.isKnownModel[name]
	if !seen {
		_, err := p.models.Find(name)
		known = err == nil
		p.isKnownModel[name] = known
	}
	return known
}

// parseSize reads the job's request and its range of GPUs.
func (p *parser) parseSize(r *job.Record) SkipReason {
	r.Request.PS = p.count(fieldPS)
	r.MinGPUs = int32(p.count(fieldMinGPUs))
	r.MaxGPUs = int32(p.count(fieldMaxGPUs))
	switch {
	case len(p.resources.lists) > 0:
		r.Request.Workers, r.GPUType = p.resources.gpus(p.rows)
	case p.has(fieldGPUs):
		r.Request.Workers = p.gpus()
	case r.Model != "":
		// The model chooses the job's size.
		return notSkipped
	case !p.format.slurm:
		p.rejectMissingGPUs()
	}
	if r.Request.Workers == 0 {
		return NoGPU
	}
	p.gpuCheck.observe(p.rows, r.Request.Workers)
	return notSkipped
}

// rejectMissingGPUs records that the job has neither a model nor a number of GPUs.
func (p *parser) rejectMissingGPUs() {
	gpus := p.sources[fieldGPUs]
	if gpus == nil {
		p.rows.Failf("the job has no known model, so it needs a number of GPUs; name their column with %s",
			columnSetting(fieldGPUs, "COLUMN"))
		return
	}
	leaveOut := setting("where", gpus.left.text+"!="+p.rows.Text(gpus.left.column))
	p.reject(fieldGPUs, "a job with no model needs a number of GPUs; fill it in, or leave such rows out with "+leaveOut)
}

// timeLimit returns the job's time limit. It returns 0 for words such as UNLIMITED, and for the -1 of some logs.
func (p *parser) timeLimit() float64 {
	if !p.has(fieldTimeLimit) {
		return 0
	}
	limit := p.sources[fieldTimeLimit].left
	if limit.isColumn() && !startsWithDigit(p.rows.Text(limit.column)) {
		return 0
	}
	return p.duration(fieldTimeLimit)
}
