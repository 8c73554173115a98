package table

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeLayouts lists the spellings of a date and time that have a month's name, or have the year first.
var timeLayouts = append(
	withClocks("2006-1-2", "2006/1/2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006"),
	"20060102T150405", "20060102T150405Z07", "20060102 150405", "20060102_150405", "20060102-150405")

// withClocks returns each of some layouts of dates with each spelling of a time of day and of a zone.
func withClocks(dates ...string) []string {
	clocks := []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ""}
	zones := []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"}

	var layouts []string
	for _, date := range dates {
		for _, clock := range clocks {
			for _, zone := range zones {
				layouts = append(layouts, date+clock+zone)
			}
		}
	}
	return layouts
}

// Time returns a cell as seconds. A number is returned as it stands, unless [UnixSeconds] finds that it is
// in a smaller unit. A date is returned as Unix time, and is in UTC if it has no zone.
func (r *Reader) Time(c Column) float64 {
	s := r.Text(c)
	if t, ok := r.parseLikeLastDate(c); ok {
		return secondsSinceEpoch(t)
	}
	if t, ok := parseAsRFC3339(s); ok {
		return secondsSinceEpoch(t)
	}
	if x, ok := r.parseSeconds(c); ok {
		return r.timeOfNumber(c, x)
	}
	layouts := timeLayouts
	if date, ok := parseYearLastDate(s); ok {
		layouts = withClocks(date.layout(r.dateOrder(c)))
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, s); err == nil {
			r.lastLayouts[c] = layout
			return secondsSinceEpoch(t)
		}
	}
	r.Reject(c, "write seconds, or a date and time such as 2024-03-31 14:05:00")
	return 0
}

// parseLikeLastDate parses a cell in the layout that was last found for its column, whose dates are usually all alike.
func (r *Reader) parseLikeLastDate(c Column) (time.Time, bool) {
	if c == Absent || r.lastLayouts[c] == "" {
		return time.Time{}, false
	}
	t, err := time.Parse(r.lastLayouts[c], r.Text(c))
	return t, err == nil
}

// parseAsRFC3339 parses the commonest spellings, such as 2024-03-31T14:05:00Z and 2024-03-31 14:05:00.25. It
// completes them as RFC 3339, which the time package parses several times as fast as any other layout.
func parseAsRFC3339(s string) (t time.Time, ok bool) {
	const dateEnd = len(time.DateOnly)
	if len(s) < len(time.DateTime) || (s[dateEnd] != 'T' && s[dateEnd] != ' ') {
		return t, false
	}
	text := append(make([]byte, 0, len(time.RFC3339Nano)), s...)
	text[dateEnd] = 'T'
	if zone := s[len(s)-len("+07:00")]; zone != '+' && zone != '-' && !strings.HasSuffix(s, "Z") {
		text = append(text, 'Z')
	}
	err := t.UnmarshalText(text)
	return t, err == nil
}

// largestUnixTime is in the year 5138 as Unix seconds, and in 1973 as Unix milliseconds.
const largestUnixTime = 1e11

// UnixSeconds returns a time as seconds. A time that is too large to be in Unix seconds is taken to be in
// Unix milliseconds, microseconds or nanoseconds.
func UnixSeconds(x float64) float64 {
	const smallerUnits = 3
	for range smallerUnits {
		if x >= largestUnixTime {
			x /= 1000
		}
	}
	return x
}

// timeOfNumber returns the time for which the number in a cell stands.
func (r *Reader) timeOfNumber(c Column, x float64) float64 {
	if x < largestUnixTime {
		return x
	}
	r.rejectRounded(c, x)
	if seconds, ok := compactTime(x); ok {
		return seconds
	}
	return UnixSeconds(x)
}

// TimeNumber is like [Reader.Number] for a time whose unit the caller knows.
func (r *Reader) TimeNumber(c Column) float64 {
	x := r.Number(c)
	r.rejectRounded(c, x)
	return x
}

// rejectRounded rejects a time x if its cell has the form in which a spreadsheet
// saves a number of 12 digits or more, which keeps only six of the digits.
func (r *Reader) rejectRounded(c Column, x float64) {
	if s := r.Text(c); x >= 1e11 && len(s) <= len("1.23457E+12") && strings.Contains(s, "E+") {
		r.Reject(c, "a spreadsheet has rounded it; use the file as it was before, or format the column as text")
	}
}

// compactTime returns the time that a number such as 20240304100000 or 202403041000 spells. These are not
// taken for Unix milliseconds, as which they would be in the 27th century and in the 1970s.
func compactTime(x float64) (float64, bool) {
	const (
		toSeconds = "20060102150405"
		toMinutes = "200601021504"
	)
	hasMinutes := x >= 1900e8 && x < 2100e8
	hasSeconds := x >= 1900e10 && x < 2100e10
	if !hasMinutes && !hasSeconds {
		return 0, false
	}
	layout := toSeconds
	if hasMinutes {
		layout = toMinutes
	}
	t, err := time.Parse(layout, strconv.FormatFloat(x, 'f', -1, 64))
	return secondsSinceEpoch(t), err == nil
}

func secondsSinceEpoch(t time.Time) float64 {
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

// A yearLastDate is a date such as 03/04/2024, in which either the day or the month may come first.
type yearLastDate struct {
	first, second, year string

	// These are the punctuation after each of the three numbers. Only a comma may follow the year.
	afterFirst, afterSecond, afterYear string
}

var yearLastPattern = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)([./-])(\d{4}|\d\d)(,?)( |$)`)

// parseYearLastDate parses the date with which a cell starts.
func parseYearLastDate(s string) (yearLastDate, bool) {
	match := yearLastPattern.FindStringSubmatch(s)
	if match == nil {
		return yearLastDate{}, false
	}
	return yearLastDate{
		first: match[1], afterFirst: match[2],
		second: match[3], afterSecond: match[4],
		year: match[5], afterYear: match[6],
	}, true
}

// layout returns the layout of the date for [time.Parse].
func (d yearLastDate) layout(order DateOrder) string {
	first, second := "2", "1"
	if order == MonthFirst {
		first, second = second, first
	}
	year := "2006"
	if len(d.year) == 2 {
		year = "06"
	}
	return first + d.afterFirst + second + d.afterSecond + year + d.afterYear
}

// dateOrder returns the table's order of day and month. It rejects the cell in the given column if
// neither the locale nor any date in the table settles the order.
func (r *Reader) dateOrder(c Column) DateOrder {
	if r.locale.DateOrder == "" {
		r.locale.DateOrder = r.shared.dateOrder.find(r, c, evidentDateOrder)
	}
	if r.locale.DateOrder == "" {
		r.Reject(c, "no date in the file shows whether the day or the month comes first; "+
			"set `date-order: dmy` or `date-order: mdy`")
	}
	return r.locale.DateOrder
}

// evidentDateOrder returns the only order in which s can be a date, or "" if s does not show an order.
func evidentDateOrder(s string) DateOrder {
	date, ok := parseYearLastDate(s)
	switch {
	case !ok:
		return ""
	case exceedsTwelve(date.first):
		return DayFirst
	case date.afterFirst == "." && len(date.year) == 4:
		// By convention, a date that is written as 03.04.2024 has its day first.
		return DayFirst
	case exceedsTwelve(date.second):
		return MonthFirst
	}
	return ""
}

// exceedsTwelve reports whether a number of one or two digits is too large to be a month.
func exceedsTwelve(digits string) bool {
	return len(digits) == 2 && digits > "12"
}
