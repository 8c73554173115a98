package traces

import (
	"sync"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

const (
	// recordsInBatch is the number of records for which a recordList prepares memory at a time.
	recordsInBatch = 2048

	// recordsInPage is at most the number of records that fit in a page of memory.
	recordsInPage = 16
)

// A recordList gathers the records of a file in one slice. The system maps each page of memory at the first
// write to the page, which in all takes nearly as long as parsing the records. So while the parser
// fills one batch of records, another goroutine writes to each page of the next batch.
type recordList struct {
	records   []job.Record
	preparing sync.WaitGroup
}

// add appends a record that comes from the current row of a table.
func (l *recordList) add(r *job.Record, rows *table.Reader) {
	if len(l.records)%recordsInBatch == 0 || len(l.records) == cap(l.records) {
		l.prepare(rows.Progress())
	}
	l.records = append(l.records, *r)
}

// prepare makes room for more records, when the given share of the file has been read.
func (l *recordList) prepare(progress float64) {
	l.preparing.Wait()
	n := len(l.records)
	if n == cap(l.records) {
		l.records = append(make([]job.Record, 0, nextCapacity(n+1, progress)), l.records...)
	}
	if n+2*recordsInBatch > cap(l.records) {
		return
	}
	nextBatch := l.records[n+recordsInBatch : n+2*recordsInBatch]
	l.preparing.Go(func() {
		for i := 0; i < len(nextBatch); i += recordsInPage {
			nextBatch[i].Line = 0
		}
	})
}

// finish returns all the records.
func (l *recordList) finish() []job.Record {
	l.preparing.Wait()
	return l.records
}

// nextCapacity returns the room to make for records, when the given share of a file has had so many.
// Records are large, so it pays to make room for the whole file at once. Spare room is never written to,
// and so takes no memory.
func nextCapacity(records int, progress float64) int {
	// An estimate for the whole file needs a sample of this many records, and allows this margin.
	const (
		sample = 8 * recordsInBatch
		margin = 1.25
	)
	if records < sample || progress == 0 {
		return 2 * records
	}
	estimate := min(margin*float64(records)/progress, table.MaxRows)
	return max(2*records, int(estimate))
}
