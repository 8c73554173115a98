package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// An unquotedSplitter reads rows that have no quoting, as Slurm writes them. A cell
// of free text may then hold the separator or a line break. The layout's checks on
// the other cells show where each cell begins and ends.
type unquotedSplitter struct {
	r      *Reader
	lines  *bufio.Reader
	read   int    // This counts the lines that have been taken from the file.
	unread string // This is a line that was taken and is to be used again.
	cells  []string

	free   []bool // These two are indexed by column.
	checks []func(string) bool
}

// Limits on the repair of one row.
const (
	mostLinesInRow = 200
	mostAlignSteps = 100_000
)

func newUnquotedSplitter(r *Reader, text io.Reader) *unquotedSplitter {
	columns := len(r.head.Names)
	s := &unquotedSplitter{r: r, lines: bufio.NewReader(text), read: r.line}
	s.free, s.checks = make([]bool, columns), make([]func(string) bool, columns)
	each := func(names string, do func(Column)) {
		for name := range strings.SplitSeq(names, "|") {
			if c := r.head.Find(name); c != Absent {
				do(c)
			}
		}
	}
	each(r.Layout.FreeText, func(c Column) { s.free[c] = true })
	for names, check := range r.Layout.Checks {
		each(names, func(c Column) { s.checks[c] = check })
	}
	return s
}

func (s *unquotedSplitter) readLine() (line string, err error) {
	s.read++
	if s.unread != "" {
		line, s.unread = s.unread, ""
		return line, nil
	}
	line, err = s.lines.ReadString('\n')
	if line != "" && errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

// next returns the cells of the next row, and the line on which it starts.
func (s *unquotedSplitter) next() (cells []string, line int, err error) {
	for {
		text, err := s.readLine()
		line = s.read
		if err != nil {
			return nil, line, err
		}
		s.cells = slices.AppendSeq(s.cells[:0], strings.SplitSeq(text, s.r.head.separator))
		if len(s.cells) == len(s.free) || s.r.Layout.Checks == nil || strings.TrimSpace(text) == "" {
			return s.cells, line, nil
		}
		if cells, err = s.repair(text); cells != nil || err != nil {
			return cells, line, err
		}
	}
}

// repair returns the row that starts with a line of too few or too many cells. It
// returns nothing if the line only continues the free text at an end of another row.
func (s *unquotedSplitter) repair(first string) ([]string, error) {
	text := first
	for range mostLinesInRow {
		if cells := s.align(text); cells != nil {
			return cells, nil
		}
		line, err := s.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if err != nil || s.align(line) != nil {
			s.unread = line
			s.read--
			break
		}
		text += line
	}
	cells := strings.Split(first, s.r.head.separator)
	if (s.free[0] || s.free[len(s.free)-1] || s.endsInFreeText()) && !s.startsLikeRow(cells) {
		return nil, nil
	}
	return nil, fmt.Errorf("%d cells under a header of %d; the row is cut short, or a cell holds a %q",
		len(cells), len(s.free), s.r.head.separator)
}

// endsInFreeText reports whether only a closing separator follows a column of free text.
func (s *unquotedSplitter) endsInFreeText() bool {
	last := len(s.free) - 1
	return last > 0 && s.r.head.Names[last] == "" && s.free[last-1]
}

// startsLikeRow reports whether some cells hold two values that their columns' checks accept.
func (s *unquotedSplitter) startsLikeRow(cells []string) bool {
	accepted := 0
	for c := range min(len(cells), len(s.free)) {
		if !s.free[c] && s.checks[c] != nil && s.accepts(c, cells[c]) {
			accepted++
		}
	}
	return accepted >= 2
}

func (s *unquotedSplitter) accepts(column int, cell string) bool {
	cell = strings.TrimSpace(cell)
	if !s.free[column] && strings.Contains(cell, "\n") {
		return false
	}
	return s.checks[column] == nil || s.checks[column](cell)
}

// align returns the cells of a text as a row whose checks all pass, or nil. Of several
// ways, it takes the one that puts the fewest separators in columns that are in use.
func (s *unquotedSplitter) align(text string) (best []string) {
	separator := s.r.head.separator
	parts := strings.Split(text, separator)
	if last := len(parts) - 1; last == len(s.free) && strings.TrimSpace(parts[last]) == "" && !slices.Contains(s.free, true) {
		parts = parts[:last] // The row ends in a separator that the header lacks.
	}
	row, steps, lowestCost := make([]string, len(s.free)), 0, len(parts)
	var fill func(column int, parts []string, cost int)
	fill = func(column int, parts []string, cost int) {
		spare := len(parts) - (len(row) - column)
		if column == len(row) {
			if spare == 0 {
				best, lowestCost = slices.Clone(row), cost
			}
			return
		}
		if !s.free[column] {
			spare = min(spare, 0)
		}
		for extra := 0; extra <= spare && steps < mostAlignSteps; extra++ {
			steps += 1 + extra
			total := cost
			if s.r.uses[column] != unused {
				total += extra
			}
			row[column] = strings.Join(parts[:1+extra], separator)
			if total < lowestCost && s.accepts(column, row[column]) {
				fill(column+1, parts[1+extra:], total)
			}
		}
	}
	fill(0, parts, 0)
	return best
}
