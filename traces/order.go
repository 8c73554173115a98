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

// order sorts the records and gives each an id of its own. If the ids identify jobs,
// and are not mere names, it also leaves out the rows that repeat another.
func (t *Trace) order(idsIdentify bool) error {
	if len(t.Records) == 0 {
		return nil
	}
	sortRecords(t.Records)
	if idsIdentify {
		t.dropRepeats()
	}
	first := &t.Records[0]
	uses := make(map[string]int, len(t.Records))
	for i := range t.Records {
		r := &t.Records[i]
		if r.Submit-first.Submit > MaxSpan || r.Duration > MaxSpan {
			return t.fault(r, fmt.Errorf("it lasts, or comes after the job on line %d, more than 20 years, which is %w; "+
				"if the times are not in seconds, set %s", first.Line, fault.ErrLimit, setting("time-unit", "milliseconds")))
		}
		if r.ID == "" {
			r.ID = strconv.Itoa(i + 1)
		}
		// Schedulers rerun jobs under their old ids, and reuse ids.
		for id := r.ID; uses[r.ID] > 0; {
			uses[id]++
			r.ID = id + "#" + strconv.Itoa(uses[id])
		}
		uses[r.ID] = 1
	}
	return nil
}

// sortRecords sorts by submission, and then by id. Records are large, so it sorts
// their positions and then moves each record once.
func sortRecords(records []job.Record) {
	type entry struct {
		submit   float64
		position int
	}
	entries := make([]entry, len(records))
	for i := range records {
		entries[i] = entry{records[i].Submit, i}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.submit != b.submit {
			return cmp.Compare(a.submit, b.submit)
		}
		return compareSimultaneous(&records[a.position], &records[b.position])
	})
	for start := range entries { // Each pass moves the records of one cycle of the permutation.
		if entries[start].position == start {
			continue
		}
		displaced, i := records[start], start
		for entries[i].position != start {
			from := entries[i].position
			records[i] = records[from]
			entries[i].position = i
			i = from
		}
		records[i] = displaced
		entries[i].position = i
	}
}

// compareSimultaneous orders jobs that came at the same time. Shorter ids come first, which puts numbers in their order.
func compareSimultaneous(a, b *job.Record) int {
	if order := cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID)); order != 0 {
		return order
	}
	if a.ID != "" && a.Queued != b.Queued {
		return cmp.Compare(a.Queued, b.Queued)
	}
	return cmp.Compare(scrambled(a), scrambled(b))
}

// scrambled orders jobs that have no ids and came at the same time. The order must
// not depend on that of the rows, nor tell policies which job is shorter.
func scrambled(r *job.Record) uint64 {
	return seed.Mix(math.Float64bits(r.Duration), math.Float64bits(r.Work),
		uint64(r.Request.Workers), uint64(r.Request.PS), seed.Text(r.Model), seed.Text(r.User))
}

// dropRepeats keeps one row for each run of a job. Exports of adjacent periods share
// the jobs that span both, and the later export has the whole of such a job.
func (t *Trace) dropRepeats() {
	kept := t.Records[:1]
	for i := 1; i < len(t.Records); i++ {
		r, last := &t.Records[i], &kept[len(kept)-1]
		sameStart := r.ID != "" && r.ID == last.ID && r.Submit == last.Submit && r.Queued == last.Queued
		if !sameStart || !r.Logged && scrambled(r) != scrambled(last) {
			kept = append(kept, *r)
			continue
		}
		t.Skipped[Repeated]++
		if last.Unfinished && !r.Unfinished || last.Unfinished == r.Unfinished && r.Duration > last.Duration {
			*last = *r
		}
	}
	t.Records = kept
}
