package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The header must start within this much of a file.
const (
	headBytes = 64 << 10
	headLines = 100
)

// ErrColumn is wrapped by the error for a table that lacks a column.
var ErrColumn = errors.New("missing column")

// A Layout tells how to recognise one kind of table.
type Layout struct {
	// Required lists the columns that the header must have, each written as
	// for [Reader.Column].
	Required []string

	// Unheaded, if set, is given the first row of a table that may have no
	// header. It returns the names of the columns, or nil if the row is not
	// of this layout.
	Unheaded func(cells []string) []string

	// FreeText names the column that may itself hold bars.
	FreeText string
}

// head is what comes before a table's first row.
type head struct {
	layout       *Layout
	separator    rune
	names, keys  []string
	bytes, lines int
}

// findHead finds the header. Failing that, it blames the row that came closest.
func findHead(path, start string, layouts []*Layout) (head, error) {
	var h head
	closest, most := fmt.Errorf("%s: the file is empty", path), math.MinInt
	for line := range strings.Lines(start) {
		if h.lines == headLines {
			break
		}
		for _, h.separator = range ",;\t|" {
			cells := splitLine(line, h.separator)
			for _, h.layout = range layouts {
				if h.layout.Unheaded != nil && h.setNames(h.layout.Unheaded(cells)) {
					return h, nil
				}
				if !h.setNames(cells) {
					continue
				}
				missing := slices.DeleteFunc(slices.Clone(h.layout.Required), func(names string) bool { return find(h.keys, names) != Absent })
				if len(missing) == 0 {
					h.bytes, h.lines = h.bytes+len(line), h.lines+1
					return h, nil
				}
				if fit := len(h.layout.Required) - 3*len(missing); fit > most {
					most, closest = fit, &Error{path, h.lines + 1, missingColumn(missing[0], line)}
				}
			}
		}
		h.bytes, h.lines = h.bytes+len(line), h.lines+1
	}
	if h.lines == 1 && len(start) == headBytes {
		return h, &Error{path, 1, fmt.Errorf("%w of %d KiB for the first line; is this the right file?", ErrLimit, headBytes>>10)}
	}
	return h, closest
}

func missingColumn(names, line string) error {
	if strings.HasPrefix(strings.ToLower(strings.Join(strings.Fields(line), " ")), "jobid ") && !strings.ContainsAny(line, ",;\t|") {
		return errors.New("this looks like sacct's padded output, which cuts values short; run sacct again with --parsable2")
	}
	return fmt.Errorf("%w: add one named %s, or rename one; the header is %.200q",
		ErrColumn, strings.ReplaceAll(names, "|", " or "), strings.TrimSpace(line))
}

func (h *head) setNames(cells []string) bool {
	h.names, h.keys = nil, nil
	for _, cell := range cells {
		h.names, h.keys = append(h.names, strings.TrimSpace(cell)), append(h.keys, key(cell))
	}
	return strings.Join(h.names, "") != ""
}

func splitLine(line string, separator rune) []string {
	if separator == '|' {
		return strings.Split(strings.TrimSpace(line), "|")
	}
	cells, _ := newCSV(strings.NewReader(line), separator).Read() // a title need not be valid CSV
	return cells
}

var secondsSuffix = regexp.MustCompile(`[ _(\[]+(s|secs?|seconds)[)\] ]*$`)

// key reduces a column's name to what identifies it.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, secondsSuffix.ReplaceAllString(strings.ToLower(name), ""))
}

func find(keys []string, names string) Column {
	for name := range strings.SplitSeq(names, "|") {
		if i := slices.Index(keys, key(name)); i >= 0 && name != "" {
			return Column(i)
		}
	}
	return Absent
}
