package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
)

// usesQuoting reports whether the cells of a table with the given separator are quoted as in RFC 4180.
func usesQuoting(separator string) bool {
	return separator == "," || separator == ";" || separator == "\t"
}

// A quotedSplitter reads rows whose cells are quoted as in RFC 4180.
type quotedSplitter struct {
	table *Reader
	rows  *csv.Reader
}

func newQuotedSplitter(table *Reader, body io.Reader) *quotedSplitter {
	return &quotedSplitter{table: table, rows: newCSVReader(body, table.head.separator)}
}

// next returns the cells of the next row, and the line on which the row starts.
func (s *quotedSplitter) next() (cells []string, line int, err error) {
	cells, err = s.rows.Read()
	if err == nil {
		lineInBody, _ := s.rows.FieldPos(0)
		return cells, s.table.head.lines + lineInBody, nil
	}
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		err = fmt.Errorf("%w; close the quote, or double it inside a quoted cell", syntax.Err)
		return nil, s.table.head.lines + syntax.StartLine, err
	}
	return nil, s.table.line + 1, err
}

func newCSVReader(text io.Reader, separator string) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma = rune(separator[0])
	rows.FieldsPerRecord = -1
	rows.ReuseRecord = true
	rows.TrimLeadingSpace = separator != "\t"
	return rows
}
