package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// An unquotedSplitter reads rows that have no quoting, as Slurm writes them. A cell of free text may then
// hold the separator or a line break. The layout's checks on the other cells show where each cell begins and ends.
type unquotedSplitter struct {
	table     *Reader
	separator string
	columns   []unquotedColumn

	lines *lineReader

	// cells is the memory for a row, which is reused.
	cells []string
}

// An unquotedColumn says what the cells of a column may hold.
type unquotedColumn struct {
	// freeText tells that a cell may hold separators and line breaks.
	freeText bool

	// check, if set, reports whether a cell can belong to the column.
	check func(cell string) bool
}

// accepts reports whether a cell can belong to the column.
func (c unquotedColumn) accepts(cell string) bool {
	cell = strings.TrimSpace(cell)
	if !c.freeText && strings.Contains(cell, "\n") {
		return false
	}
	return c.check == nil || c.check(cell)
}

// These constants limit the work of repairing one row.
const (
	maxLinesInRow = 200
	maxAlignSteps = 100_000
)

func newUnquotedSplitter(table *Reader, lines *lineReader) *unquotedSplitter {
	columns := make([]unquotedColumn, len(table.head.Names))
	for _, c := range table.head.FindAll(table.Layout.FreeText) {
		columns[c].freeText = true
	}
	for names, check := range table.Layout.Checks {
		for _, c := range table.head.FindAll(names) {
			columns[c].check = check
		}
	}
	return &unquotedSplitter{
		table:     table,
		separator: table.head.separator,
		columns:   columns,
		lines:     lines,
	}
}

// next returns the cells of the next row, and the line on which the row starts.
func (s *unquotedSplitter) next() ([]string, int, error) {
	for {
		text, err := s.lines.next()
		line := s.lines.number
		if err != nil {
			return nil, line, err
		}
		s.cells = appendCells(s.cells[:0], text, s.separator)
		if len(s.cells) == len(s.columns) || s.table.Layout.Checks == nil || strings.TrimSpace(text) == "" {
			return s.cells, line, nil
		}
		cells, err := s.repair(text)
		if cells != nil || err != nil {
			return cells, line, err
		}
	}
}

// repair returns the row that starts with a line of too few or too many cells, and reads further lines if the
// row needs them. It returns neither a row nor an error if the line is only more of the free text that
// begins or ends another row.
func (s *unquotedSplitter) repair(firstLine string) ([]string, error) {
	text := firstLine
	for range maxLinesInRow {
		if cells := s.align(text); cells != nil {
			return cells, nil
		}
		line, err := s.lines.next()
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return nil, err
		}
		if atEnd || s.align(line) != nil {
			s.lines.unread(line)
			break
		}
		text += line
	}

	cells := strings.Split(firstLine, s.separator)
	if s.hasFreeTextAtEdge() && !s.startsLikeRow(cells) {
		return nil, nil
	}
	return nil, fmt.Errorf("%d cells under a header of %d; the row is cut short, or a cell holds a %q",
		len(cells), len(s.columns), s.separator)
}

// hasFreeTextAtEdge reports whether a row begins or ends with free text. A header that ends in a
// separator has a last column with no name, which does not count as the end.
func (s *unquotedSplitter) hasFreeTextAtEdge() bool {
	last := len(s.columns) - 1
	if s.columns[0].freeText || s.columns[last].freeText {
		return true
	}
	return last > 0 && s.table.head.Names[last] == "" && s.columns[last-1].freeText
}

// hasFreeText reports whether any column holds free text.
func (s *unquotedSplitter) hasFreeText() bool {
	return slices.ContainsFunc(s.columns, func(c unquotedColumn) bool { return c.freeText })
}

// startsLikeRow reports whether at least two of the cells pass the checks of their columns.
func (s *unquotedSplitter) startsLikeRow(cells []string) bool {
	accepted := 0
	for c := range min(len(cells), len(s.columns)) {
		column := s.columns[c]
		if !column.freeText && column.check != nil && column.accepts(cells[c]) {
			accepted++
		}
	}
	return accepted >= 2
}

// align divides a text into one cell for each column, so that every column accepts its cell. It returns nil
// if that cannot be done. Of several ways, it takes the one that puts the fewest separators in columns in use.
func (s *unquotedSplitter) align(text string) []string {
	pieces := strings.Split(text, s.separator)
	last := len(pieces) - 1
	if last == len(s.columns) && strings.TrimSpace(pieces[last]) == "" && !s.hasFreeText() {
		// The row ends in a separator that the header lacks.
		pieces = pieces[:last]
	}
	search := alignSearch{splitter: s, row: make([]string, len(s.columns)), bestCost: len(pieces)}
	search.fill(0, pieces, 0)
	return search.best
}

// An alignSearch is a depth-first search for the cheapest way to share out among the columns the pieces of
// text between separators. The cost of a row is the number of separators within its cells that are in use.
type alignSearch struct {
	splitter *unquotedSplitter
	steps    int

	// row holds the cells that have been chosen on the way to the current column.
	row []string

	// best is the cheapest complete row so far, or nil.
	best     []string
	bestCost int
}

// fill tries each way to share out the pieces among the columns from c on. The earlier columns have the given cost.
func (a *alignSearch) fill(c int, pieces []string, cost int) {
	// Each remaining column takes one piece, and only a column of free text can take spare pieces as well.
	spare := len(pieces) - (len(a.row) - c)
	if c == len(a.row) {
		if spare == 0 {
			a.best = slices.Clone(a.row)
			a.bestCost = cost
		}
		return
	}
	column := a.splitter.columns[c]
	if !column.freeText {
		spare = min(spare, 0)
	}
	for extra := 0; extra <= spare && a.steps < maxAlignSteps; extra++ {
		taken := 1 + extra
		a.steps += taken
		newCost := cost
		if a.splitter.table.uses[c] != unused {
			newCost += extra
		}
		a.row[c] = strings.Join(pieces[:taken], a.splitter.separator)
		if newCost < a.bestCost && column.accepts(a.row[c]) {
			a.fill(c+1, pieces[taken:], newCost)
		}
	}
}
