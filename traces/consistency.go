package traces

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// consistency gathers what the rows of a table show of whether its columns mean what
// their names suggest, and refuses a table that could be read in two ways.
type consistency struct {
	verified      bool  // Some duration agrees with its start and end.
	contradiction error // This describes the first duration that does not.
	capped        int   // This counts the durations that a log has cut off at the job's time limit.

	// These describe the GPUs beside a column that counts nodes or replicas.
	replicas      table.Column
	firstSeveral  int // This is the first line with several replicas, or 0.
	first         size
	sized         int  // This counts the jobs that have both numbers.
	varies        bool // The number of replicas differs between jobs.
	proportional  bool // Every job has the same GPUs for each replica.
	fewerGPUs     bool // Some job has fewer GPUs than replicas.
	moreThanANode bool // Some job has more GPUs than any node does.
}

type size struct{ gpus, replicas float64 }

const (
	mostGPUsInNode = 16
	convincingJobs = 20 // Fewer jobs could have GPUs in proportion to their nodes by chance.
)

func (c *consistency) bind(p *parser) {
	c.replicas, c.proportional = table.Absent, true
	h, gpus := p.rows.Header(), p.sources[fieldGPUs]
	if !gpus.isColumn() || gpus.named || p.resources != nil {
		return
	}
	if alwaysTotal := table.NewHeader([]string{gpus.left.text}).Has("total_gpus|gpus_total|workers|num_replicas"); !alwaysTotal {
		c.replicas = h.Find(replicaColumns)
	}
}

// noteSize records the GPUs of the present row.
func (c *consistency) noteSize(p *parser, gpus int) {
	if c.replicas == table.Absent {
		return
	}
	replicas, ok := table.Finite(p.rows.Text(c.replicas))
	if !ok || replicas < 1 {
		return
	}
	s := size{float64(gpus), replicas}
	if c.first == (size{}) {
		c.first = s
	}
	if s.replicas > 1 && c.firstSeveral == 0 {
		c.firstSeveral = p.rows.Line()
	}
	c.sized++
	c.varies = c.varies || s.replicas != c.first.replicas
	c.proportional = c.proportional && s.gpus*c.first.replicas == c.first.gpus*s.replicas
	c.fewerGPUs = c.fewerGPUs || s.gpus < s.replicas
	c.moreThanANode = c.moreThanANode || s.gpus > mostGPUsInNode
}

func (c *consistency) oneGPUEach() bool { return c.proportional && c.first.gpus == c.first.replicas }

// checkGPUs refuses a column of GPUs that may be for each node, unless its values show that it is the total.
func (c *consistency) checkGPUs(p *parser) error {
	if c.firstSeveral == 0 {
		return nil
	}
	h := p.rows.Header()
	total := p.format.gpusAreTotal || c.moreThanANode || c.proportional && c.varies && c.sized >= convincingJobs ||
		c.oneGPUEach() && c.replicas == h.Find("workers")
	if total && !c.fewerGPUs {
		return nil
	}
	gpus, replicas := p.sources[fieldGPUs].left.text, h.Names[c.replicas]
	return &fault.LineError{Path: p.trace.Path, Line: c.firstSeveral, Err: fmt.Errorf(
		"%s may count the GPUs of each of a job's %s, or those of the whole job; set %s if it is the first, or %s if it is the second",
		gpus, replicas, columnSetting(fieldGPUs, gpus+"*"+replicas), columnSetting(fieldGPUs, gpus))}
}

// notes tells of what is odd but can be read in only one way.
func (c *consistency) notes(p *parser) (notes []string) {
	if c.capped > 0 {
		notes = append(notes, fmt.Sprintf("%d jobs ended after their time limits, and last as long as those, as %v says.",
			c.capped, p.sources[fieldDuration]))
	}
	if h := p.rows.Header(); c.firstSeveral > 0 && c.oneGPUEach() && c.replicas != h.Find("workers") {
		replicas := h.Names[c.replicas]
		notes = append(notes, fmt.Sprintf("%v equals %s for every job. If each of those has N GPUs, set %s.",
			p.sources[fieldGPUs], replicas, columnSetting(fieldGPUs, replicas+"*N")))
	}
	return notes
}

// between returns the time from a job's start to its end, less any for which it was suspended.
func (c *consistency) between(p *parser, start, end float64) float64 {
	if end < start {
		p.reject(fieldEnd, "it is before the start; correct the row, or export the times in UTC")
		return 0
	}
	if p.has(fieldSuspended) {
		return max(end-start-p.length(fieldSuspended), 0)
	}
	return end - start
}

