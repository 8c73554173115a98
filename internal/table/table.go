// Package table reads tables as people save them, and writes CSV that is safe
// to open in a spreadsheet.
//
// Cells are separated by commas, semicolons, tabs or bars. The header is the
// first row that has a [Layout]'s columns, so a title may stand above it. Column
// names match whatever their case, spaces and punctuation. Empty rows and
// repeats of the header are skipped. Quoting is that of RFC 4180, except between
// bars, where there is none. Text is UTF-8, Windows-1252, or UTF-16 with a byte-order mark.
//
// Like a bufio.Scanner, a [Reader] keeps its first error: read cells freely, and
// check [Reader.Err] after the last row.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
)

// A use says what a column is read as. Only the columns that are read as numbers
// or times have a say in the table's decimal mark and in its order of day and month.
type use uint8

const (
	unused use = iota
	asText
	asNumbers
)

// A Reader reads the rows of one table.
type Reader struct {
	Layout *Layout // This is the layout that matched.

	path   string
	closer io.Closer
	head   head
	uses   []use
	split  Rows
	cells  []string
	line   int
	err    error

	locale     Locale
	marks      markEvidence
	timeLayout string // This is the spelling of dates that last worked.
}

// Rows returns the cells of a table's next row and the line on which it starts, or [io.EOF].
type Rows func() (cells []string, line int, err error)

// FromRows returns a reader of a table that a program makes out of some other kind
// of file. Its numbers have decimal points.
func FromRows(path string, header []string, rows Rows) *Reader {
	return &Reader{
		path: path, closer: io.NopCloser(nil), head: head{Header: NewHeader(header)}, uses: make([]use, len(header)),
		split: rows, line: 1, locale: Locale{Decimal: "point"},
	}
}

// Open opens a table that has one of the layouts; earlier ones are preferred.
func Open(path string, locale Locale, layouts ...*Layout) (*Reader, error) {
	text, err := OpenText(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(path, text, locale, layouts...)
	if err != nil {
		return nil, errors.Join(err, text.Close())
	}
	return r, nil
}

// NewReader is like [Open] for a file that is already open.
func NewReader(path string, text Text, locale Locale, layouts ...*Layout) (*Reader, error) {
	start, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	h, err := findHead(path, string(start), layouts)
	if err != nil {
		return nil, err
	}
	if _, err := text.Discard(h.bytes); err != nil {
		return nil, err
	}
	r := &Reader{
		Layout: h.layout, path: path, closer: text, head: h, uses: make([]use, len(h.Names)), locale: locale, line: h.lines,
	}
	if quoted(h.separator) {
		r.split = r.splitQuoted(&lineGuard{r: text})
	} else {
		r.split = newUnquotedSplitter(r, &lineGuard{r: text}).next
	}
	return r, nil
}

func (r *Reader) splitQuoted(text io.Reader) Rows {
	rows := newCSV(text, r.head.separator)
	return func() ([]string, int, error) {
		cells, err := rows.Read()
		if err == nil {
			line, _ := rows.FieldPos(0)
			return cells, r.head.lines + line, nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, r.head.lines + bad.StartLine, fmt.Errorf("%w; close the quote, or double it inside a quoted cell", bad.Err)
		}
		return nil, r.line + 1, err
	}
}

func newCSV(text io.Reader, separator string) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma = rune(separator[0])
	rows.FieldsPerRecord = -1
	rows.ReuseRecord = true
	rows.TrimLeadingSpace = separator != "\t"
	return rows
}

// Close closes the file.
func (r *Reader) Close() error { return r.closer.Close() }

// Header returns the names of the columns.
func (r *Reader) Header() Header { return r.head.Header }

// Column returns a column of text, as [Header.Find] does, and marks it as in use.
func (r *Reader) Column(names string) Column { return r.Use(r.head.Find(names), false) }

// NumberColumn is like [Reader.Column] for a column of numbers or times.
func (r *Reader) NumberColumn(names string) Column { return r.Use(r.head.Find(names), true) }

// Use marks a column as one that will be read, as text or else as numbers or times, and returns it.
func (r *Reader) Use(c Column, numeric bool) Column {
	if c == Absent {
		return c
	}
	r.uses[c] = max(r.uses[c], asText)
	if numeric {
		r.uses[c] = asNumbers
	}
	if slices.Contains(r.head.keys[c+1:], r.head.keys[c]) {
		r.Failf("there are two columns named %q; remove or rename one", r.head.Names[c])
	}
	return c
}

// Unused returns the names of the columns that are not in use.
func (r *Reader) Unused() (names []string) {
	for c, name := range r.head.Names {
		if r.uses[c] == unused && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Next moves to the next row. It returns false at the end, or after an error.
func (r *Reader) Next() bool {
	for r.err == nil {
		cells, line, err := r.split()
		r.line = line
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.Fail(err)
			}
			return false
		}
		r.cells = cells
		used := len(cells)
		for used > 0 && strings.TrimSpace(cells[used-1]) == "" {
			used--
		}
		switch first := r.Text(0); {
		case used > len(r.head.Names):
			r.Failf("%d cells under a header of %d; quote any cell that holds a %q", used, len(r.head.Names), r.head.separator)
		case strings.EqualFold(first, "total"), strings.EqualFold(first, "totals"), strings.EqualFold(first, "grand total"):
			r.Reject(0, "this looks like a row of totals; remove it, or give it another name")
		case used > 0 && !r.repeatsHeader(used):
			return true
		}
	}
	return false
}

func (r *Reader) repeatsHeader(cells int) bool {
	for c := range cells {
		if strings.TrimSpace(r.cells[c]) != r.head.Names[c] {
			return false
		}
	}
	return true
}

// Text returns a cell without the spaces around it. It shares memory with the
// whole row, so clone it to keep it.
func (r *Reader) Text(c Column) string {
	if c == Absent || int(c) >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[c])
}

// Line returns the number of the line on which the row starts.
func (r *Reader) Line() int { return r.line }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail records an error at the present row.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = &fault.LineError{Path: r.path, Line: r.line, Err: err}
	}
}

// Failf is like [Reader.Fail] with a format.
func (r *Reader) Failf(format string, args ...any) { r.Fail(fmt.Errorf(format, args...)) }

// Reject records that a cell is wrong, and how to put it right.
func (r *Reader) Reject(c Column, advice string) {
	if c == Absent {
		r.Failf("a value is missing: %s", advice)
		return
	}
	r.Failf("%s is %.60q: %s", r.head.Names[c], r.Text(c), advice)
}
