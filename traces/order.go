package traces

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// order sorts the records and gives each an id of its own.
func (t *Trace) order() error {
	if len(t.Records) == 0 {
		return nil
	}
	sort.Slice(t.Records, func(i, k int) bool { // which, unlike slices.SortFunc, copies no record to compare it
		a, b := &t.Records[i], &t.Records[k]
		switch {
		case a.Submit != b.Submit:
			return a.Submit < b.Submit
		case len(a.ID) != len(b.ID): // puts numbers in their order
			return len(a.ID) < len(b.ID)
		case a.ID != b.ID:
			return a.ID < b.ID
		}
		return scrambled(a) < scrambled(b)
	})
	first := &t.Records[0]
	lines := make(map[string]int32, len(t.Records))
	for i := range t.Records {
		r := &t.Records[i]
		if r.Submit-first.Submit > MaxSpan || r.Duration > MaxSpan {
			return t.fault(r, fmt.Errorf("it lasts, or comes after the job on line %d, more than 20 years, which is %w", first.Line, table.ErrLimit))
		}
		if r.ID == "" {
			r.ID = strconv.Itoa(i + 1)
		}
		for id, attempt := r.ID, 2; lines[r.ID] != 0; attempt++ {
			if t.Format != "sacct" {
				return t.fault(r, fmt.Errorf("the job on line %d has the same id; give each job its own", lines[id]))
			}
			r.ID = fmt.Sprintf("%s#%d", id, attempt) // Slurm requeues jobs and reuses ids
		}
		lines[r.ID] = r.Line
	}
	return nil
}

// convertDays turns a spreadsheet's dates, which count days from 1900, into Unix times.
func (t *Trace) convertDays(unit string) error {
	const unixEpoch, year2010, year2050, day = 25569, 40179, 54789, 86400
	fractional := func(r job.Record) bool { return r.Submit != math.Trunc(r.Submit) }
	noDate := func(r job.Record) bool { return r.Submit < year2010 || r.Submit > year2050 }
	if unit == "" && !slices.ContainsFunc(t.Records, noDate) && slices.ContainsFunc(t.Records, fractional) {
		return t.fault(&t.Records[0], errors.New("the times could be seconds, or a spreadsheet's dates; pass --time-unit seconds or --time-unit days"))
	}
	for i := 0; i < len(t.Records) && unit == "days"; i++ {
		r := &t.Records[i]
		r.Submit, r.Queued = math.Round((r.Submit-unixEpoch)*day), math.Round(r.Queued*day)
	}
	return nil
}

// scrambled orders jobs that have no ids and came at the same time. The order must
// not depend on that of the rows, nor tell policies which job is shorter.
func scrambled(r *job.Record) uint64 {
	return seed.Mix(math.Float64bits(r.Duration), math.Float64bits(r.Work), uint64(r.Request.Workers), uint64(r.Request.PS), seed.Text(r.Model), seed.Text(r.User))
}
