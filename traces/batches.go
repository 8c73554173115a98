package traces

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// maxParsers limits the threads that parse one table. Only one thread at a time can split
// the text into rows, which is at least a quarter of the work.
const maxParsers = 4

// findings are what some rows show beyond their own records.
type findings struct {
	skipped map[SkipReason]int

	// These checks gather evidence of whether the columns mean what their names suggest.
	durationCheck durationCheck
	gpuCheck      gpuCheck

	// unknownModels lists names that are not those of known models. A name may be listed more than once.
	unknownModels []string

	// interactive counts the jobs that were pinned only because they look interactive.
	interactive int

	// logEnd is the latest time in the rows.
	logEnd float64

	// openRuns lists the runs that have no end.
	openRuns []openRun
}

// An openRun is a run of the record with the given index, which lasts from its start to the end of the log.
type openRun struct {
	record int
	start  float64
}

func newFindings() findings {
	return findings{skipped: map[SkipReason]int{}, logEnd: math.Inf(-1)}
}

// add takes in the findings of later rows, whose records follow the given number of records.
func (f *findings) add(later *findings, recordsBefore int) {
	addCounts(f.skipped, later.skipped)
	f.durationCheck.add(later.durationCheck)
	f.gpuCheck.add(later.gpuCheck)
	f.unknownModels = append(f.unknownModels, later.unknownModels...)
	f.interactive += later.interactive
	f.logEnd = max(f.logEnd, later.logEnd)
	for _, run := range later.openRuns {
		f.openRuns = append(f.openRuns, openRun{record: recordsBefore + run.record, start: run.start})
	}
}

func addCounts(sums, counts map[SkipReason]int) {
	for reason, count := range counts {
		sums[reason] += count
	}
}

// parseRows sets the trace's records and the parser's findings. Each thread
// has a copy of the parser, which parses one batch of rows at a time.
func (p *parser) parseRows(selection *rowSelection) error {
	batches := p.rows.Batches()
	threads := min(parallel.Threads(0), maxParsers)
	var list recordList
	all := newFindings()
	_ = parallel.For(threads, threads, func(_, _ int) error {
		b := p.newBatchParser(batches.NewBatch())
		for b.parseBatch(selection) {
			b.addTo(&list, &all)
		}
		return nil
	})
	p.findings = all
	p.trace.Records = list.records
	addCounts(p.trace.Skipped, p.skipped)
	return batches.Err()
}

// A batchParser is a parser whose records and findings are those of one batch of rows.
type batchParser struct {
	parser
	batch *table.Batch

	// selected holds the elasticity that the settings rigid and pinned give to each row of the batch.
	selected []job.Elasticity
}

func (p *parser) newBatchParser(batch *table.Batch) *batchParser {
	b := &batchParser{parser: *p, batch: batch}
	b.rows = &batch.Reader
	b.isKnownModel = map[string]bool{}
	b.resources.parsed = map[string]listedGPUs{}
	return b
}

// parseBatch parses the next batch of the rows that a selection admits. It returns false if no rows are left.
func (b *batchParser) parseBatch(selection *rowSelection) bool {
	b.selected = b.selected[:0]
	filled := b.batch.Fill(func() bool {
		elasticity, admitted := selection.selectRow()
		if admitted {
			b.selected = append(b.selected, elasticity)
		} else {
			b.trace.Skipped[NotSelected]++
		}
		return admitted
	})
	if !filled {
		return false
	}
	b.findings = newFindings()
	b.records = slices.Grow(b.records[:0], len(b.selected))
	for row := 0; b.batch.Next(); row++ {
		b.loadRow()
		if reason := b.parseRow(b.selected[row]); reason != notSkipped {
			b.skipped[reason]++
		}
	}
	return true
}

// addTo adds the batch's records and findings to those of the earlier batches.
func (b *batchParser) addTo(list *recordList, all *findings) {
	var part []job.Record
	stored := b.batch.InTurn(func() {
		all.add(&b.findings, len(list.records))
		part = list.reserve(len(b.records), b.batch.Progress)
	})
	if stored {
		list.fill(part, b.records)
	}
}
