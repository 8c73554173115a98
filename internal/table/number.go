package table

import (
	"cmp"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// A Locale settles what a file may leave ambiguous. An empty field means that
// the file has to settle it.
type Locale struct {
	Decimal   string // "point" or "comma"
	DateOrder string // "dmy" or "mdy"
}

var (
	// In "1.234" and "1,234" the mark may be decimal or may group thousands.
	oneGroup = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	spelling = map[string]*regexp.Regexp{
		"point": regexp.MustCompile(`^[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$`),
		"comma": regexp.MustCompile(`^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$`),
	}
	toPlain = map[string]*strings.Replacer{
		"point": strings.NewReplacer(",", ""),
		"comma": strings.NewReplacer(".", "", ",", "."),
	}
	spacedGroups = regexp.MustCompile(`^[-+]?\d{1,3}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d*)?$`)
	dropSpaces   = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
)

// Number returns a cell as a finite number.
func (r *Reader) Number(c Column) float64 {
	x, ok := r.number(c)
	if !ok {
		r.Reject(c, "write a finite number")
	}
	return x
}

// Amount returns a cell as a number that is not negative.
func (r *Reader) Amount(c Column) float64 {
	x := r.Number(c)
	if x < 0 {
		r.Reject(c, "it cannot be negative")
	}
	return x
}

// MaxCount is the largest value that [Reader.Count] accepts.
const MaxCount = 1 << 20

// Count returns a cell as a whole number, which may be written "8.0". An empty
// cell counts 0.
func (r *Reader) Count(c Column) int {
	if r.Text(c) == "" {
		return 0
	}
	x := r.Amount(c)
	if x != math.Trunc(x) || x > MaxCount {
		r.Reject(c, "write a whole number up to "+strconv.Itoa(MaxCount))
		return 0
	}
	return int(x)
}

// IsNumber reports whether a cell is a plain number, as opposed to a date or the likes of 1:30:00.
func (r *Reader) IsNumber(c Column) bool {
	_, ok := r.number(c)
	return ok
}

// markEvidence is what the numbers that have been read show of a table's decimal mark.
type markEvidence struct {
	searched bool   // The table has been searched for a number that shows its mark.
	assumed  string // This is the mark with which an ambiguous number has been read.

	sawPoint, sawComma bool
}

func (r *Reader) number(c Column) (float64, bool) {
	s := r.Text(c)
	x, plain := Finite(s)
	point := strings.IndexByte(s, '.')
	switch {
	case plain && point < 0:
		return x, true
	case plain && point != len(s)-4:
		r.noteMark(c, "point")
		return x, true
	case plain && r.marks.assumed == "point":
		return x, true
	case s == "" || strings.Contains(s, ":"):
		return 0, false
	}
	if spacedGroups.MatchString(s) {
		s = dropSpaces.Replace(s)
	}
	mark := decimalMark(s)
	if oneGroup.MatchString(s) {
		mark = r.assumeMark(c)
	} else if mark != "" {
		r.noteMark(c, mark)
	}
	if mark != "" {
		s = toPlain[mark].Replace(s)
	}
	return Finite(s)
}

// assumeMark returns the decimal mark with which to read a number such as 1.234 or 1,234.
func (r *Reader) assumeMark(c Column) string {
	mark := r.locale.Decimal
	if mark == "" && !r.marks.searched {
		r.marks.searched = true
		r.marks.assumed = r.search(c, decimalMark)
	}
	mark = cmp.Or(mark, r.marks.assumed)
	if mark == "" && r.head.separator == "," && !strings.Contains(r.Text(c), ",") {
		return "point" // Between commas, a spreadsheet would have quoted any number with a decimal comma.
	}
	if mark == "" {
		r.Reject(c, "its mark may be decimal or may group thousands; set `decimal: point` or `decimal: comma`")
	}
	r.marks.assumed = mark
	r.noteMark(c, mark)
	return mark
}

// noteMark records that a cell was read with a decimal mark. Numbers that show their
// own marks may differ, but not in a table where a mark has had to be assumed.
func (r *Reader) noteMark(c Column, mark string) {
	if mark == "point" {
		r.marks.sawPoint = true
	} else {
		r.marks.sawComma = true
	}
	if r.marks.sawPoint && r.marks.sawComma && r.marks.assumed != "" && r.locale.Decimal == "" {
		r.Reject(c, "the table has both decimal points and decimal commas; set `decimal: point` or `decimal: comma`")
	}
}

// Finite parses a plain number, refusing NaN and infinities.
func Finite(s string) (float64, bool) {
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, false
	}
	return x, true
}

// decimalMark returns the only decimal mark with which s is a number, if any.
func decimalMark(s string) string {
	if !strings.ContainsAny(s, ".,") {
		return ""
	}
	s = dropSpaces.Replace(s)
	switch point, comma := spelling["point"].MatchString(s), spelling["comma"].MatchString(s); {
	case point && !comma:
		return "point"
	case comma && !point:
		return "comma"
	}
	return ""
}

// search returns the first evidence that a cell gives, in the present column or in
// any other that is read as numbers or times, anywhere in the table.
func (r *Reader) search(present Column, evidence func(cell string) string) string {
	if info, err := os.Stat(r.path); r.err != nil || r.Layout == nil || err != nil || !info.Mode().IsRegular() {
		return "" // A pipe cannot be read again.
	}
	again, err := Open(r.path, r.locale, r.Layout)
	if err != nil {
		return ""
	}
	defer again.Close()
	for again.Next() {
		for c, use := range r.uses {
			if use != asNumbers && Column(c) != present {
				continue
			}
			if found := evidence(again.Text(Column(c))); found != "" {
				return found
			}
		}
	}
	return ""
}
