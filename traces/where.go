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

// A condition holds the values that one column must, or must not, have.
type condition struct {
	column   string
	wanted   []string // If there are any, the column must have one of them.
	unwanted []string

	// These gather, over all files, which of those values occur and a sample of those that the column has.
	matched, values map[string]bool
}

const mostListedValues = 30

// parseFilter parses terms of the form COLUMN=VALUE and COLUMN!=VALUE.
func parseFilter(terms []string) (f filter, err error) {
	for _, term := range terms {
		column, value, ok := strings.Cut(term, "=")
		column, negated := strings.CutSuffix(strings.TrimSpace(column), "!")
		column, value = strings.TrimSpace(column), strings.TrimSpace(value)
		if !ok || !table.NewHeader([]string{column}).Has(column) || strings.ContainsAny(column, "<>~!") {
			return nil, fmt.Errorf("`where` %s: write COLUMN=VALUE or COLUMN!=VALUE", term)
		}
		i := slices.IndexFunc(f, func(c *condition) bool { return strings.EqualFold(c.column, column) })
		if i < 0 {
			i = len(f)
			f = append(f, &condition{column: column, matched: map[string]bool{}, values: map[string]bool{}})
		}
		if negated {
			f[i].unwanted = append(f[i].unwanted, value)
		} else {
			f[i].wanted = append(f[i].wanted, value)
		}
	}
	return f, nil
}

// bind returns a function that reports whether a table's present row is selected.
// A condition names a column, or else a field that comes from one.
func (f filter) bind(rows *table.Reader, all *sources) func() bool {
	columns := make([]table.Column, len(f))
	for i, c := range f {
		columns[i] = rows.Column(c.column)
		if field, ok := fieldNamed(c.column); columns[i] == table.Absent && ok && all[field].isColumn() {
			columns[i] = all[field].left.column
		}
		if columns[i] == table.Absent {
			rows.Failf("`where`: there is no column %q; use one of %s", c.column, listColumns(rows.Header()))
		}
	}
	return func() bool {
		selected := true
		for i, c := range f { // Every condition sees every row, so that each knows its column's values.
			selected = c.admits(rows.Name(columns[i])) && selected
		}
		return selected
	}
}

func (c *condition) admits(cell string) bool {
	short := cell
	if strings.HasPrefix(cell, "CANCELLED by ") { // Slurm adds who cancelled the job.
		short = "CANCELLED"
	}
	if len(c.values) <= mostListedValues && !c.values[short] {
		c.values[strings.Clone(short)] = true
	}
	matches := func(values []string) (found bool) {
		for _, value := range values {
			if value == cell || value == short {
				c.matched[value], found = true, true
			}
		}
		return found
	}
	wanted, unwanted := matches(c.wanted), matches(c.unwanted)
	return (wanted || len(c.wanted) == 0) && !unwanted
}

// unmatched reports a value that no row has had. It is most likely mistyped.
func (f filter) unmatched() error {
	for _, c := range f {
		for _, value := range slices.Concat(c.wanted, c.unwanted) {
			if c.matched[value] || len(c.values) == 0 {
				continue
			}
			values, verb := slices.Sorted(maps.Keys(c.values)), "are"
			if len(values) > mostListedValues {
				verb = "include"
			}
			return fmt.Errorf("`where`: no row has %q under %s; the values there %s %.60q", value, c.column, verb, values)
		}
	}
	return nil
}
