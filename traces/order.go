package traces

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// order sorts the records and gives each an id of its own. If the ids identify jobs, and are not
// mere names, order also leaves out each row that repeats another.
func (t *Trace) order(idsIdentifyJobs bool) error {
	if len(t.Records) == 0 {
		return nil
	}
	sortRecords(t.Records)
	if idsIdentifyJobs {
		t.dropRepeats()
	}

	first := &t.Records[0]
	ids := make(idCounter, len(t.Records))
	for i := range t.Records {
		r := &t.Records[i]
		if r.Submit-first.Submit > MaxSpan || r.Duration > MaxSpan {
			err := fmt.Errorf("it lasts, or comes after the job on line %d, more than 20 years, which is %w; "+
				"if the times are not in seconds, set %s",
				first.Line, fault.ErrLimit, setting("time-unit", Milliseconds))
			return t.recordError(r, err)
		}
		if r.ID == "" {
			r.ID = strconv.Itoa(i + 1)
		}
		r.ID = ids.unique(r.ID)
	}
	return nil
}

// An idCounter counts the uses of each id. Schedulers rerun jobs under their old ids, and also reuse ids.
type idCounter map[string]int

// unique returns an id that has not been used before. It returns 7 for the first use of 7, then 7#2, and so on.
func (uses idCounter) unique(id string) string {
	candidate := id
	for uses[candidate] > 0 {
		uses[id]++
		candidate = id + "#" + strconv.Itoa(uses[id])
	}
	uses[candidate] = 1
	return candidate
}

// A sortKey stands for a record during a sort.
type sortKey struct {
	submit float64
	index  int
}

// sortRecords sorts records by submission, and then by id. Records are large, so sortRecords sorts
// small keys, and then moves each record once.
func sortRecords(records []job.Record) {
	keys := make([]sortKey, len(records))
	for i := range records {
		keys[i] = sortKey{records[i].Submit, i}
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		if a.submit != b.submit {
			return cmp.Compare(a.submit, b.submit)
		}
		return compareSimultaneous(&records[a.index], &records[b.index])
	})
	permute(records, keys)
}

// permute moves the record at keys[i].index to i, for every i. It follows each cycle of the permutation
// in turn, and marks a position as done by setting keys[i].index to i.
func permute(records []job.Record, keys []sortKey) {
	for start := range keys {
		if keys[start].index == start {
			continue
		}
		displaced := records[start]
		i := start
		for keys[i].index != start {
			from := keys[i].index
			records[i] = records[from]
			keys[i].index = i
			i = from
		}
		records[i] = displaced
		keys[i].index = i
	}
}

// compareSimultaneous orders two jobs that were submitted at the same time. Shorter ids come first,
// which puts ids that are numbers in their numerical order.
func compareSimultaneous(a, b *job.Record) int {
	if len(a.ID) != len(b.ID) {
		return len(a.ID) - len(b.ID)
	}
	if order := strings.Compare(a.ID, b.ID); order != 0 {
		return order
	}
	if a.ID != "" && a.Queued != b.Queued {
		return cmp.Compare(a.Queued, b.Queued)
	}
	return cmp.Compare(contentHash(a), contentHash(b))
}

// contentHash returns a hash of what a job is. The hash orders jobs that have no ids and came at the same
// time, because their order must neither depend on the order of the rows nor tell policies which job is shorter.
func contentHash(r *job.Record) uint64 {
	return seed.Mix(math.Float64bits(r.Duration), math.Float64bits(r.Work),
		uint64(r.Request.Workers), uint64(r.Request.PS), seed.Text(r.Model), seed.Text(r.User))
}

// dropRepeats keeps one record for each run of a job. Exports of adjacent periods share the jobs that
// span both periods, and only the later export has the whole of such a job. The records must be sorted.
func (t *Trace) dropRepeats() {
	kept := t.Records[:1]
	for i := 1; i < len(t.Records); i++ {
		r := &t.Records[i]
		last := &kept[len(kept)-1]
		if !isSameRun(r, last) {
			kept = append(kept, *r)
			continue
		}
		t.Skipped[Repeated]++
		if isMoreComplete(r, last) {
			*last = *r
		}
	}
	t.Records = kept
}

// isSameRun reports whether two records describe one run of one job. They must have the same id, submission
// and wait. If the log gives no start for the first record, they must have the same content as well.
func isSameRun(a, b *job.Record) bool {
	if a.ID == "" || a.ID != b.ID || a.Submit != b.Submit || a.Queued != b.Queued {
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
