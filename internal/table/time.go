package table

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// timeLayouts lists the spellings of a date and time, once any numeric date has been put with its year first.
var timeLayouts = makeTimeLayouts()

func makeTimeLayouts() []string {
	dates := []string{
		"2006-1-2", "2006/1/2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006",
	}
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
	return append(layouts,
		"20060102T150405", "20060102T150405Z07", "20060102 150405", "20060102_150405", "20060102-150405")
}

// Time returns a cell as seconds. A number is returned as it stands, unless [UnixSeconds] finds that it is
// in a smaller unit. A date is returned as Unix time, and is in UTC if it has no zone.
func (r *Reader) Time(c Column) float64 {
	s := r.Text(c)
	if seconds, ok := parseCompactTime(s); ok {
		return seconds
	}
	if !startsWithYear(s) {
		if x, ok := r.parseSeconds(c); ok {
			return UnixSeconds(x)
		}
		if date, ok := parseYearLastDate(s); ok {
			s = date.yearFirst(r.dateOrder(c))
		}
	}
	t, ok := r.parseDate(s)
	if !ok {
		r.Reject(c, "write seconds, or a date and time such as 2024-03-31 14:05:00")
		return 0
	}
	return secondsSinceEpoch(t)
}

// startsWithYear reports whether s starts as an ISO date does, with a dash after four characters.
func startsWithYear(s string) bool {
	return len(s) >= len("2006-1-2") && s[len("2006")] == '-'
}

// parseDate parses a date and time in any of the timeLayouts. The dates of a table are usually
// all spelled alike, so parseDate first tries the layout of the previous date.
func (r *Reader) parseDate(s string) (time.Time, bool) {
	if t, ok := parseAsRFC3339(s); ok {
		return t, true
	}
	if t, err := time.Parse(r.timeLayout, s); err == nil && s != "" {
		return t, true
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			r.timeLayout = layout
			return t, true
		}
	}
	return time.Time{}, false
}

// parseAsRFC3339 parses the commonest spellings, 2024-03-31T14:05:00 and 2024-03-31 14:05:00. It completes them
// as RFC 3339, which the time package parses several times as fast as any other layout.
func parseAsRFC3339(s string) (t time.Time, ok bool) {
	const dateEnd = len(time.DateOnly)
	if len(s) != len(time.DateTime) || !startsWithYear(s) || (s[dateEnd] != 'T' && s[dateEnd] != ' ') {
		return t, false
	}
	var text [len(time.DateTime + "Z")]byte
	copy(text[:], s)
	text[dateEnd] = 'T'
	text[len(s)] = 'Z'
	err := t.UnmarshalText(text[:])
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

// parseCompactTime parses times such as 20240304100000 and 202403041000. These are not taken for
// Unix milliseconds, as which they would be in the 27th century and in the 1970s.
func parseCompactTime(s string) (float64, bool) {
	const (
		toSeconds = "20060102150405"
		toMinutes = "200601021504"
	)
	if len(s) != len(toSeconds) && len(s) != len(toMinutes) {
		return 0, false
	}
	if !strings.HasPrefix(s, "20") && !strings.HasPrefix(s, "19") {
		return 0, false
	}
	t, err := time.Parse(toSeconds[:len(s)], s)
	return secondsSinceEpoch(t), err == nil
}

func secondsSinceEpoch(t time.Time) float64 {
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

// A yearLastDate is a date such as 03/04/2024 10:00, in which either the day or the month may come first.
type yearLastDate struct {
	first     string
	separator string
	second    string
	year      string
	clock     string
}

var yearLastPattern = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d),?( .*)?$`)

func parseYearLastDate(s string) (yearLastDate, bool) {
	match := yearLastPattern.FindStringSubmatch(s)
	if match == nil {
		return yearLastDate{}, false
	}
	return yearLastDate{first: match[1], separator: match[2], second: match[3], year: match[4], clock: match[5]}, true
}

// yearFirst returns the date written as year-month-day, followed by any time of day.
func (d yearLastDate) yearFirst(order DateOrder) string {
	day, month := d.first, d.second
	if order == MonthFirst {
		day, month = month, day
	}
	year := d.year
	if len(year) == 2 {
		year = "20" + year
	}
	return fmt.Sprintf("%s-%s-%s%s", year, month, day, d.clock)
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
	case date.separator == "." && len(date.year) == 4:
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
