package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeLayouts are the spellings of a date and time, once any numeric date has
// been put in ISO order.
var timeLayouts = func() (layouts []string) {
	for _, date := range []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006"} {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ""} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
				layouts = append(layouts, date+clock+zone)
			}
		}
	}
	return append(layouts, "20060102T150405", "20060102T150405Z07", "20060102 150405", "20060102_150405", "20060102-150405")
}()

var yearLast = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d),?( .*)?$`)

// Time returns a cell as seconds: a number as it stands, a date as Unix time.
// A date without a zone is in UTC. Numbers too large for Unix seconds are Unix
// milli-, micro- or nanoseconds.
func (r *Reader) Time(c Column) float64 {
	s := r.Text(c)
	if at, ok := compactTime(s); ok {
		return at
	}
	if len(s) < 8 || s[4] != '-' {
		if x, ok := r.seconds(c); ok {
			return UnixSeconds(x)
		}
		if date := yearLast.FindStringSubmatch(s); date != nil {
			s = r.yearFirst(c, date)
		}
	}
	if t, err := time.Parse(r.timeLayout, s); err == nil && s != "" {
		return unixSeconds(t)
	}
	for _, r.timeLayout = range timeLayouts {
		if t, err := time.Parse(r.timeLayout, s); err == nil {
			return unixSeconds(t)
		}
	}
	r.Reject(c, "write seconds, or a date and time such as 2024-03-31 14:05:00")
	return 0
}

// LargestUnixTime is far in the future as Unix seconds, and long past as Unix milliseconds.
const LargestUnixTime = 1e11

// UnixSeconds returns a time that may be in Unix milli-, micro- or nanoseconds as seconds.
func UnixSeconds(x float64) float64 {
	for range 3 {
		if x >= LargestUnixTime {
			x /= 1000
		}
	}
	return x
}

// compactTime reads the likes of 20240304100000 and 202403041000. As Unix
// milliseconds these would be in the 27th century and in the 1970s.
func compactTime(s string) (float64, bool) {
	const layout = "20060102150405"
	if len(s) != 12 && len(s) != 14 || !strings.HasPrefix(s, "20") && !strings.HasPrefix(s, "19") {
		return 0, false
	}
	t, err := time.Parse(layout[:len(s)], s)
	return unixSeconds(t), err == nil
}

func unixSeconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

func (r *Reader) yearFirst(c Column, date []string) string {
	day, month, year := date[1], date[3], date[4]
	if r.locale.DateOrder == "" {
		r.locale.DateOrder = r.search(c, dateOrder)
	}
	if r.locale.DateOrder == "" {
		r.Reject(c, "no date in the file shows whether the day or the month comes first; set `date-order: dmy` or `date-order: mdy`")
	}
	if r.locale.DateOrder == "mdy" {
		day, month = month, day
	}
	if len(year) == 2 {
		year = "20" + year
	}
	return fmt.Sprintf("%s-%s-%s%s", year, month, day, date[5])
}

// dateOrder returns the only order in which s can be a date, if any.
func dateOrder(s string) string {
	date := yearLast.FindStringSubmatch(s)
	if date == nil {
		return ""
	}
	pastDecember := func(part string) bool { return len(part) == 2 && part > "12" }
	switch {
	case pastDecember(date[1]), date[2] == "." && len(date[4]) == 4:
		return "dmy"
	case pastDecember(date[3]):
		return "mdy"
	}
	return ""
}

// Duration returns a cell as seconds, from a number, from [D-]H:MM:SS or from
// the likes of 1h30m.
func (r *Reader) Duration(c Column) float64 {
	x, ok := r.seconds(c)
	if !ok {
		r.Reject(c, "write a finite number of seconds, or [days-]hours:minutes:seconds")
	} else if x < 0 {
		r.Reject(c, "a duration cannot be negative; correct or remove the row")
	}
	return x
}

func (r *Reader) seconds(c Column) (float64, bool) {
	if x, ok := clockSeconds(r.Text(c)); ok {
		return x, true
	}
	if x, ok := r.number(c); ok {
		return x, true
	}
	d, err := time.ParseDuration(strings.ReplaceAll(r.Text(c), " ", ""))
	return d.Seconds(), err == nil
}

func clockSeconds(s string) (float64, bool) {
	if strings.Count(s, ":") != 2 {
		return 0, false
	}
	days, clock, hasDays := strings.Cut(s, "-")
	if !hasDays {
		days, clock = "0", s
	}
	hours, rest, _ := strings.Cut(clock, ":")
	minutes, seconds, _ := strings.Cut(rest, ":")
	total := 0.0
	for i, part := range [...]string{days, hours, minutes} {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return 0, false
		}
		total += float64(n) * [...]float64{86400, 3600, 60}[i]
	}
	x, ok := Finite(strings.Replace(seconds, ",", ".", 1))
	return total + x, ok && x >= 0
}
