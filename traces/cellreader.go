package traces

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A cellReader gives the value of each field in the current row of a table.
// It records any error in the table, whose Err method returns the first.
type cellReader struct {
	rows    *table.Reader
	sources sourceSet
	format  *formatSpec

	// timeUnit is the unit that the user gave for times that are plain numbers.
	timeUnit TimeUnit

	// Each field that has a source is in columns if the source is one column, and otherwise in computed.
	// The columns are in the table's order, and the current row is wide enough for the first inRow of them.
	columns  []fieldColumn
	computed []field
	inRow    int

	// texts and present hold the results of the methods text and has for the current row.
	texts   [numFields]string
	present [numFields]bool
}

// A fieldColumn is a field that comes from one column.
type fieldColumn struct {
	field   field
	column  table.Column
	numeric bool
}

// useSource makes loadRow read a field, and marks the columns of the field's source as in use.
func (c *cellReader) useSource(f field) {
	s := c.sources[f]
	numeric := f.kind() != kindText
	c.rows.Use(s.left.column, numeric)
	c.rows.Use(s.right.column, numeric)
	if s.isColumn() {
		c.columns = append(c.columns, fieldColumn{field: f, column: s.left.column, numeric: numeric})
		slices.SortFunc(c.columns, func(a, b fieldColumn) int { return cmp.Compare(a.column, b.column) })
	} else {
		c.computed = append(c.computed, f)
		c.texts[f] = s.left.text
	}
}

// loadRow finds the fields in the table's current row. One loop over the columns in use
// is much faster than following a field's source whenever the parser asks about the field.
func (c *cellReader) loadRow() {
	// A column beyond the end of this row and of the row before it is already empty.
	inLastRow := c.inRow
	c.inRow = 0
	for i, source := range c.columns {
		if int(source.column) < c.rows.Width() {
			c.inRow++
		} else if i >= inLastRow {
			break
		}
		cell := c.rows.Text(source.column)
		switch {
		case cell == "":
			c.texts[source.field] = ""
			c.present[source.field] = false
		case source.numeric:
			c.present[source.field] = startsWithDigit(cell) || !isWordForMissing(cell)
		default:
			c.texts[source.field] = c.rows.Name(source.column)
		}
	}
	for _, f := range c.computed {
		c.present[f] = !c.lacks(c.sources[f].left.column) && !c.lacks(c.sources[f].right.column)
	}
}

// text returns a field of kindText, which is empty if the field has no source.
func (c *cellReader) text(f field) string { return c.texts[f] }

// has reports whether the row has a value for a field that is a number or a time.
func (c *cellReader) has(f field) bool { return c.present[f] }

// startsWithMinus reports whether a field that the row has is written with a minus sign in front.
func (c *cellReader) startsWithMinus(f field) bool {
	s := c.sources[f]
	text := s.left.text
	if s.isColumn() {
		text = c.rows.Name(s.left.column)
	}
	return strings.HasPrefix(text, "-")
}

// lacks reports whether the table has a column, and the row has no value in that column.
func (c *cellReader) lacks(column table.Column) bool {
	return column != table.Absent && isMissing(c.rows.Text(column))
}

// isMissing reports whether a log's cell stands for no value.
func isMissing(cell string) bool {
	return cell == "" || (!startsWithDigit(cell) && isWordForMissing(cell))
}

func isWordForMissing(cell string) bool {
	// Lowering the case of a long cell, such as a list of resources, would copy it for every row.
	if len(cell) > len("unknown") {
		return false
	}
	switch strings.ToLower(cell) {
	case "unknown", "none", "null", "nat", "n/a", "na", "-", `\n`:
		return true
	}
	return false
}
