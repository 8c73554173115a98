package traces

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
)

// order sorts the records and gives each an id of its own. If the ids identify jobs, and are not
// mere names, order also leaves out each row that repeats another.
func (t *Trace) order(idsIdentifyJobs bool) error {
	if len(t.Records) == 0 || t.isInOrder() {
		return nil
	}
	sortRecords(t.Records)
	if idsIdentifyJobs {
		t.dropRepeats()
	}
	return t.assignIDs()
}

// forChunks calls do in parallel for the chunks of some records. It returns the error of the first chunk that has one.
func forChunks(records []job.Record, do func(start, end int) error) error {
	return parallel.Chunks(parallel.Threads(0), len(records), recordsInChunk, func(_ int, c parallel.Chunk) error {
		return do(c.Start, c.End)
	})
}

// assignIDs checks the span of the sorted records, numbers those that have no id, and makes the ids unique.
func (t *Trace) assignIDs() error {
	records := t.Records
	var idsFall atomic.Bool
	err := forChunks(records, func(start, end int) error {
		chunk := records[start:end]
		if err := t.checkSpan(chunk); err != nil {
			return err
		}
		storeIDs(chunk, start+1)
		if !idsRise(chunk) {
			idsFall.Store(true)
		}
		return nil
	})
	for start := recordsInChunk; start < len(records); start += recordsInChunk {
		if !idsRise(records[start-1 : start+1]) {
			idsFall.Store(true)
		}
	}
	if err == nil && idsFall.Load() {
		renameReruns(records)
	}
	return err
}

// checkSpan reports the first of some records that lasts too long, or comes too long after the trace's first.
func (t *Trace) checkSpan(records []job.Record) error {
	first := &t.Records[0]
	for i := range records {
		if r := &records[i]; r.Submit-first.Submit > MaxSpan || r.Duration > MaxSpan {
			err := fmt.Errorf("it lasts, or comes after the job on line %d, more than 20 years, which is %w; "+
				"if the times are not in seconds, set %s",
				first.Line, fault.ErrLimit, setting("time-unit", Milliseconds))
			return t.recordError(r, err)
		}
	}
	return nil
}

var errOutOfOrder = errors.New("the records are out of order")

// isInOrder reports whether the records need nothing done to them, as is usual for a scheduler's own log:
// their ids rise, their submissions never fall, and all are within the limit on time.
func (t *Trace) isInOrder() bool {
	err := forChunks(t.Records, func(start, end int) error {
		chunk := t.Records[max(start-1, 0):end]
		if chunk[0].ID == "" || !idsRise(chunk) || !submissionsNeverFall(chunk) {
			return errOutOfOrder
		}
		return t.checkSpan(chunk)
	})
	return err == nil
}

func submissionsNeverFall(records []job.Record) bool {
	for i := 1; i < len(records); i++ {
		if records[i].Submit < records[i-1].Submit {
			return false
		}
	}
	return true
}

// dropRepeats keeps one record for each run of a job. Exports of adjacent periods share the jobs that
// span both periods, and only the later export has the whole of such a job. The records must be sorted.
func (t *Trace) dropRepeats() {
	kept := 1
	for i := 1; i < len(t.Records); i++ {
		r := &t.Records[i]
		last := &t.Records[kept-1]
		if !isSameRun(r, last) {
			if kept < i {
				t.Records[kept] = *r
			}
			kept++
			continue
		}
		t.Skipped[Repeated]++
		if isMoreComplete(r, last) {
			*last = *r
		}
	}
	t.Records = t.Records[:kept]
}

// isSameRun reports whether two records describe one run of one job. They must have the same id, submission
// and wait. If the log gives no start for the first record, they must have the same content as well.
func isSameRun(a, b *job.Record) bool {
	if a.Submit != b.Submit || a.ID == "" || a.ID != b.ID || a.Queued != b.Queued {
		return false
	}
	return a.Logged || contentHash(a) == contentHash(b)
}

// isMoreComplete reports whether a holds more of a run than b does.
func isMoreComplete(a, b *job.Record) bool {
	if a.Unfinished != b.Unfinished {
		return b.Unfinished
	}
	return a.Duration > b.Duration
}
