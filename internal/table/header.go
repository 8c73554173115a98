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
	Names []string // These are as the file writes them.
	keys  []string
}

// NewHeader returns the header that has some cells.
func NewHeader(cells []string) (h Header) {
	for _, cell := range cells {
		h.Names = append(h.Names, strings.TrimSpace(cell))
		h.keys = append(h.keys, key(cell))
	}
	return h
}

// Find returns the column with the first of some names that the header has.
// Alternatives are separated by bars, as in "gpus|num_gpus".
func (h Header) Find(names string) Column {
	for name := range strings.SplitSeq(names, "|") {
		if k := key(name); k != "" && slices.Contains(h.keys, k) {
			return Column(slices.Index(h.keys, k))
		}
	}
	return Absent
}

// Has reports whether [Header.Find] finds a column.
func (h Header) Has(names string) bool { return h.Find(names) != Absent }

// FindTime is like [Header.Find], but a name may also be followed by a unit of time, as in duration_ms.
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

// Unit returns the seconds in the unit of time that a column's name ends in, or 0 if it names none.
func (h Header) Unit(c Column) float64 {
	_, seconds := splitUnit(h.Names[c])
	return seconds
}

var unitSeconds = map[string]float64{
	"ms": 0.001, "msec": 0.001, "millis": 0.001, "milliseconds": 0.001,
	"s": 1, "sec": 1, "secs": 1, "seconds": 1,
	"min": 60, "mins": 60, "minutes": 60,
	"h": 3600, "hr": 3600, "hrs": 3600, "hours": 3600,
	"days": 86400,
}

func splitWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func splitUnit(name string) (words []string, seconds float64) {
	words = splitWords(name)
	if last := len(words) - 1; last > 0 && unitSeconds[words[last]] > 0 {
		return words[:last], unitSeconds[words[last]]
	}
	return words, 0
}

// key reduces a column's name to what identifies it: its letters and digits, less a unit of seconds.
func key(name string) string {
	words, seconds := splitUnit(name)
	if seconds != 1 {
		words = splitWords(name)
	}
	return strings.Join(words, "")
}
