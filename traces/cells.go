package traces

import (
	"math"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A cellReader gives the value of each field in a table's present row.
type cellReader struct {
	rows    *table.Reader
	sources sources
	slurm   bool
	unit    string // This is the user's word for the unit of plain numbers that are times.
}

// missing reports whether a log's cell stands for no value.
func missing(cell string) bool {
	if cell == "" || startsWithDigit(cell) {
		return cell == ""
	}
	switch strings.ToLower(cell) {
	case "unknown", "none", "null", "nat", "n/a", "na", "-", `\n`:
		return true
	}
	return false
}

// has reports whether the row has a value for a field.
func (c *cellReader) has(f field) bool {
	s := c.sources[f]
	if s == nil {
		return false
	}
	lacks := func(o operand) bool { return o.column != table.Absent && missing(c.rows.Text(o.column)) }
	return !lacks(s.left) && !lacks(s.right)
}

func (c *cellReader) reject(f field, advice string) {
	s := c.sources[f]
	column := s.left.column
	if s.right.column != table.Absent && (column == table.Absent || missing(c.rows.Text(s.right.column))) {
		column = s.right.column
	}
	c.rows.Reject(column, advice)
}

func (c *cellReader) text(f field) string {
	switch s := c.sources[f]; {
	case s == nil:
		return ""
	case s.isColumn():
		return c.rows.Name(s.left.column)
	default:
		return s.left.text
	}
}

// evaluate returns a field's value, with its operands' cells read by two functions.
func (c *cellReader) evaluate(f field, left, right func(table.Column) float64) float64 {
	s := c.sources[f]
	x, y := s.left.number, s.right.number
	if s.left.column != table.Absent {
		x = left(s.left.column)
	}
	if s.right.column != table.Absent {
		y = right(s.right.column)
	}
	value := s.apply(x, y)
	if math.IsNaN(value) || math.IsInf(value, 0) || value < 0 && fields[f].kind != kindInstant {
		c.rows.Failf("%s is %v = %g, which cannot be; correct the row or the `column`", fields[f].name(), s, value)
		return 0
	}
	return value
}

// instant returns a field as Unix time, or as seconds since the trace's origin.
func (c *cellReader) instant(f field) float64 {
	switch s := c.sources[f]; {
	case s.isColumn():
		return c.instantIn(s.left.column, s.unit)
	case s.operator == '+' || s.operator == '-':
		return c.evaluate(f, c.instantCell, c.lengthCell)
	default:
		return table.UnixSeconds(c.evaluate(f, c.rows.Number, c.rows.Number))
	}
}

func (c *cellReader) instantCell(column table.Column) float64 { return c.instantIn(column, 0) }

// instantIn reads a cell whose plain numbers count units of so many seconds, if that is not 0.
func (c *cellReader) instantIn(column table.Column, unit float64) float64 {
	const unixEpochDay, day = 25569, 86400 // A spreadsheet counts days from 1900.
	if unit == 0 && c.unit == "milliseconds" {
		unit = 0.001
	}
	if unit == 1 || unit == 0 && c.unit != "days" || !c.rows.IsNumber(column) {
		return c.rows.Time(column)
	}
	switch x := c.rows.Number(column); {
	case unit != 0:
		return table.UnixSeconds(x * unit)
	case x <= 0:
		return x
	default:
		return math.Round((x - unixEpochDay) * day)
	}
}

// length returns a field as seconds.
func (c *cellReader) length(f field) float64 {
	switch s := c.sources[f]; {
	case s.isColumn():
		return c.lengthIn(s.left.column, s.unit)
	case s.operator == '-':
		return c.evaluate(f, c.instantCell, c.instantCell)
	case s.operator == '+':
		return c.evaluate(f, c.lengthCell, c.lengthCell)
	default:
		return c.evaluate(f, c.rows.Duration, c.rows.Duration)
	}
}

func (c *cellReader) lengthCell(column table.Column) float64 { return c.lengthIn(column, 0) }

func (c *cellReader) lengthIn(column table.Column, unit float64) float64 {
	if seconds, ok := minutesAndSeconds(c.rows.Text(column)); c.slurm && ok {
		return seconds
	}
	if unit == 0 && c.unit == "milliseconds" {
		unit = 0.001
	}
	if unit != 0 && unit != 1 && c.rows.IsNumber(column) {
		return unit * c.rows.Duration(column)
	}
	return c.rows.Duration(column)
}

func (c *cellReader) number(f field) float64 { return c.evaluate(f, c.rows.Amount, c.rows.Amount) }

// count returns a field as a whole number, which is 0 if the row has none.
func (c *cellReader) count(f field) int {
	switch {
	case !c.has(f):
		return 0
	case c.sources[f].isColumn():
		return c.rows.Count(c.sources[f].left.column)
	}
	return c.roundUp(f, c.number(f))
}

// gpus returns the job's GPUs. Part of a GPU counts as one, for each replica that has it.
func (c *cellReader) gpus() int {
	s := c.sources[fieldGPUs]
	cell := c.gpuCell
	if s.operator == '*' && s.left.column != table.Absent && s.right.column != table.Absent {
		cell = func(column table.Column) float64 { return math.Ceil(c.gpuCell(column)) }
	}
	return c.roundUp(fieldGPUs, c.evaluate(fieldGPUs, cell, cell))
}

// gpuCell reads a number, or the GPUs in a list of resources as Slurm writes it.
func (c *cellReader) gpuCell(column table.Column) float64 {
	text := c.rows.Text(column)
	if strings.ContainsAny(text, "=:") || strings.HasSuffix(text, "gpu") {
		gpus, _ := resourceGPUs(c.rows, column)
		return float64(gpus)
	}
	return c.rows.Amount(column)
}

func (c *cellReader) roundUp(f field, x float64) int {
	if x > table.MaxCount {
		c.reject(f, "it is too large to be a count")
		return 0
	}
	return int(math.Ceil(x - 1e-9))
}
