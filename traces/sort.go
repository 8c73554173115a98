package traces

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/radix"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// sortRecords sorts records by submission, and then as compareSimultaneous does. Records are large,
// so sortRecords sorts their indices, first roughly and then exactly, and moves each record once.
func sortRecords(records []job.Record) {
	keys := tickKeys(records)
	if !slices.IsSorted(keys) {
		keys = radix.Sort(keys, indexBits)
	}

	// Each group holds the part of the order in which several records have the same tick.
	var groups [][]int32
	order := make([]int32, len(keys))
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
	sortGroups(records, groups)
	permute(records, order)
}

// indexBits is the number of low bits in which a key holds the index of its record.
const indexBits = 32

// tickKeys returns a key for each record. Above the index, a key has the
// time since the earliest submission, in ticks that are about as short as the key has room for.
func tickKeys(records []job.Record) []uint64 {
	keys := make([]uint64, len(records))
	submits := scratch.View[float64](keys)
	_ = forChunks(records, func(start, end int) error {
		for i := start; i < end; i++ {
			submits[i] = records[i].Submit / 2 // The difference of two halves cannot overflow.
		}
		return nil
	})
	earliest, latest := slices.Min(submits), slices.Max(submits)
	scale := math.MaxInt32 / (latest - earliest + 1)
	for i, submit := range submits {
		tick := uint64((submit - earliest) * scale)
		keys[i] = tick<<indexBits | uint64(i)
	}
	return keys
}

// sortGroups sorts the indices in each group by their records.
func sortGroups(records []job.Record, groups [][]int32) {
	const groupsInTask = 1024
	compare := func(i, k int32) int {
		a, b := &records[i], &records[k]
		if a.Submit != b.Submit {
			return cmp.Compare(a.Submit, b.Submit)
		}
		return compareSimultaneous(a, b)
	}
	_ = parallel.Chunks(parallel.Threads(0), len(groups), groupsInTask, func(_ int, c parallel.Chunk) error {
		for _, group := range groups[c.Start:c.End] {
			slices.SortFunc(group, compare)
		}
		return nil
	})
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
	if order := cmp.Compare(contentHash(a), contentHash(b)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(detailHash(a), detailHash(b)), cmp.Compare(a.Line, b.Line))
}

// contentHash returns a hash of what a job is. The hash orders jobs that have no ids and came at the same
// time, because their order must neither depend on the order of the rows nor tell policies which job is shorter.
func contentHash(r *job.Record) uint64 {
	return seed.Mix(math.Float64bits(r.Duration), math.Float64bits(r.Work),
		uint64(r.Request.Workers), uint64(r.Request.PS), seed.Text(r.Model), seed.Text(r.User))
}

// detailHash returns a hash of everything else that a row says of a job.
func detailHash(r *job.Record) uint64 {
	flags := uint64(0)
	for i, flag := range [...]bool{r.Logged, r.Unfinished} {
		if flag {
			flags |= 1 << i
		}
	}
	return seed.Mix(flags, uint64(r.MinGPUs), uint64(r.MaxGPUs), uint64(r.PodSize), uint64(r.FewestWorkers),
		math.Float64bits(r.Queued), math.Float64bits(r.TimeLimit), uint64(math.Float32bits(r.Weight)),
		uint64(r.Elasticity), seed.Text(r.GPUType), seed.Text(r.AllowedGPUTypes),
		seed.Text(r.Name), seed.Text(r.Account), seed.Text(r.Partition), seed.Text(r.State))
}
