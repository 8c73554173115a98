package traces

import (
	"sync"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A recordList gathers the records of a file in one slice. Parsers reserve their parts of the slice in turn, and
// fill them in parallel. That is worth while because the system maps each page of memory at the first write to
// the page, which in all takes as long as parsing the records.
type recordList struct {
	records []job.Record

	// filling counts the parts that have been reserved and are not yet filled.
	filling sync.WaitGroup
}

// reserve extends the list by n records, with which the given share of the file has been read.
// The caller must pass the result to fill.
func (l *recordList) reserve(n int, progress float64) []job.Record {
	start := len(l.records)
	if start+n > cap(l.records) {
		l.filling.Wait()
		l.records = append(make([]job.Record, 0, nextCapacity(start+n, progress)), l.records...)
	}
	l.filling.Add(1)
	l.records = l.records[:start+n]
	return l.records[start:]
}

// fill copies records to the part of the list that has been reserved for them.
func (l *recordList) fill(part, records []job.Record) {
	copy(part, records)
	l.filling.Done()
}

// nextCapacity returns the room to make for records, when the given share of a file has had so many.
// Records are large, so it pays to make room for the whole file at once. Spare room is never written to,
// and so takes no memory.
func nextCapacity(records int, progress float64) int {
	// An estimate for the whole file needs a sample of this many records, and allows this margin.
	const (
		sample = 16 << 10
		margin = 1.25
	)
	if records < sample || progress == 0 {
		return 2 * records
	}
	estimate := min(margin*float64(records)/progress, table.MaxRows)
	return max(2*records, int(estimate))
}
