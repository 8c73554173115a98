package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gocarina/gocsv"
)

// formulaStarts are the characters with which a spreadsheet begins a formula.
const formulaStarts = "=+-@\t\r"

// Write writes a slice of structs as CSV, under a header of their csv tags.
func Write(w io.Writer, rows any) error { return gocsv.MarshalCSV(rows, NewWriter(w)) }

// Append is like [Write] without the header.
func Append(w io.Writer, rows any) error { return gocsv.MarshalCSVWithoutHeaders(rows, NewWriter(w)) }

// A Writer is a csv.Writer that puts an apostrophe before any text that a
// spreadsheet would run as a formula.
type Writer struct{ *csv.Writer }

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) Writer { return Writer{csv.NewWriter(w)} }

// Write writes one row, and may change its cells.
func (w Writer) Write(cells []string) error {
	for i, cell := range cells {
		if cell != "" && strings.IndexByte(formulaStarts, cell[0]) >= 0 {
			if _, isNumber := Finite(cell); !isNumber {
				cells[i] = "'" + cell
			}
		}
	}
	return w.Writer.Write(cells)
}

// Name returns a cell that names something, without the apostrophe that a
// [Writer] may have put before it.
func (r *Reader) Name(c Column) string {
	s := r.Text(c)
	if len(s) > 1 && s[0] == '\'' && strings.IndexByte(formulaStarts, s[1]) >= 0 {
		return s[1:]
	}
	return s
}

// ReadBack reads the rows of a file that [Write] and [Append] wrote, leaving out
// a last line that was cut short.
func ReadBack[Row any](path string) (rows []Row, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := gocsv.UnmarshalBytes(data[:bytes.LastIndexByte(data, '\n')+1], &rows); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}
