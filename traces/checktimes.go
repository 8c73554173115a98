package traces

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A durationCheck compares the durations that a table states with its start and end times.
// A column called duration holds the wait as well as the run in some logs, and such a log is refused.
type durationCheck struct {
	// verified tells that some duration agrees with its start and end, so that the durations are in seconds.
	verified bool

	// contradiction describes the first duration that does not agree with its start and end.
	contradiction error

	// capped counts the durations that the log has cut off at the job's time limit.
	capped int
}

// observe compares the duration in the current row with the job's start and end.
func (c *durationCheck) observe(p *parser, t *timeline, duration float64) {
	tolerance := 2.0 * table.Second
	if isWholeMinute(t.start) && isWholeMinute(t.end) {
		// The times may have lost their seconds.
		tolerance = table.Minute
	}
	excess := duration - (t.end - t.start)
	if excess < -tolerance && p.has(fieldSuspended) {
		excess += p.duration(fieldSuspended)
	}
	offByAnHour := math.Abs(math.Abs(excess)-table.Hour) <= tolerance

	switch {
	case math.Abs(excess) <= tolerance, offByAnHour && maySpanClockChange(t.start, t.end):
		c.verified = true
	case excess < 0 && duration == p.timeLimit() && duration > 0:
		c.capped++
	case c.contradiction == nil:
		c.contradiction = p.contradictionError(duration, t.end-t.start)
	}
}

// add takes in the evidence of later rows.
func (c *durationCheck) add(later durationCheck) {
	c.verified = c.verified || later.verified
	c.contradiction = cmp.Or(c.contradiction, later.contradiction)
	c.capped += later.capped
}

// isWholeMinute reports whether a time is a multiple of a minute. It avoids [math.Mod], which is slow for Unix times.
func isWholeMinute(seconds float64) bool {
	return seconds == math.Trunc(seconds/table.Minute)*table.Minute
}

// contradictionError says that the duration in the current row is not the time between the job's start and end.
func (p *parser) contradictionError(duration, startToEnd float64) error {
	start := p.sources[fieldStart]
	end := p.sources[fieldEnd]
	useStartAndEnd := columnSetting(fieldDuration, noSource)
	if start.isColumn() && end.isColumn() {
		useStartAndEnd = columnSetting(fieldDuration, end.String()+"-"+start.String())
	}
	err := fmt.Errorf("%v gives %.10g s, but the job's start and end are %.10g s apart; "+
		"set %s to go by the start and end, or %s to go by %[1]v",
		p.sources[fieldDuration], duration, startToEnd, useStartAndEnd, columnSetting(fieldEnd, noSource))
	return p.trace.lineError(p.rows.Line(), err)
}

// addNotes tells of the durations that were cut off at a time limit.
func (c *durationCheck) addNotes(p *parser) {
	if c.capped > 0 {
		p.trace.notef("%d jobs ended after their time limits, and last as long as those, as %v says.",
			c.capped, p.sources[fieldDuration])
	}
}

// clockChangeMonths lists the months in which countries change to or from daylight saving time.
var clockChangeMonths = []time.Month{time.March, time.April, time.September, time.October, time.November}

// maySpanClockChange reports whether two local times may lie on either side of a change to or from daylight
// saving time. Such a change falls before 4 a.m. on a Sunday, in one of the clockChangeMonths.
func maySpanClockChange(start, end float64) bool {
	const (
		latestChange = 4 * table.Hour
		year         = 366 * table.Day
	)
	first, last := min(start, end), max(start, end)
	if first < firstDate {
		return false
	}
	last = min(last, first+year)
	for midnight := math.Floor(first/table.Day) * table.Day; midnight <= last; midnight += table.Day {
		date := time.Unix(int64(midnight), 0).UTC()
		mayChange := date.Weekday() == time.Sunday && slices.Contains(clockChangeMonths, date.Month())
		if mayChange && first < midnight+latestChange {
			return true
		}
	}
	return false
}

// checkUnits refuses times that are plain numbers, if they are as likely to be something other than seconds.
func (p *parser) checkUnits() error {
	records := p.trace.Records
	if p.lacksUnit(fieldSubmit) && maybeSpreadsheetDates(records) {
		return fmt.Errorf("the times could be seconds, or a spreadsheet's dates; set %s or %s",
			setting("time-unit", Seconds), setting("time-unit", Days))
	}
	if p.lacksUnit(fieldSubmit) && maybeDashlessDates(records) {
		return fmt.Errorf("the times could be seconds, or dates without their dashes; "+
			"set %s, or write them as 2024-03-31 14:00", setting("time-unit", Seconds))
	}
	if p.lacksUnit(fieldDuration) && !p.durationCheck.verified && !p.format.slurm && maybeMilliseconds(records) {
		return fmt.Errorf("most jobs would run for over a week, so %v may not be in seconds; set %s or %s",
			p.sources[fieldDuration], setting("time-unit", Milliseconds), setting("time-unit", Seconds))
	}
	return nil
}

// lacksUnit reports whether a field comes from a column whose name gives no unit.
func (p *parser) lacksUnit(f field) bool {
	return p.sources[f].isColumn() && p.sources[f].unit == unitUnstated
}

// maybeSpreadsheetDates reports whether every submission time is a spreadsheet's count of days for a date
// from 2010 to 2050, and some submission time has a fraction.
func maybeSpreadsheetDates(records []job.Record) bool {
	const (
		year2010 = 40179
		year2050 = 54789
	)
	hasFraction := false
	for i := range records {
		submit := records[i].Submit
		if submit < year2010 || submit > year2050 {
			return false
		}
		if submit != math.Trunc(submit) {
			hasFraction = true
		}
	}
	return hasFraction
}

// maybeDashlessDates reports whether every submission time spells a date.
func maybeDashlessDates(records []job.Record) bool {
	for i := range records {
		if !spellsDate(records[i].Submit) {
			return false
		}
	}
	return true
}

// spellsDate reports whether a number reads as a date from 2000 to 2049, such as 20240304 or 2024030410.
func spellsDate(x float64) bool {
	const (
		toDays  = "20060102"
		toHours = "2006010215"
	)
	digits := formatNumber(x)
	if len(digits) != len(toDays) && len(digits) != len(toHours) {
		return false
	}
	date, err := time.Parse(toHours[:len(digits)], digits)
	return err == nil && date.Year() >= 2000 && date.Year() < 2050
}

// maybeMilliseconds reports whether most jobs, and at least two, last for over a week. No cluster's typical job
// runs for that many seconds, but many run for that many milliseconds, which is ten minutes.
func maybeMilliseconds(records []job.Record) bool {
	const week = 7 * table.Day
	long := 0
	for i := range records {
		if records[i].Duration > week {
			long++
		} else if short := i + 1 - long; 2*short >= len(records) {
			return false
		}
	}
	return long > 1 && 2*long > len(records)
}
