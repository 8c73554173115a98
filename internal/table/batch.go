package table

import (
	"slices"
	"sync/atomic"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/parallel"
)

// batchCells is about the number of cells in a batch. A batch is large enough that goroutines
// seldom wait for each other, and small enough to stay in the processor's cache.
const batchCells = 8 << 10

// Batches share out the rows of a table among goroutines, each of which has a [Batch] and repeats three steps:
//
//	for batch.Fill(keep) {
//		for batch.Next() {
//			// Parse the row.
//		}
//		batch.InTurn(addResults)
//	}
//
// Only the second step runs on several goroutines at once. The other two go through the table in order,
// so neither the results nor the error depend on the number of goroutines.
type Batches struct {
	table *Reader

	// initial is a copy of the table's reader before the first batch, with which each batch starts.
	initial Reader

	// filled counts the batches that have been filled, and ended tells that there will be no more.
	filled int
	ended  atomic.Bool

	// The other fields cover the batches that have had their turns.
	turns *parallel.Turns
	marks markEvidence
	err   *fault.LineError
}

// Batches returns the means to read the remaining rows in parallel. All columns must have been found.
func (r *Reader) Batches() *Batches {
	return &Batches{table: r, initial: *r, turns: parallel.NewTurns()}
}

// Err returns the error in the earliest row that has one. No batch may be in use.
func (s *Batches) Err() error {
	if s.err != nil {
		return s.err
	}
	return s.table.Err()
}

// A Batch holds consecutive rows of a table. Its reader gives the cells of the current row.
type Batch struct {
	Reader

	// Progress is about the share of the file that ends with this batch. It is 0 if that is not known, as for a pipe.
	Progress float64

	source *Batches
	number int

	allCells []string
	rows     []batchRow
	taken    int
}

// A batchRow is a row that starts on a line, and whose cells are those of its batch from start to end.
type batchRow struct {
	line       int32
	start, end int32
}

// NewBatch returns an empty batch.
func (s *Batches) NewBatch() *Batch {
	b := &Batch{Reader: s.initial, source: s}
	b.lastLayouts = slices.Clone(b.lastLayouts)
	return b
}

// Fill replaces the batch's rows with the next rows of the table. It returns false if the table has ended or failed.
// Fill calls keep with the table's own reader at each row, and leaves the row out unless keep returns true.
func (b *Batch) Fill(keep func() bool) bool {
	table := b.source.table
	table.shared.reading.Lock()
	defer table.shared.reading.Unlock()
	if b.source.ended.Load() {
		return false
	}
	b.number = b.source.filled
	b.source.filled++

	b.allCells = b.allCells[:0]
	b.rows = b.rows[:0]
	b.taken = 0
	for read := 0; read < batchCells; read += len(table.cells) {
		if !table.Next() {
			b.source.ended.Store(true)
			break
		}
		if keep() {
			start := len(b.allCells)
			b.allCells = append(b.allCells, table.cells...)
			b.rows = append(b.rows, batchRow{line: int32(table.line), start: int32(start), end: int32(len(b.allCells))})
		}
	}
	b.Progress = table.progress()
	return true
}

// Next moves to the next row of the batch. It returns false after the last row, or after an error.
func (b *Batch) Next() bool {
	if b.taken == len(b.rows) || b.err != nil {
		return false
	}
	row := b.rows[b.taken]
	b.taken++
	b.cells = b.allCells[row.start:row.end]
	b.line = int(row.line)
	return true
}

// InTurn waits until every earlier batch has had its turn, and then calls do. If this batch
// or an earlier one has an error, InTurn does not call do, and returns false.
func (b *Batch) InTurn(do func()) (called bool) {
	s := b.source
	s.turns.Take(b.number, func() {
		if s.err == nil {
			s.marks.add(&b.marks)
			s.err = earlier(s.marks.conflict(), b.err)
		}
		if s.err != nil {
			s.ended.Store(true)
			return
		}
		do()
		called = true
	})
	return called
}

// earlier returns the error on the earlier line, or a if they share a line. Either error may be nil.
func earlier(a, b *fault.LineError) *fault.LineError {
	if a == nil || (b != nil && b.Line < a.Line) {
		return b
	}
	return a
}
