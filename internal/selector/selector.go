// Package selector parses and applies terms of the form COLUMN=VALUE and COLUMN!=VALUE.
package selector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A Condition holds all the terms about one column.
type Condition struct {
	Column string

	// If any values are wanted, a cell must be one of them. A cell must not be an unwanted value.
	Wanted   []string
	Unwanted []string
}

// Parse returns a condition for each column that the terms name. An error names the setting that had the terms.
func Parse(setting string, terms []string) ([]Condition, error) {
	var conditions []Condition
	for _, term := range terms {
		column, value, ok := strings.Cut(term, "=")
		column, negated := strings.CutSuffix(strings.TrimSpace(column), "!")
		column = strings.TrimSpace(column)
		value = strings.TrimSpace(value)
		isName := SameColumn(column, column) // A text of nothing but punctuation matches no column, not even itself.
		if !ok || !isName || strings.ContainsAny(column, "<>~!") {
			return nil, fmt.Errorf("`%s` %s: write COLUMN=VALUE or COLUMN!=VALUE", setting, term)
		}
		i := slices.IndexFunc(conditions, func(c Condition) bool { return strings.EqualFold(c.Column, column) })
		if i < 0 {
			i = len(conditions)
			conditions = append(conditions, Condition{Column: column})
		}
		if negated {
			conditions[i].Unwanted = append(conditions[i].Unwanted, value)
		} else {
			conditions[i].Wanted = append(conditions[i].Wanted, value)
		}
	}
	return conditions, nil
}

// SameColumn reports whether a column has one of some names, which are separated by bars.
// Case and punctuation do not matter.
func SameColumn(column, names string) bool {
	return table.NewHeader([]string{column}).Has(names)
}

// Admits reports whether a cell meets the condition.
func (c *Condition) Admits(cell string) bool {
	matches := func(value string) bool { return Matches(value, cell) }
	isWanted := len(c.Wanted) == 0 || slices.ContainsFunc(c.Wanted, matches)
	return isWanted && !slices.ContainsFunc(c.Unwanted, matches)
}

// Matches reports whether a value equals a cell or the cell's short form.
func Matches(value, cell string) bool {
	return value == cell || value == ShortForm(cell)
}

// ShortForm returns a cell without the user that Slurm adds to the state CANCELLED.
func ShortForm(cell string) string {
	if strings.HasPrefix(cell, "CANCELLED by ") {
		return "CANCELLED"
	}
	return cell
}
