package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// MaxCount is the largest value that [Reader.Count] accepts.
const MaxCount = 1 << 20

// Finite parses a plain number. It refuses NaN and the infinities.
func Finite(s string) (float64, bool) {
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, false
	}
	return x, true
}

// parseDigits parses a text that consists of digits, and has so few that its value is exact.
func parseDigits(s string) (float64, bool) {
	const maxDigits = 15
	var n int64
	for i := range len(s) {
		if !isDigit(s[i]) {
			return 0, false
		}
		n = 10*n + int64(s[i]-'0')
	}
	return float64(n), s != "" && len(s) <= maxDigits
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// Number returns a cell as a finite number.
func (r *Reader) Number(c Column) float64 {
	x, ok := r.parseNumber(c)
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

// Count returns a cell as a whole number, which may be written "8.0". An empty cell counts as 0.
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

// IsNumber reports whether a cell is a plain number, as opposed to a date or a time such as 1:30:00.
func (r *Reader) IsNumber(c Column) bool {
	_, ok := r.parseNumber(c)
	return ok
}

var (
	// pointNumber and commaNumber match the numbers that can be read with each decimal mark.
	pointNumber = regexp.MustCompile(`^[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$`)

	// toPlain rewrites a number with a given decimal mark in the form that [Finite] takes.
	toPlain = map[DecimalMark]*strings.Replacer{
		DecimalPoint: strings.NewReplacer(",", ""),
		DecimalComma: strings.NewReplacer(".", "", ",", "."),
	}

	// spacedNumber matches numbers whose thousands are grouped by spaces or apostrophes, which dropSpaces removes.
	spacedNumber = regexp.MustCompile(`^[-+]?\d{1,3}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d*)?$`)
	dropSpaces   = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
)

// parseNumber returns a cell as a finite number, and reports whether the cell is one.
func (r *Reader) parseNumber(c Column) (float64, bool) {
	s := r.Text(c)
	if x, ok := parseDigits(s); ok {
		return x, true
	}
	if whole, written, fraction := cutAmbiguous(s); written != "" {
		if r.assumeMark(c) == written {
			return Finite(whole + "." + fraction)
		}
		return Finite(whole + fraction)
	}

	// Most other numbers have at most one mark, which is then decimal. They need no regular expression.
	plain, mark := s, DecimalPoint
	if whole, fraction, found := strings.Cut(s, ","); found {
		plain, mark = whole+"."+fraction, DecimalComma
	}
	if x, ok := Finite(plain); ok {
		if strings.Contains(plain, ".") {
			r.noteMark(c, mark)
		}
		return x, true
	}
	if s == "" || strings.Contains(s, ":") {
		return 0, false
	}
	return r.parseGrouped(c)
}

// parseGrouped is like parseNumber for a number whose thousands are grouped.
func (r *Reader) parseGrouped(c Column) (float64, bool) {
	s := r.Text(c)
	if spacedNumber.MatchString(s) {
		s = dropSpaces.Replace(s)
	}
	if mark := evidentMark(s); mark != "" {
		r.noteMark(c, mark)
		s = toPlain[mark].Replace(s)
	}
	return Finite(s)
}
