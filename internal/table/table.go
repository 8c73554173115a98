// Package table reads tables as people save them, and writes CSV that is safe to open in a spreadsheet.
//
// Cells are separated by commas, semicolons, tabs or bars. The header is the first row that has the columns
// of a [Layout], so a title may stand above the header. Column names match whatever their case, spaces and
// punctuation. Empty rows and repeats of the header are skipped. Cells are quoted as in RFC 4180, except
// between bars under an unquoted header. Text is UTF-8, Windows-1252, or UTF-16 with a byte-order mark.
//
// Like a [bufio.Scanner], a [Reader] keeps its first error. A caller reads cells without checking each one,
// and calls [Reader.Err] after the last row.
package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
)

// A columnUse says how a column is read. Only the columns that are read as numbers or times are
// evidence of the table's decimal mark and of its order of day and month.
type columnUse uint8

const (
	unused columnUse = iota
	usedAsText
	usedAsNumbers
)

// A Reader reads the rows of one table.
type Reader struct {
	// Layout is the layout that the table matched. It is nil for a table made by [FromRows].
	Layout *Layout

	name    string
	closer  io.Closer
	head    head
	uses    []columnUse
	nextRow RowFunc
	err     *fault.LineError

	// reread returns the table's text again from its start. It is nil for a table made by [FromRows].
	reread func() (*bufio.Reader, error)

	// progress returns the share of the file that has been read, or 0 if that is not known.
	progress func() float64

	shared *sharedText

	// cells is the current row, which has been [trimmed] and which starts on the given line.
	cells []string
	line  int

	locale Locale
	marks  markEvidence

	// lastLayouts holds, for each column, the layout that was last found for one of its dates.
	lastLayouts []string
}

// Close closes the file.
func (r *Reader) Close() error { return r.closer.Close() }

// Header returns the names of the columns.
func (r *Reader) Header() Header { return r.head.Header }

// Column finds a column of text, as [Header.Find] does, and marks the column as in use.
func (r *Reader) Column(names string) Column {
	return r.Use(r.head.Find(names), false)
}

// NumberColumn is like [Reader.Column] for a column of numbers or times.
func (r *Reader) NumberColumn(names string) Column {
	return r.Use(r.head.Find(names), true)
}

// Use marks a column as one that will be read, and returns the column. If numeric is set, the column
// will be read as numbers or times. It is an error for a column in use to share its name with a later one.
func (r *Reader) Use(c Column, numeric bool) Column {
	if c == Absent {
		return c
	}
	if numeric {
		r.uses[c] = usedAsNumbers
	} else if r.uses[c] == unused {
		r.uses[c] = usedAsText
	}
	if slices.Contains(r.head.keys[c+1:], r.head.keys[c]) {
		r.Failf("there are two columns named %q; remove or rename one", r.head.Names[c])
	}
	return c
}

// Unused returns the names of the columns that are not in use.
func (r *Reader) Unused() []string {
	var names []string
	for c, name := range r.head.Names {
		if r.uses[c] == unused && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Next moves to the next row. It returns false at the end of the table, or after an error.
func (r *Reader) Next() bool {
	for r.err == nil {
		cells, line, err := r.nextRow()
		r.line = line
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.Fail(err)
			}
			return false
		}
		r.cells = cells

		width := len(cells)
		switch {
		case width > len(r.head.Names):
			r.Failf("%d cells under a header of %d; quote any cell that holds a %q",
				width, len(r.head.Names), r.head.separator)
		case isTotalsLabel(r.Text(0)):
			r.Reject(0, "this looks like a row of totals; remove it, or give it another name")
		case width > 0 && !slices.Equal(cells, r.head.Names[:width]):
			return true
		}
	}
	return false
}

// isTotalsLabel reports whether a cell is the label that a spreadsheet gives to a row of totals.
func isTotalsLabel(cell string) bool {
	if cell == "" || isDigit(cell[0]) {
		return false
	}
	return strings.EqualFold(cell, "total") ||
		strings.EqualFold(cell, "totals") ||
		strings.EqualFold(cell, "grand total")
}

// Text returns a cell without the spaces around it. The result shares memory with many rows,
// so a caller that keeps the result should clone it.
func (r *Reader) Text(c Column) string {
	if c == Absent || int(c) >= len(r.cells) {
		return ""
	}
	return r.cells[c]
}

// Width returns the number of cells in the current row, up to the last that is not empty.
func (r *Reader) Width() int { return len(r.cells) }

// Name is like [Reader.Text] for a cell that names something. It removes the apostrophe that a [Writer]
// puts before a name that looks like a formula.
func (r *Reader) Name(c Column) string {
	s := r.Text(c)
	if unescaped, ok := strings.CutPrefix(s, formulaEscape); ok && startsLikeFormula(unescaped) {
		return unescaped
	}
	return s
}

// Line returns the number of the line on which the current row starts.
func (r *Reader) Line() int { return r.line }

// Err returns the first error.
func (r *Reader) Err() error {
	if r.err == nil {
		return nil
	}
	return r.err
}

// Fail records an error at the current row, unless there has been an error already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = r.lineError(err)
	}
}

func (r *Reader) lineError(err error) *fault.LineError {
	return &fault.LineError{Path: r.name, Line: r.line, Err: err}
}

// Failf is like [Reader.Fail] for an error that is formatted as by [fmt.Errorf].
func (r *Reader) Failf(format string, args ...any) {
	r.Fail(fmt.Errorf(format, args...))
}

// Reject records that a cell is wrong, with advice on how to correct the cell.
func (r *Reader) Reject(c Column, advice string) {
	r.Fail(r.cellError(c, advice))
}

func (r *Reader) cellError(c Column, advice string) error {
	if c == Absent {
		return fmt.Errorf("a value is missing: %s", advice)
	}
	return fmt.Errorf("%s is %.60q: %s", r.head.Names[c], r.Text(c), advice)
}
