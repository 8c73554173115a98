package table

import (
	"sync"

	"golang.org/x/sys/cpu"
)

// batchCells is about the number of cells in a batch. A batch is large enough to be worth handing to
// another core, and small enough to stay in the processor's cache.
const batchCells = 16 << 10

// A batch holds consecutive rows of a table, whose cells have been trimmed.
type batch struct {
	cells []string
	rows  []batchRow

	// progress is the share of the file that had been read before these rows.
	progress float64

	// err, if it is not nil, is the error or the [io.EOF] that follows the rows, on the line errLine.
	err     error
	errLine int
}

// A batchRow is a row that starts on a line, and whose cells are those of its batch from start to end.
type batchRow struct {
	line       int32
	start, end int32
}

// readBatch returns the next rows, in the memory of a batch that is no longer needed. It fills a local
// variable, because the fields of a lookahead share lines of the cache with those that the parser uses.
func readBatch(nextRow RowFunc, progress float64, old batch) batch {
	b := batch{cells: old.cells[:0], rows: old.rows[:0], progress: progress}
	for len(b.cells)+len(b.rows) < batchCells {
		cells, line, err := nextRow()
		if err != nil {
			b.err = err
			b.errLine = line
			break
		}
		start := len(b.cells)
		b.cells = append(b.cells, cells...)
		b.rows = append(b.rows, batchRow{line: int32(line), start: int32(start), end: int32(len(b.cells))})
	}
	return b
}

// padding stands at both ends of each struct that the other goroutine of a lookahead changes for every row.
// Without it, such a struct may share a line of the cache with one that the parser reads, which slows both cores.
type padding = cpu.CacheLinePad

// A lookahead splits the next batch of rows on another goroutine, while its caller parses the current batch.
type lookahead struct {
	nextRow  RowFunc
	progress func() float64

	// current belongs to the caller, who has taken some of its rows.
	current batch
	taken   int

	// coming, nextRow and progress belong to the other goroutine until filling is done.
	coming  batch
	filling sync.WaitGroup
}

// ReadAhead makes the reader unpack and split the rows to come on another core, while the caller parses the
// current row. The caller must have found all of its columns, and must either go on until [Reader.Next] returns
// false or close the reader. ReadAhead does nothing to a table made by [FromRows].
func (r *Reader) ReadAhead() {
	if r.progress == nil || r.err != nil {
		return
	}
	r.ahead = &lookahead{nextRow: r.nextRow, progress: r.progress}
	r.ahead.startFilling()
	r.nextRow = r.ahead.next
}

// Progress estimates the share of the file that comes before the current row, for a reader that reads ahead.
// It returns 0 if that is not known, as for a pipe.
func (r *Reader) Progress() float64 {
	if r.ahead == nil {
		return 0
	}
	return r.ahead.current.progress
}

// waitForLookahead returns once no other goroutine is reading the table's text.
func (r *Reader) waitForLookahead() {
	if r.ahead != nil {
		r.ahead.filling.Wait()
	}
}

func (a *lookahead) startFilling() {
	a.filling.Go(func() { a.coming = readBatch(a.nextRow, a.progress(), a.coming) })
}

// next is a [RowFunc].
func (a *lookahead) next() (cells []string, line int, err error) {
	for a.taken == len(a.current.rows) {
		if a.current.err != nil {
			return nil, a.current.errLine, a.current.err
		}
		a.filling.Wait()
		a.current, a.coming = a.coming, a.current
		a.taken = 0
		if a.current.err == nil {
			a.startFilling()
		}
	}
	row := a.current.rows[a.taken]
	a.taken++
	return a.current.cells[row.start:row.end], int(row.line), nil
}
