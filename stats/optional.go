package stats

import (
	"cmp"
	"math"
	"strconv"
)

// An Optional is a number that may be missing. A missing number is NaN, and is an empty cell in a CSV file.
type Optional float64

// None is the Optional that has no value.
var None = Optional(math.NaN())

// Valid reports whether x has a value.
func (x Optional) Valid() bool { return !math.IsNaN(float64(x)) }

// MarshalCSV implements gocsv.TypeMarshaller.
func (x Optional) MarshalCSV() (string, error) {
	if !x.Valid() {
		return "", nil
	}
	return strconv.FormatFloat(float64(x), 'f', -1, 64), nil
}

// UnmarshalCSV implements gocsv.TypeUnmarshaller.
func (x *Optional) UnmarshalCSV(cell string) error {
	value, err := strconv.ParseFloat(cmp.Or(cell, "NaN"), 64)
	*x = Optional(value)
	return err
}
