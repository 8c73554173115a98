package traces

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/selector"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// A filter holds the conditions of one setting that selects rows.
type filter struct {
	setting    string
	conditions []*condition
}

// A condition is a [selector.Condition] that remembers what its column has held, so as to catch typing errors.
type condition struct {
	selector.Condition

	// unmatched holds the wanted and unwanted values that have not occurred in any file so far.
	unmatched []string

	// seen holds the first few different values that the column has had, for a message.
	seen map[string]bool
}

// maxListedValues is the most values of a column that a message presents as the complete list.
const maxListedValues = 30

// parseFilter parses a setting's terms, which have the form COLUMN=VALUE or COLUMN!=VALUE.
func parseFilter(setting string, terms []string) (filter, error) {
	parsed, err := selector.Parse(setting, terms)
	f := filter{setting: setting}
	for _, c := range parsed {
		values := slices.Concat(c.Wanted, c.Unwanted)
		f.conditions = append(f.conditions, &condition{Condition: c, unmatched: values, seen: map[string]bool{}})
	}
	return f, err
}

// A rowSelection holds the filters of the settings where, rigid and pinned, for one table.
type rowSelection struct {
	where, rigid, pinned boundFilter
}

func (tr *traceReader) bindSelection(rows *table.Reader, sources *sourceSet) *rowSelection {
	return &rowSelection{
		where:  tr.where.bind(rows, sources),
		rigid:  tr.rigid.bind(rows, sources),
		pinned: tr.pinned.bind(rows, sources),
	}
}

// selectRow returns the elasticity that the filters give to the table's current row, and whether they admit the row.
func (s *rowSelection) selectRow() (elasticity job.Elasticity, admitted bool) {
	if s.rigid.countMet() > 0 {
		elasticity = job.Rigid
	}
	if s.pinned.countMet() > 0 {
		elasticity = job.Pinned
	}
	return elasticity, s.where.countMet() == len(s.where.conditions)
}

// A boundFilter is a filter whose columns have been found in one table.
type boundFilter struct {
	filter
	rows *table.Reader

	// columns holds the column of each condition.
	columns []table.Column
}

// bind finds the columns of the filter in a table. A condition names a column, or else a field that comes from one.
func (f filter) bind(rows *table.Reader, sources *sourceSet) boundFilter {
	bound := boundFilter{filter: f, rows: rows}
	for _, c := range f.conditions {
		column := rows.Column(c.Column)
		if column == table.Absent {
			if named, ok := fieldNamed(c.Column); ok && sources[named].isColumn() {
				column = sources[named].left.column
			}
		}
		if column == table.Absent {
			rows.Failf("`%s`: there is no column %q; use one of %s", f.setting, c.Column, listColumns(rows.Header()))
		}
		bound.columns = append(bound.columns, column)
	}
	return bound
}

// countMet returns the number of conditions that the table's current row meets.
// Every condition sees every row, so that each learns which values its column has.
func (f *boundFilter) countMet() int {
	met := 0
	for i, c := range f.conditions {
		cell := f.rows.Name(f.columns[i])
		c.observe(cell)
		if c.Admits(cell) {
			met++
		}
	}
	return met
}

// observe records that the column has a cell's value.
func (c *condition) observe(cell string) {
	if len(c.unmatched) == 0 {
		return
	}
	if short := selector.ShortForm(cell); len(c.seen) <= maxListedValues && !c.seen[short] {
		c.seen[strings.Clone(short)] = true
	}
	c.unmatched = slices.DeleteFunc(c.unmatched, func(value string) bool { return selector.Matches(value, cell) })
}

// checkMatched reports a value that no row has had, and that is therefore most likely mistyped.
func (f filter) checkMatched() error {
	for _, c := range f.conditions {
		if len(c.seen) == 0 || len(c.unmatched) == 0 {
			continue
		}
		seen := slices.Sorted(maps.Keys(c.seen))
		verb := "are"
		if len(seen) > maxListedValues {
			verb = "include"
		}
		return fmt.Errorf("`%s`: no row has %q under %s; the values there %s %.60q",
			f.setting, c.unmatched[0], c.Column, verb, seen)
	}
	return nil
}
