package traces

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A filter selects the rows that meet all of its conditions.
type filter []*condition

// A condition holds the values that one column must have, or must not have.
type condition struct {
	column string

	// If any values are wanted, a cell must be one of them. A cell must not be an unwanted value.
	wanted   []string
	unwanted []string

	// matched holds the wanted and unwanted values that have occurred in any file.
	matched map[string]bool

	// seen holds the first few different values that the column has had, for a message.
	seen map[string]bool
}

// maxListedValues is the most values of a column that a message presents as the complete list.
const maxListedValues = 30

// parseFilter parses terms of the form COLUMN=VALUE and COLUMN!=VALUE.
func parseFilter(terms []string) (filter, error) {
	var f filter
	for _, term := range terms {
		column, value, ok := strings.Cut(term, "=")
		column, negated := strings.CutSuffix(strings.TrimSpace(column), "!")
		column = strings.TrimSpace(column)
		value = strings.TrimSpace(value)
		if !ok || !isColumnName(column) {
			return nil, fmt.Errorf("`where` %s: write COLUMN=VALUE or COLUMN!=VALUE", term)
		}
		c := f.conditionOn(column)
		if negated {
			c.unwanted = append(c.unwanted, value)
		} else {
			c.wanted = append(c.wanted, value)
		}
	}
	return f, nil
}

// isColumnName reports whether a text could find a column, and holds no part of an operator such as >=.
func isColumnName(text string) bool {
	return isOneOf(text, text) && !strings.ContainsAny(text, "<>~!")
}

// conditionOn returns the filter's condition on a column, and first adds one if there is none.
func (f *filter) conditionOn(column string) *condition {
	for _, c := range *f {
		if strings.EqualFold(c.column, column) {
			return c
		}
	}
	c := &condition{column: column, matched: map[string]bool{}, seen: map[string]bool{}}
	*f = append(*f, c)
	return c
}

// A boundFilter is a filter whose columns have been found in one table.
type boundFilter struct {
	conditions filter
	rows       *table.Reader

	// columns holds the column of each condition.
	columns []table.Column
}

// bind finds the columns of the filter in a table. A condition names a column, or else a field that comes from one.
func (f filter) bind(rows *table.Reader, sources *sourceSet) boundFilter {
	bound := boundFilter{conditions: f, rows: rows}
	for _, c := range f {
		column := rows.Column(c.column)
		if column == table.Absent {
			if named, ok := fieldNamed(c.column); ok && sources[named].isColumn() {
				column = sources[named].left.column
			}
		}
		if column == table.Absent {
			rows.Failf("`where`: there is no column %q; use one of %s", c.column, listColumns(rows.Header()))
		}
		bound.columns = append(bound.columns, column)
	}
	return bound
}

// selectsRow reports whether the table's current row meets every condition.
func (f *boundFilter) selectsRow() bool {
	selected := true
	// Every condition sees every row, so that each learns which values its column has.
	for i, c := range f.conditions {
		if !c.admits(f.rows.Name(f.columns[i])) {
			selected = false
		}
	}
	return selected
}

// admits reports whether a cell meets the condition, and records that the column has the cell's value.
func (c *condition) admits(cell string) bool {
	// Slurm adds to the state CANCELLED who cancelled the job. A value may match with or without that.
	short := cell
	if strings.HasPrefix(cell, "CANCELLED by ") {
		short = "CANCELLED"
	}
	if len(c.seen) <= maxListedValues && !c.seen[short] {
		c.seen[strings.Clone(short)] = true
	}
	isWanted := c.match(c.wanted, cell, short)
	isUnwanted := c.match(c.unwanted, cell, short)
	return (isWanted || len(c.wanted) == 0) && !isUnwanted
}

// match reports whether any of the values equals a cell or its short form, and marks such values as matched.
func (c *condition) match(values []string, cell, short string) bool {
	found := false
	for _, value := range values {
		if value == cell || value == short {
			c.matched[value] = true
			found = true
		}
	}
	return found
}

// checkMatched reports a value that no row has had, and that is therefore most likely mistyped.
func (f filter) checkMatched() error {
	for _, c := range f {
		if len(c.seen) == 0 {
			continue
		}
		for _, value := range slices.Concat(c.wanted, c.unwanted) {
			if !c.matched[value] {
				return c.unmatchedError(value)
			}
		}
	}
	return nil
}

func (c *condition) unmatchedError(value string) error {
	seen := slices.Sorted(maps.Keys(c.seen))
	verb := "are"
	if len(seen) > maxListedValues {
		verb = "include"
	}
	return fmt.Errorf("`where`: no row has %q under %s; the values there %s %.60q", value, c.column, verb, seen)
}
