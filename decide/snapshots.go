package decide

import (
	"cmp"
	"errors"
	"io"
	"iter"

	"github.com/allot-sched/allot/cluster"
)

// Snapshots yields each snapshot of a stream. If a snapshot cannot be read, it yields the error and ends.
func Snapshots(r io.Reader) iter.Seq2[*cluster.Snapshot, error] {
	return func(yield func(*cluster.Snapshot, error) bool) {
		reader := newSnapshotReader(r)
		for {
			snapshot, problem, err := reader.next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err := cmp.Or(err, problem); !yield(snapshot, err) || err != nil {
				return
			}
		}
	}
}
