package traces

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A parser turns the rows of a table into the records of a trace.
type parser struct {
	cellReader
	findings
	trace *Trace
	terms *job.TermSettings

	// records holds the jobs that have been parsed, and store holds their ids and names.
	records []job.Record
	store   textStore

	// resources is empty unless the GPUs come from Slurm's lists of resources.
	resources resourceColumns

	// These columns give no field, and may be absent. The GPUs are checked against the replicas.
	qualityOfService, replicas table.Column

	// If models is not nil, the name of a model counts only if it is in models.
	// The map isKnownModel holds the answer for each name that has been looked up.
	models       job.Catalog
	isKnownModel map[string]bool
}

// readRows reads all the rows of a table into a trace.
func (tr *traceReader) readRows(t *Trace, rows *table.Reader, format *formatSpec) error {
	t.Format = format.name
	p := &parser{
		cellReader:       cellReader{rows: rows, format: format, timeUnit: tr.TimeUnit},
		trace:            t,
		terms:            &tr.TermSettings,
		qualityOfService: rows.Header().Find("qos"),
	}
	if err := p.bindSources(tr.named, tr.KnownModels); err != nil {
		rows.Fail(err)
	}
	selection := tr.bindSelection(rows, &p.sources)
	t.Unused = rows.Unused()
	if err := p.parseRows(selection); err != nil {
		return err
	}

	p.extendRunningJobs()
	if err := p.checkConsistency(); err != nil {
		return err
	}
	p.addNotes()
	return t.order(p.idsIdentifyJobs())
}

// bindSources finds the source of each field, and marks the columns of the sources as in use.
func (p *parser) bindSources(named sourceTexts, knownModels job.Catalog) error {
	h := p.rows.Header()
	var err error
	p.sources, err = findSources(h, p.format, named)
	if err != nil {
		return fmt.Errorf("%w; the columns are %s", err, listColumns(h))
	}
	if p.format.slurm {
		p.bindSlurm(named)
	}
	if err := p.sources.checkComplete(h, p.format, named); err != nil {
		return err
	}

	// A start makes a wait needless, and a batch size means nothing without a model.
	if p.sources[fieldStart] != nil {
		p.sources[fieldWait] = nil
	}
	model := p.sources[fieldModel]
	if model == nil {
		p.sources[fieldBatch] = nil
	} else if !model.named && model.left.column == h.Find(modelLabelColumn) {
		p.models = knownModels
	}

	if err := p.useSources(); err != nil {
		return err
	}
	p.replicas = p.findReplicas()
	return nil
}

// useSources marks the columns of the sources as in use, and lists the sources in the trace.
func (p *parser) useSources() error {
	for f := range numFields {
		s := p.sources[f]
		if s == nil {
			continue
		}
		if f.kind() == kindText && s.operator != opNone {
			return fmt.Errorf("`column` %s: it is text, so give it one column", f.name())
		}
		p.useSource(f)
		p.trace.Sources = append(p.trace.Sources, f.name()+"="+s.String())
	}
	return nil
}

// idsIdentifyJobs reports whether the table has ids that are more than names, which several jobs may share.
func (p *parser) idsIdentifyJobs() bool {
	id := p.sources[fieldID]
	return id != nil && !strings.EqualFold(id.left.text, "name")
}

// checkConsistency returns the reason, if there is one, not to trust what has been read.
func (p *parser) checkConsistency() error {
	if len(p.trace.Records) > 0 && p.timeUnit == "" {
		if err := p.checkUnits(); err != nil {
			return p.trace.recordError(&p.trace.Records[0], err)
		}
	}
	if err := p.durationCheck.contradiction; err != nil {
		return err
	}
	return p.gpuCheck.check(p)
}

// addNotes tells the user of what is odd in the table, but can be read in only one way.
func (p *parser) addNotes() {
	t := p.trace
	slices.Sort(p.unknownModels)
	if unknown := slices.Compact(p.unknownModels); len(unknown) > 0 {
		t.notef("%d of the names in %s, such as %.60q, have no speeds, so their jobs' curves are assumed.",
			len(unknown), modelLabelColumn, unknown[0])
	}
	if p.format.slurm && len(t.Records) == 0 && t.Skipped[NoGPU] > 0 {
		t.notef("No job lists a GPU; %s. For whole nodes of N GPUs, export NNodes and set %s.",
			slurmGPUAdvice, columnSetting(fieldGPUs, "NNodes*N"))
	}
	if p.interactive > 0 {
		t.notef("%d jobs look like notebooks or shells, so they are pinned, and last as long on any GPUs. "+
			"To treat them as training jobs, set %s.", p.interactive, setting("interactive", job.OrdinaryInteractive))
	}
	p.durationCheck.addNotes(p)
	p.gpuCheck.addNotes(p)
}
