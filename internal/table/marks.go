package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
)

// This file settles whether the numbers of a table have decimal points or decimal commas.

const decimalAdvice = "set `decimal: point` or `decimal: comma`"

// markEvidence holds what the numbers read so far show of a table's decimal mark. Numbers that show their
// own marks may differ from each other, but not in a table for which a mark has had to be assumed.
type markEvidence struct {
	// These errors blame the first cell with a point, the first with a comma, and the first whose mark was assumed.
	// Each is nil until there is such a cell, and none is reported until there are all three.
	point, comma, ambiguous *fault.LineError
}

// add takes in the evidence of later rows.
func (m *markEvidence) add(later *markEvidence) {
	m.point = cmp.Or(m.point, later.point)
	m.comma = cmp.Or(m.comma, later.comma)
	m.ambiguous = cmp.Or(m.ambiguous, later.ambiguous)
}

// conflict returns the error of the cell with which the table became ambiguous, or nil if it is not.
func (m *markEvidence) conflict() *fault.LineError {
	cells := []*fault.LineError{m.point, m.comma, m.ambiguous}
	if slices.Contains(cells, nil) {
		return nil
	}
	return slices.MaxFunc(cells, func(a, b *fault.LineError) int { return a.Line - b.Line })
}

// cutAmbiguous cuts a number such as 1.234 or 1,234 at its mark, which may be decimal or may group thousands.
// The mark is empty for any other text.
func cutAmbiguous(s string) (before string, mark DecimalMark, after string) {
	const group = 3
	at := len(s) - group - 1
	switch {
	case at < 1:
		return "", "", ""
	case s[at] == '.':
		mark = DecimalPoint
	case s[at] == ',':
		mark = DecimalComma
	default:
		return "", "", ""
	}
	before, after = s[:at], s[at+1:]
	unsigned := before
	if s[0] == '-' || s[0] == '+' {
		unsigned = before[1:]
	}
	_, startsWell := parseDigits(unsigned)
	_, endsWell := parseDigits(after)
	if !startsWell || !endsWell || len(unsigned) > group || unsigned[0] == '0' {
		return "", "", ""
	}
	return before, mark, after
}

// assumeMark returns the decimal mark with which to read an ambiguous number such as 1.234 or 1,234.
// It rejects the cell if neither the locale nor another number settles the mark.
func (r *Reader) assumeMark(c Column) DecimalMark {
	mark := r.locale.Decimal
	if mark == "" {
		mark = r.shared.decimalMark.find(r, c, evidentMark)
	}
	if mark == "" {
		if r.head.separator == "," && !strings.Contains(r.Text(c), ",") {
			// Between commas, a spreadsheet would have quoted any number with a decimal comma.
			return DecimalPoint
		}
		r.Reject(c, "its mark may be decimal or may group thousands; "+decimalAdvice)
		return ""
	}
	r.noteFirst(&r.marks.ambiguous, c)
	r.noteMark(c, mark)
	return mark
}

// noteMark records that a cell was read with a decimal mark.
func (r *Reader) noteMark(c Column, mark DecimalMark) {
	if mark == DecimalPoint {
		r.noteFirst(&r.marks.point, c)
	} else {
		r.noteFirst(&r.marks.comma, c)
	}
}

// noteFirst sets one of the errors of the reader's markEvidence, unless an earlier cell has set it.
func (r *Reader) noteFirst(first **fault.LineError, c Column) {
	if *first != nil || r.locale.Decimal != "" {
		return
	}
	*first = r.lineError(r.cellError(c, "the table has both decimal points and decimal commas; "+decimalAdvice))
	r.err = cmp.Or(r.err, r.marks.conflict())
}

// evidentMark returns the only decimal mark with which s is a number.
// It returns "" if s is a number with both marks, or with neither.
func evidentMark(s string) DecimalMark {
	if _, ambiguous, _ := cutAmbiguous(s); ambiguous != "" || !strings.ContainsAny(s, ".,") {
		return ""
	}
	s = dropSpaces.Replace(s)
	fitsPoint := pointNumber.MatchString(s)
	fitsComma := commaNumber.MatchString(s)
	switch {
	case fitsPoint && !fitsComma:
		return DecimalPoint
	case fitsComma && !fitsPoint:
		return DecimalComma
	}
	return ""
}
