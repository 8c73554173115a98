package table

import (
	"math"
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

func (r *Reader) number(c Column) (float64, bool) {
	s := r.Text(c)
	pointIsDecimal := r.locale.Decimal == "point" || r.locale.Decimal == "" && r.head.separator != ';'
	if x, ok := Finite(s); ok && (pointIsDecimal || !strings.Contains(s, ".")) {
		return x, true
	}
	if s == "" || strings.Contains(s, ":") {
		return 0, false
	}
	if spacedGroups.MatchString(s) {
		s = dropSpaces.Replace(s)
	}
	mark := decimalMark(s)
	if oneGroup.MatchString(s) {
		if !r.settle(&r.locale.Decimal, decimalMark) {
			r.Reject(c, "its mark may be decimal or may group thousands; pass --decimal point or --decimal comma")
		}
		mark = r.locale.Decimal
	}
	if mark != "" {
		s = toPlain[mark].Replace(s)
	}
	return Finite(s)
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
	switch point, comma := spelling["point"].MatchString(s), spelling["comma"].MatchString(s); {
	case point && !comma:
		return "point"
	case comma && !point:
		return "comma"
	}
	return ""
}

// settle fills in an empty setting of the locale from the first cell anywhere
// in the table that gives evidence, and reports whether the setting is known.
func (r *Reader) settle(setting *string, evidence func(cell string) string) bool {
	if *setting != "" || r.err != nil {
		return *setting != ""
	}
	again, err := Open(r.path, r.locale, r.Layout)
	if err != nil {
		return false
	}
	defer again.Close()
	for again.Next() {
		for c := range again.cells {
			if *setting = evidence(again.Text(Column(c))); *setting != "" {
				return true
			}
		}
	}
	return false
}
