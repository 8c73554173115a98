package traces

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/radix"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// sortRecords sorts records by submission, and then as compareSimultaneous does. Records are large,
// so sortRecords sorts their indices, and then moves each record once.
func sortRecords(records []job.Record) {
	order, ok := radixOrder(records)
	if !ok {
		order = comparisonOrder(records)
	}
	permute(records, order)
}

// comparisonOrder returns the indices of the records in sorted order. Records that tie come in
// the order in which [slices.SortFunc] leaves them, on which the fingerprints of stored runs depend.
func comparisonOrder(records []job.Record) []int32 {
	type sortKey struct {
		submit float64
		index  int32
	}
	keys := make([]sortKey, len(records))
	for i := range records {
		keys[i] = sortKey{records[i].Submit, int32(i)}
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		switch {
		case a.submit < b.submit:
			return -1
		case a.submit > b.submit:
			return 1
		}
		return compareSimultaneous(&records[a.index], &records[b.index])
	})
	order := make([]int32, len(keys))
	for i, key := range keys {
		order[i] = key.index
	}
	return order
}

// radixOrder is a faster comparisonOrder, which gives up if two records tie or the span is too long. It does not
// try for records without ids, since a large log nearly always has two jobs that only an id could tell apart.
func radixOrder(records []job.Record) (order []int32, ok bool) {
	if records[0].ID == "" {
		return nil, false
	}
	keys, ok := tickKeys(records)
	if !ok {
		return nil, false
	}
	keys = radix.Sort(keys, indexBits)

	// Each group holds the part of the order in which several records have the same tick.
	var groups [][]int32
	order = make([]int32, len(keys))
	start := 0
	for i, key := range keys {
		order[i] = int32(key)
		if end := i + 1; end == len(keys) || keys[end]>>indexBits != key>>indexBits {
			if end-start > 1 {
				groups = append(groups, order[start:end])
			}
			start = end
		}
	}
	return order, sortGroups(records, groups)
}

// indexBits is the number of low bits in which a key holds the index of its record.
const indexBits = 32

// tickKeys returns a key for each record, unless the span is too long. Above the index, a key has the
// time since the earliest submission, in ticks that are about as short as the key has room for.
func tickKeys(records []job.Record) (keys []uint64, ok bool) {
	keys = make([]uint64, len(records))
	earliest, latest := math.Inf(1), math.Inf(-1)
	for i := range records {
		submit := records[i].Submit
		earliest = min(earliest, submit)
		latest = max(latest, submit)
		keys[i] = math.Float64bits(submit) // The next loop need then not read the large records again.
	}
	ticksInSecond := math.MaxInt32 / (latest - earliest + 1)
	for i, key := range keys {
		tick := uint64((math.Float64frombits(key) - earliest) * ticksInSecond)
		keys[i] = tick<<indexBits | uint64(i)
	}
	return keys, latest-earliest <= MaxSpan
}

// sortGroups sorts the indices in each group by their records, and reports whether it met no tie.
// A sort must compare each two records that it leaves side by side, so it cannot miss a tie.
func sortGroups(records []job.Record, groups [][]int32) bool {
	const groupsInTask = 1024
	var tied atomic.Bool
	compare := func(i, k int32) int {
		a, b := &records[i], &records[k]
		if a.Submit != b.Submit {
			return cmp.Compare(a.Submit, b.Submit)
		}
		order := compareSimultaneous(a, b)
		if order == 0 {
			tied.Store(true)
		}
		return order
	}
	tasks := slices.Collect(slices.Chunk(groups, groupsInTask))
	_ = parallel.For(parallel.Threads(0), len(tasks), func(_, task int) error {
		for _, group := range tasks[task] {
			if !tied.Load() {
				slices.SortFunc(group, compare)
			}
		}
		return nil
	})
	return !tied.Load()
}

// compareIDs puts shorter ids first, so that ids that are numbers come in their numerical order.
func compareIDs(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// compareSimultaneous orders two jobs that were submitted at the same time.
func compareSimultaneous(a, b *job.Record) int {
	if order := compareIDs(a.ID, b.ID); order != 0 {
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
