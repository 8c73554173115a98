package table

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
)

// The header must start within this much of a file.
const (
	headBytes = 64 << 10
	headLines = 100
)

// A HeaderError tells that no row is the header of any layout, and describes the row that came closest.
type HeaderError struct {
	Header  Header
	Missing string // This is the first column that the row lacks, written as for [Header.Find].
}

func (e *HeaderError) Error() string {
	return fmt.Sprintf("%v: add one named %s, or rename one; the header is %.200q",
		fault.ErrColumn, strings.ReplaceAll(e.Missing, "|", " or "), strings.Join(e.Header.Names, ","))
}

func (e *HeaderError) Unwrap() error { return fault.ErrColumn }

// A Layout tells how to recognise one kind of table.
type Layout struct {
	// Required lists the columns that the header must have, each written as for [Header.Find].
	Required []string

	// Lacks, if set, returns any further columns that a header should have and does not.
	Lacks func(Header) []string

	// Unheaded, if set, is given the first row of a table that may have no
	// header. It returns the names of the columns, or nil if the row is not
	// of this layout.
	Unheaded func(cells []string) []string

	// Separator, if set, returns an unusual separator that a header's line shows, or "".
	Separator func(line string) string

	// FreeText lists, as for [Header.Find], the columns whose cells may hold line
	// breaks or the separator where there is no quoting. Checks tell, for columns
	// written likewise, whether a cell can be theirs. Together they put such a row right.
	FreeText string
	Checks   map[string]func(cell string) bool
}

func (l *Layout) missing(h Header) []string {
	missing := slices.DeleteFunc(slices.Clone(l.Required), h.Has)
	if l.Lacks != nil {
		missing = append(missing, l.Lacks(h)...)
	}
	return missing
}

// head is what comes before a table's first row.
type head struct {
	Header
	layout       *Layout
	separator    string
	bytes, lines int
}

// quoted reports whether cells with a separator follow the quoting of RFC 4180.
func quoted(separator string) bool { return separator == "," || separator == ";" || separator == "\t" }

// A headSearch looks for the header, line by line.
type headSearch struct {
	layouts []*Layout
	widest  map[string]int // This is the most cells in any earlier line, by separator.

	closest     *HeaderError
	closestLine int
	closestFit  int
}

// findHead finds the header. Failing that, it blames the row that came closest.
func findHead(path, start string, layouts []*Layout) (h head, err error) {
	search := headSearch{layouts: layouts, widest: map[string]int{}, closestFit: math.MinInt}
	for line := range strings.Lines(start) {
		if h.lines == headLines {
			break
		}
		if search.try(&h, line) {
			return h, nil
		}
		h.bytes += len(line)
		h.lines++
	}
	switch {
	case h.lines == 1 && len(start) == headBytes:
		return h, &fault.LineError{Path: path, Line: 1, Err: fmt.Errorf("%w of %d KiB for the first line; is this the right file?", fault.ErrLimit, headBytes>>10)}
	case search.closest == nil:
		return h, fmt.Errorf("%s: the file is empty", path)
	}
	return h, &fault.LineError{Path: path, Line: search.closestLine, Err: search.closest}
}

// try reports whether the table starts at a line, and if so completes the head.
func (s *headSearch) try(h *head, line string) bool {
	separators := []string{",", ";", "\t", "|"}
	for _, layout := range s.layouts {
		if layout.Separator != nil && layout.Separator(line) != "" {
			separators = slices.Insert(separators, 0, layout.Separator(line))
		}
	}
	for _, h.separator = range separators {
		cells := splitLine(line, h.separator)
		if strings.TrimSpace(strings.Join(cells, "")) != "" && s.tryCells(h, cells, len(line)) {
			return true
		}
		s.widest[h.separator] = max(s.widest[h.separator], len(cells))
	}
	return false
}

func (s *headSearch) tryCells(h *head, cells []string, lineBytes int) bool {
	header := NewHeader(cells)
	for _, h.layout = range s.layouts {
		// An earlier line that is as wide is a header or a row, and must not be skipped as a title.
		if h.layout.Unheaded != nil && s.widest[h.separator] < len(cells)-1 {
			if names := h.layout.Unheaded(cells); names != nil {
				h.Header = NewHeader(names)
				return true
			}
		}
		missing := h.layout.missing(header)
		if len(missing) == 0 {
			h.Header = header
			h.bytes += lineBytes
			h.lines++
			return true
		}
		// A title is seldom as wide as the header, so of rows that lack as much, the widest is closest.
		fit := (len(h.layout.Required)-3*len(missing))*1000 + min(len(cells), 999)
		if fit > s.closestFit {
			s.closest = &HeaderError{header, missing[0]}
			s.closestLine = h.lines + 1
			s.closestFit = fit
		}
	}
	return false
}

func splitLine(line, separator string) []string {
	if !quoted(separator) {
		return strings.Split(strings.TrimSpace(line), separator)
	}
	cells, _ := newCSV(strings.NewReader(line), separator).Read() // A title need not be valid CSV.
	return cells
}
