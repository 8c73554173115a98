package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

// usesQuoting reports whether the cells of a table are quoted as in RFC 4180, given its first line.
// Slurm does not quote between bars, but a program that has saved such a table again may quote every text.
func usesQuoting(line, separator string) bool {
	if separator == "|" {
		return strings.HasPrefix(line, `"`)
	}
	return separator == "," || separator == ";" || separator == "\t"
}

// A quotedSplitter reads rows whose cells are quoted as in RFC 4180. It leaves every row that has
// a quote to [csv.Reader], and cuts any other line at its separators.
type quotedSplitter struct {
	lines     *lineReader
	separator string

	// quotedRows reads from feed.
	quotedRows *csv.Reader
	feed       *lineFeed

	// lastRow is the line on which the last row started.
	lastRow int

	// cells is the memory for a row, which is reused.
	cells []string
}

func newQuotedSplitter(lines *lineReader, separator string) *quotedSplitter {
	feed := &lineFeed{lines: lines}
	return &quotedSplitter{
		lines:      lines,
		separator:  separator,
		quotedRows: newCSVReader(feed, separator),
		feed:       feed,
		lastRow:    lines.number,
	}
}

// next returns the cells of the next row, and the line on which the row starts.
func (s *quotedSplitter) next() ([]string, int, error) {
	text, err := s.lines.next()
	for text == "\n" {
		text, err = s.lines.next()
	}
	line := s.lines.number
	if strings.Contains(text, `"`) {
		s.feed.rest = text
		s.cells, err = s.quotedRows.Read()
	} else {
		withoutEmptyEnd := strings.TrimRight(strings.TrimSuffix(text, "\n"), s.separator)
		s.cells = appendCells(s.cells[:0], withoutEmptyEnd, s.separator)
	}
	if err == nil {
		s.lastRow = line
		return s.cells, line, nil
	}
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, line, fmt.Errorf("%w; close the quote, or double it inside a quoted cell", syntax.Err)
	}
	return nil, s.lastRow + 1, err
}

// A lineFeed is an [io.Reader] that gives at most one line at a time, so that a [csv.Reader] takes
// no more lines than its row has.
type lineFeed struct {
	lines *lineReader

	// rest is the part of the current line that has not been read.
	rest string
}

func (f *lineFeed) Read(p []byte) (n int, err error) {
	if f.rest == "" {
		f.rest, err = f.lines.next()
	}
	n = copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, err
}

func newCSVReader(text io.Reader, separator string) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma = rune(separator[0])
	rows.FieldsPerRecord = -1
	rows.ReuseRecord = true
	rows.TrimLeadingSpace = separator != "\t"
	return rows
}
