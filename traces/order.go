package traces

import (
	"fmt"
	"strconv"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
)

// order sorts the records and gives each an id of its own. If the ids identify jobs, and are not
// mere names, order also leaves out each row that repeats another.
func (t *Trace) order(idsIdentifyJobs bool) error {
	if len(t.Records) == 0 {
		return nil
	}
	if isInOrder(t.Records) {
		return nil
	}
	sortRecords(t.Records)
	if idsIdentifyJobs {
		t.dropRepeats()
	}
	return t.assignIDs()
}

// assignIDs checks the span of the sorted records, numbers those that have no id, and makes the ids unique.
// It stores the ids in their new order, in which later passes over the records read them much faster.
func (t *Trace) assignIDs() error {
	var ids idStore
	var number []byte
	first := &t.Records[0]
	idsRise := true
	for i := range t.Records {
		r := &t.Records[i]
		if exceedsSpan(r, first) {
			err := fmt.Errorf("it lasts, or comes after the job on line %d, more than 20 years, which is %w; "+
				"if the times are not in seconds, set %s",
				first.Line, fault.ErrLimit, setting("time-unit", Milliseconds))
			return t.recordError(r, err)
		}
		if r.ID == "" {
			number = strconv.AppendInt(number[:0], int64(i+1), 10)
			r.ID = ids.keep(string(number))
		} else {
			r.ID = ids.keep(r.ID)
		}
		idsRise = idsRise && (i == 0 || compareIDs(t.Records[i-1].ID, r.ID) < 0)
	}
	if !idsRise {
		renameReruns(t.Records)
	}
	return nil
}

// isInOrder reports whether records need nothing done to them, as is usual for a scheduler's own log:
// their ids rise, their submissions never fall, and all are within the limit on time.
func isInOrder(records []job.Record) bool {
	first := &records[0]
	previous := &job.Record{Submit: first.Submit}
	for i := range records {
		r := &records[i]
		if r.Submit < previous.Submit || compareIDs(previous.ID, r.ID) >= 0 || exceedsSpan(r, first) {
			return false
		}
		previous = r
	}
	return true
}

// exceedsSpan reports whether a job lasts too long, or comes too long after the first.
func exceedsSpan(r, first *job.Record) bool {
	return r.Submit-first.Submit > MaxSpan || r.Duration > MaxSpan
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
