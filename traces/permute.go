package traces

import (
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
)

// Each position that is a multiple of anchorGap is an anchor.
const anchorGap = 1024

// permute moves the record at order[i] to i, for every i, without a second copy of the records. It overwrites order.
//
// The positions i, order[i], order[order[i]] and so on form a cycle, in which each record moves to the position
// before. The anchors cut the long cycles into paths that have no position in common, so threads can share the work.
func permute(records []job.Record, order []int32) {
	threads := parallel.Threads(0)
	anchors := (len(records) + anchorGap - 1) / anchorGap
	paths := make([][]int32, anchors)
	lasts := make([]job.Record, anchors)

	// All paths are listed before any record moves, since the records would push the order out of the cache.
	_ = parallel.For(threads, anchors, func(_, anchor int) error {
		path, next := appendPath(make([]int32, 0, anchorGap), order, int32(anchor*anchorGap))
		paths[anchor] = path
		lasts[anchor] = records[next]
		return nil
	})
	_ = parallel.For(threads, anchors, func(_, anchor int) error {
		shift(records, paths[anchor], lasts[anchor])
		return nil
	})
	for _, path := range paths {
		markInPlace(order, path)
	}

	// The cycles that remain have no anchor.
	var cycle []int32
	for i := range int32(len(order)) {
		if order[i] != i {
			cycle, _ = appendPath(cycle[:0], order, i)
			shift(records, cycle, records[i])
			markInPlace(order, cycle)
		}
	}
}

// appendPath appends the positions from start on, until the next position is an anchor or is start again.
func appendPath(path, order []int32, start int32) (positions []int32, next int32) {
	for i := start; ; i = next {
		path = append(path, i)
		next = order[i]
		if next == start || next%anchorGap == 0 {
			return path, next
		}
	}
}

// shift moves each record on a path to the position before, and puts another record at the last position.
func shift(records []job.Record, path []int32, last job.Record) {
	for i := 1; i < len(path); i++ {
		records[path[i-1]] = records[path[i]]
	}
	records[path[len(path)-1]] = last
}

// markInPlace notes in order that the records on a path need not move again.
func markInPlace(order, path []int32) {
	for _, i := range path {
		order[i] = i
	}
}
