package traces

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// parseRow adds the job in the current row to the parser's records, which must have room for the job.
// If the row is not a job, parseRow returns the reason.
func (p *parser) parseRow(selected job.Elasticity) SkipReason {
	index := len(p.records)
	spare := p.records[index : index+1]
	clear(spare)
	r := &spare[0]
	r.ID = p.text(fieldID)
	r.Line = int32(p.rows.Line())
	if p.format.slurm && strings.Contains(r.ID, ".") {
		return JobStep
	}
	r.State = p.state()
	var times timeline
	p.parseTimeline(r, &times)
	if reason := p.parseLength(r, &times); reason != notSkipped {
		return reason
	}
	r.Model = p.model()
	if reason := p.parseSize(r); reason != notSkipped {
		return reason
	}
	r.ID = p.store.keep(r.ID)
	r.User = p.store.share(p.text(fieldUser))
	r.Account = p.store.share(p.text(fieldAccount))
	r.Partition = p.store.share(p.text(fieldPartition))
	r.Name = p.store.share(p.text(fieldName))
	if gpuType := p.text(fieldGPUType); gpuType != "" {
		r.GPUType = p.store.share(gpuType)
	}
	r.AllowedGPUTypes = p.store.share(p.text(fieldAllowedGPUTypes))
	r.TimeLimit = p.timeLimit()
	p.parseTerms(r, selected)

	if times.hasOpenRun {
		p.openRuns = append(p.openRuns, openRun{record: index, start: times.openRunStart})
	}
	p.records = p.records[:index+1]
	return notSkipped
}

// state returns the job's state, without the "by 1234" that Slurm adds to CANCELLED.
func (p *parser) state() string {
	if p.text(fieldState) == "" {
		return ""
	}
	state, _, _ := strings.Cut(p.text(fieldState), " by ")
	return p.store.share(cmp.Or(p.format.states[state], state))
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
	name = p.store.share(name)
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
		if !known {
			p.unknownModels = append(p.unknownModels, name)
		}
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
		r.GPUType = p.store.share(r.GPUType)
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
	if p.replicas != table.Absent {
		p.gpuCheck.observe(p, r.Request.Workers)
	}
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

// parseTerms reads the job's elasticity and weight. The rest of the record must have been read.
// The job is at least as strict as the elasticity that the settings have selected.
func (p *parser) parseTerms(r *job.Record, selected job.Elasticity) {
	if text := p.text(fieldElasticity); text != "" && r.Elasticity.UnmarshalText([]byte(text)) != nil {
		p.reject(fieldElasticity, "write elastic, rigid or pinned, or set "+columnSetting(fieldElasticity, noSource))
	}
	r.Elasticity = max(r.Elasticity, selected)
	if r.Elasticity != job.Pinned && p.terms.PinsAsInteractive(r, p.rows.Text(p.qualityOfService)) {
		r.Elasticity = job.Pinned
		p.interactive++
	}
	if !p.has(fieldWeight) {
		return
	}
	weight := p.number(fieldWeight)
	if weight < job.MinWeight || weight > job.MaxWeight {
		p.reject(fieldWeight, fmt.Sprintf("a weight must be from %g to %g", job.MinWeight, job.MaxWeight))
	}
	r.Weight = float32(weight)
}
