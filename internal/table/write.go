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

const (
	// formulaStarts holds the characters with which a spreadsheet begins a formula.
	formulaStarts = "=+-@\t\r"

	// formulaEscape makes a spreadsheet take the cell that it begins as text.
	formulaEscape = "'"
)

func startsLikeFormula(cell string) bool {
	return cell != "" && strings.IndexByte(formulaStarts, cell[0]) >= 0
}

// Write writes a slice of structs as CSV, under a header that is made of their csv tags.
func Write(w io.Writer, rows any) error {
	return gocsv.MarshalCSV(rows, NewWriter(w))
}

// Append is like [Write] without the header.
func Append(w io.Writer, rows any) error {
	return gocsv.MarshalCSVWithoutHeaders(rows, NewWriter(w))
}

// A Writer is a [csv.Writer] that puts an apostrophe before any text that a spreadsheet would run as a formula.
type Writer struct {
	*csv.Writer
}

// NewWriter returns a Writer that writes to w.
func NewWriter(w io.Writer) Writer {
	return Writer{csv.NewWriter(w)}
}

// Write writes one row. It may change the elements of cells.
func (w Writer) Write(cells []string) error {
	for i, cell := range cells {
		if !startsLikeFormula(cell) {
			continue
		}
		if _, isNumber := Finite(cell); !isNumber {
			cells[i] = formulaEscape + cell
		}
	}
	return w.Writer.Write(cells)
}

// ReadBack reads the rows of a file that [Write] and [Append] wrote. It leaves out a last line that was cut short.
func ReadBack[Row any](path string) ([]Row, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	wholeLines := data[:bytes.LastIndexByte(data, '\n')+1]
	var rows []Row
	if err := gocsv.UnmarshalBytes(wholeLines, &rows); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}