// noteRun compares the present row's duration with its start and end.
func (c *consistency) noteRun(p *parser, start, end, duration float64) {
	tolerance := 2.0
	if math.Mod(start, 60) == 0 && math.Mod(end, 60) == 0 {
		tolerance = 60 // The times may have lost their seconds.
	}
	excess := duration - (end - start)
	if excess < -tolerance && p.has(fieldSuspended) {
		excess += p.length(fieldSuspended)
	}
	if math.Abs(excess) <= tolerance || math.Abs(math.Abs(excess)-3600) <= tolerance && mayChangeClocks(start, end) {
		c.verified = true
		return
	}
	if excess < 0 && duration == p.timeLimit() && duration > 0 {
		c.capped++
		return
	}
	if c.contradiction != nil {
		return
	}
	from, until := p.sources[fieldStart], p.sources[fieldEnd]
	useTimes := columnSetting(fieldDuration, "none")
	if from.isColumn() && until.isColumn() {
		useTimes = columnSetting(fieldDuration, until.String()+"-"+from.String())
	}
	c.contradiction = &fault.LineError{Path: p.trace.Path, Line: p.rows.Line(), Err: fmt.Errorf(
		"%v gives %.10g s, but the job's start and end are %.10g s apart; set %s to go by the start and end, or %s to go by %[1]v",
		p.sources[fieldDuration], duration, end-start, useTimes, columnSetting(fieldEnd, "none"))}
}

// mayChangeClocks reports whether two local times may lie on either side of a change to
// or from daylight saving time. Those fall early on a Sunday, in spring or in autumn.
func mayChangeClocks(start, end float64) bool {
	const day = 86400
	first, last := min(start, end), max(start, end)
	if first < firstDate {
		return false
	}
	months := []time.Month{time.March, time.April, time.September, time.October, time.November}
	for midnight := math.Floor(first/day) * day; midnight <= min(last, first+366*day); midnight += day {
		date := time.Unix(int64(midnight), 0).UTC()
		if date.Weekday() == time.Sunday && slices.Contains(months, date.Month()) && first < midnight+4*3600 {
			return true
		}
	}
	return false
}

// finish returns the reason, if any, not to trust what was read.
func (c *consistency) finish(p *parser) error {
	if len(p.trace.Records) > 0 && p.unit == "" {
		if err := c.checkUnits(p); err != nil {
			return p.trace.fault(&p.trace.Records[0], err)
		}
	}
	if c.contradiction != nil {
		return c.contradiction
	}
	return c.checkGPUs(p)
}

// checkUnits refuses plain numbers that are as likely to be something other than seconds.
func (c *consistency) checkUnits(p *parser) error {
	records := p.trace.Records
	count := func(counts func(*job.Record) bool) (n int) {
		for i := range records {
			if counts(&records[i]) {
				n++
			}
		}
		return n
	}
	unstated := func(f field) bool { return p.sources[f].isColumn() && p.sources[f].unit == 0 }
	const year2010, year2050 = 40179, 54789 // These are as a spreadsheet counts days.
	dayCounts := count(func(r *job.Record) bool { return r.Submit >= year2010 && r.Submit <= year2050 })
	fractions := count(func(r *job.Record) bool { return r.Submit != math.Trunc(r.Submit) })
	if unstated(fieldSubmit) && dayCounts == len(records) && fractions > 0 {
		return fmt.Errorf("the times could be seconds, or a spreadsheet's dates; set %s or %s",
			setting("time-unit", "seconds"), setting("time-unit", "days"))
	}
	if unstated(fieldSubmit) && !slices.ContainsFunc(records, func(r job.Record) bool { return !spellsDate(r.Submit) }) {
		return fmt.Errorf("the times could be seconds, or dates without their dashes; set %s, or write them as 2024-03-31 14:00",
			setting("time-unit", "seconds"))
	}
	// No cluster's typical job runs for a week, but many run for as many milliseconds, which is ten minutes.
	const week = 7 * 86400
	long := count(func(r *job.Record) bool { return r.Duration > week })
	if unstated(fieldDuration) && !c.verified && !p.slurm && long > 1 && 2*long > len(records) {
		return fmt.Errorf("most jobs would run for over a week, so %v may not be in seconds; set %s or %s",
			p.sources[fieldDuration], setting("time-unit", "milliseconds"), setting("time-unit", "seconds"))
	}
	return nil
}

// spellsDate reports whether a number reads as a date of this century, such as 20240304 or 2024030410.
func spellsDate(x float64) bool {
	const layout = "2006010215"
	digits := strconv.FormatFloat(x, 'f', -1, 64)
	if len(digits) != 8 && len(digits) != 10 {
		return false
	}
	date, err := time.Parse(layout[:len(digits)], digits)
	return err == nil && date.Year() >= 2000 && date.Year() < 2050
}
