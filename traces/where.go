package traces

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A filter holds the values that each column may have.
type filter map[string][]string

func parseWhere(terms []string) (filter, error) {
	f := filter{}
	for _, term := range terms {
		column, value, ok := strings.Cut(term, "=")
		if column = strings.ToLower(strings.TrimSpace(column)); !ok || column == "" {
			return nil, errors.New("--where " + term + ": write COLUMN=VALUE")
		}
		f[column] = append(f[column], strings.TrimSpace(value))
	}
	return f, nil
}

// bind returns a function that reports whether a table's present row passes.
func (f filter) bind(rows *table.Reader) func() bool {
	names := slices.Sorted(maps.Keys(f))
	columns := make([]table.Column, len(names))
	for i, name := range names {
		if columns[i] = rows.Column(name); columns[i] == table.Absent {
			rows.Failf("--where: there is no column %q; use one of %s", name, strings.Join(rows.Header(), ", "))
		}
	}
	return func() bool {
		for i, c := range columns {
			if !slices.Contains(f[names[i]], rows.Name(c)) {
				return false
			}
		}
		return true
	}
}
