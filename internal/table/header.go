package table

import (
	"slices"
	"strings"
	"unicode"
)

// A Column is a position in a row.
type Column int

// Absent is the Column that a table does not have. Its cells are empty.
const Absent Column = -1

// A Header holds the names of a table's columns.
type Header struct {
	// Names holds the names as the file writes them, without the spaces around them.
	Names []string

	// keys holds the names in the form in which they are compared.
	keys []string
}

// NewHeader returns the header that consists of the given cells.
func NewHeader(cells []string) Header {
	var h Header
	for _, cell := range cells {
		h.Names = append(h.Names, strings.TrimSpace(cell))
		h.keys = append(h.keys, columnKey(cell))
	}
	return h
}

// Find returns the column with the first of the given names that the header has, or [Absent].
// The names are separated by bars, as in "gpus|num_gpus".
func (h Header) Find(names string) Column {
	for name := range strings.SplitSeq(names, "|") {
		key := columnKey(name)
		if key == "" {
			continue
		}
		if i := slices.Index(h.keys, key); i >= 0 {
			return Column(i)
		}
	}
	return Absent
}

// FindAll is like [Header.Find], but returns a column for each of the names that the header has.
func (h Header) FindAll(names string) []Column {
	var columns []Column
	for name := range strings.SplitSeq(names, "|") {
		if c := h.Find(name); c != Absent {
			columns = append(columns, c)
		}
	}
	return columns
}

// Has reports whether [Header.Find] finds a column.
func (h Header) Has(names string) bool {
	return h.Find(names) != Absent
}

// FindTime is like [Header.Find], but a column's name may also end in a unit of time, as duration_ms does.
func (h Header) FindTime(names string) Column {
	if c := h.Find(names); c != Absent {
		return c
	}
	withoutUnits := Header{keys: make([]string, len(h.Names))}
	for c, name := range h.Names {
		words, _ := splitUnit(name)
		withoutUnits.keys[c] = strings.Join(words, "")
	}
	return withoutUnits.Find(names)
}

// Unit returns the length in seconds of the unit of time in which a column's name ends.
// It returns 0 if the name has no unit.
func (h Header) Unit(c Column) float64 {
	_, seconds := splitUnit(h.Names[c])
	return seconds
}

// unitSeconds maps the spellings of units of time to their lengths in seconds.
var unitSeconds = map[string]float64{
	"ms": Millisecond, "msec": Millisecond, "millis": Millisecond, "milliseconds": Millisecond,
	"s": Second, "sec": Second, "secs": Second, "seconds": Second,
	"min": Minute, "mins": Minute, "minutes": Minute,
	"h": Hour, "hr": Hour, "hrs": Hour, "hours": Hour,
	"days": Day,
}

// splitWords returns the runs of letters and digits in a name, in lower case.
func splitWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// splitUnit returns the words of a name without any final unit of time, and the length of that unit in seconds.
// The length is 0 if the name has no unit.
func splitUnit(name string) (words []string, seconds float64) {
	words = splitWords(name)
	last := len(words) - 1
	if last > 0 && unitSeconds[words[last]] > 0 {
		return words[:last], unitSeconds[words[last]]
	}
	return words, 0
}

// columnKey reduces a column's name to its letters and digits. It drops a unit of seconds, which is the
// default, so that "Duration (s)" and "duration" have the same key.
func columnKey(name string) string {
	words, seconds := splitUnit(name)
	if seconds != Second {
		words = splitWords(name)
	}
	return strings.Join(words, "")
}
