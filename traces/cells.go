package traces

import (
	"math"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// This file reads the fields of a row as times and numbers.

// reject records that a field's value is wrong. If the field comes from two columns, reject blames
// the right one when that has no value, and the left one otherwise.
func (c *cellReader) reject(f field, advice string) {
	s := c.sources[f]
	column := s.left.column
	if column == table.Absent || c.lacks(s.right.column) {
		column = s.right.column
	}
	c.rows.Reject(column, advice)
}

// evaluate returns the value of a field's source. The two functions read the cells of its operands.
func (c *cellReader) evaluate(f field, readLeft, readRight func(table.Column) float64) float64 {
	s := c.sources[f]
	left := s.left.number
	if s.left.isColumn() {
		left = readLeft(s.left.column)
	}
	right := s.right.number
	if s.right.isColumn() {
		right = readRight(s.right.column)
	}
	value := s.apply(left, right)
	if math.IsNaN(value) || math.IsInf(value, 0) || (value < 0 && f.kind() != kindInstant) {
		c.rows.Failf("%s is %v = %g, which cannot be; correct the row or the `column`", f.name(), s, value)
		return 0
	}
	return value
}

// instant returns a field as Unix time, or as seconds since the trace's origin.
func (c *cellReader) instant(f field) float64 {
	s := c.sources[f]
	switch {
	case s.isColumn():
		return c.instantInUnit(s.left.column, s.unit)
	case s.operator == opAdd, s.operator == opSubtract:
		return c.evaluate(f, c.instantCell, c.durationCell)
	}
	return table.UnixSeconds(c.evaluate(f, c.rows.TimeNumber, c.rows.TimeNumber))
}

func (c *cellReader) instantCell(column table.Column) float64 {
	return c.instantInUnit(column, unitUnstated)
}

// instantInUnit reads a cell as an instant. A plain number counts units of the given number of seconds.
func (c *cellReader) instantInUnit(column table.Column, unit float64) float64 {
	unit = c.resolveUnit(unit)
	switch {
	case unit == unitUnstated && c.timeUnit == Days && c.rows.IsNumber(column):
		return fromSpreadsheetDate(c.rows.Number(column))
	case c.needsScaling(column, unit):
		return table.UnixSeconds(c.rows.TimeNumber(column) * unit)
	}
	return c.rows.Time(column)
}

// resolveUnit returns the unit that a column states, or else milliseconds if the user has chosen those.
func (c *cellReader) resolveUnit(stated float64) float64 {
	if stated == unitUnstated && c.timeUnit == Milliseconds {
		return table.Millisecond
	}
	return stated
}

// needsScaling reports whether a cell is a plain number in a unit other than seconds.
func (c *cellReader) needsScaling(column table.Column, unit float64) bool {
	return unit != unitUnstated && unit != table.Second && c.rows.IsNumber(column)
}

// fromSpreadsheetDate converts a spreadsheet's count of days since 1900 to Unix time. It leaves
// alone the 0 and -1 with which logs mark what has not happened.
func fromSpreadsheetDate(days float64) float64 {
	const unixEpoch = 25569
	if days <= 0 {
		return days
	}
	return math.Round((days - unixEpoch) * table.Day)
}

// duration returns a field as a length of time, in seconds.
func (c *cellReader) duration(f field) float64 {
	s := c.sources[f]
	switch {
	case s.isColumn():
		return c.durationInUnit(s.left.column, s.unit)
	case s.operator == opSubtract:
		return c.evaluate(f, c.instantCell, c.instantCell)
	case s.operator == opAdd:
		return c.evaluate(f, c.durationCell, c.durationCell)
	}
	return c.evaluate(f, c.rows.Duration, c.rows.Duration)
}

func (c *cellReader) durationCell(column table.Column) float64 {
	return c.durationInUnit(column, unitUnstated)
}

// durationInUnit reads a cell as a length of time. A plain number counts units of the given number of seconds.
func (c *cellReader) durationInUnit(column table.Column, unit float64) float64 {
	if c.format.slurm {
		if seconds, ok := parseMinutesAndSeconds(c.rows.Text(column)); ok {
			return seconds
		}
	}
	unit = c.resolveUnit(unit)
	if c.needsScaling(column, unit) {
		return unit * c.rows.Duration(column)
	}
	return c.rows.Duration(column)
}

// number returns a field as a number that is not negative.
func (c *cellReader) number(f field) float64 {
	return c.evaluate(f, c.rows.Amount, c.rows.Amount)
}

// count returns a field as a whole number, which is 0 if the row has no value for the field.
func (c *cellReader) count(f field) int {
	switch {
	case !c.has(f):
		return 0
	case c.sources[f].isColumn():
		return c.rows.Count(c.sources[f].left.column)
	}
	return c.roundUp(f, c.number(f))
}

// gpus returns the job's GPUs. Part of a GPU counts as a whole one, for each replica that has such a part.
func (c *cellReader) gpus() int {
	readCell := c.gpuCell
	if c.sources[fieldGPUs].joinsColumns(opMultiply) {
		readCell = c.wholeGPUCell
	}
	return c.roundUp(fieldGPUs, c.evaluate(fieldGPUs, readCell, readCell))
}

// gpuCell reads a number, or the GPUs in a list of resources as Slurm writes it.
func (c *cellReader) gpuCell(column table.Column) float64 {
	text := c.rows.Text(column)
	if strings.Contains(text, "=") || strings.Contains(text, ":") || strings.HasSuffix(text, "gpu") {
		gpus, _ := resourceGPUs(c.rows, column)
		return float64(gpus)
	}
	return c.rows.Amount(column)
}

func (c *cellReader) wholeGPUCell(column table.Column) float64 {
	return math.Ceil(c.gpuCell(column))
}

// roundUp rounds the value of a field up to a count.
func (c *cellReader) roundUp(f field, x float64) int {
	// The tolerance keeps an error of rounding from adding one to a result that should be whole.
	const tolerance = 1e-9
	if x > table.MaxCount {
		c.reject(f, "it is too large to be a count")
		return 0
	}
	return int(math.Ceil(x - tolerance))
}
