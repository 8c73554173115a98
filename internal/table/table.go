// Package table reads tables as people save them, and writes CSV that is safe
// to open in a spreadsheet.
//
// Cells are separated by commas, semicolons, tabs or bars. The header is the
// first row that has a [Layout]'s columns, so a title may stand above it. Column
// names match whatever their case, spaces and punctuation. Empty rows and
// repeats of the header are skipped. Quoting is that of RFC 4180, except between
// bars, where there is none.
//
// Like a bufio.Scanner, a [Reader] keeps its first error: read cells freely, and
// check [Reader.Err] after the last row.
package table

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// An Error is a fault at a line of a file.
type Error struct {
	Path string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s, line %d: %v", e.Path, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A Column is a position in a row.
type Column int

// Absent is the Column that a table does not have. Its cells are empty.
const Absent Column = -1

// A Reader reads the rows of one table.
type Reader struct {
	Layout *Layout // the one that matched

	path   string
	text   Text
	head   head
	locale Locale
	split  func() ([]string, error)
	cells  []string
	line   int
	err    error

	timeLayout string // the one that last worked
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
	r := &Reader{Layout: h.layout, path: path, text: text, head: h, locale: locale, line: h.lines}
	if h.separator == '|' {
		r.split = r.splitAtBars(&lineGuard{r: text})
	} else {
		r.split = r.splitQuoted(&lineGuard{r: text})
	}
	return r, nil
}

func (r *Reader) splitQuoted(text io.Reader) func() ([]string, error) {
	rows := newCSV(text, r.head.separator)
	return func() ([]string, error) {
		cells, err := rows.Read()
		if err == nil {
			line, _ := rows.FieldPos(0)
			r.line = r.head.lines + line
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			r.line, err = r.head.lines+bad.StartLine, fmt.Errorf("%w; close the quote, or double it inside a quoted cell", bad.Err)
		} else {
			r.line++
		}
		return cells, err
	}
}

func (r *Reader) splitAtBars(text io.Reader) func() ([]string, error) {
	lines := bufio.NewReader(text)
	free := int(r.Column(r.Layout.FreeText))
	return func() ([]string, error) {
		line, err := lines.ReadString('\n')
		r.line++
		if err != nil && (line == "" || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		cells := slices.AppendSeq(r.cells[:0], strings.SplitSeq(line, "|"))
		if extra := len(cells) - len(r.head.names); extra > 0 && free >= 0 {
			cells = slices.Delete(cells, free+1, free+1+extra)
		}
		return cells, nil
	}
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// Close closes the file.
func (r *Reader) Close() error { return r.text.Close() }

// Header returns the names of the columns as the file writes them.
func (r *Reader) Header() []string { return r.head.names }

// Column returns the column with the first of the names that the table has.
// Alternatives are separated by bars, as in "gpus|num_gpus".
func (r *Reader) Column(names string) Column {
	c := find(r.head.keys, names)
	if c != Absent && slices.Contains(r.head.keys[c+1:], r.head.keys[c]) {
		r.Failf("there are two columns named %q; remove or rename one", r.head.names[c])
	}
	return c
}

// Next moves to the next row. It returns false at the end, or after an error.
func (r *Reader) Next() bool {
	for r.err == nil {
		cells, err := r.split()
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
		case used > len(r.head.names):
			r.Failf("%d cells under a header of %d; quote any cell that holds a %q", used, len(r.head.names), r.head.separator)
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
		if strings.TrimSpace(r.cells[c]) != r.head.names[c] {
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
		r.err = &Error{r.path, r.line, err}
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
	r.Failf("%s is %.60q: %s", r.head.names[c], r.Text(c), advice)
}
