package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// Open opens a file that holds a table of one of the layouts. Earlier layouts are preferred.
func Open(path string, locale Locale, layouts ...*Layout) (*Reader, error) {
	text, err := OpenText(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(path, text, locale, layouts...)
	if err != nil {
		return nil, errors.Join(err, text.Close())
	}
	return r, nil
}

// NewReader is like [Open] for a text that is already open, and of which nothing has been consumed.
// The name is for messages.
//
// A later row may settle an ambiguous number or date in an earlier one, so the reader may go through the
// text more than once. If the text comes from a stream that cannot be read again, the reader keeps a copy.
func NewReader(name string, text Text, locale Locale, layouts ...*Layout) (*Reader, error) {
	start, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	h, err := findHead(name, string(start), layouts)
	if err != nil {
		return nil, err
	}
	if text.reread == nil {
		recorded := &recording{stream: text.Reader}
		text.Reader = recorded.newReader()
		text.reread = func() (*bufio.Reader, error) { return recorded.newReader(), nil }
	}
	r, err := newReaderAfterHead(name, text.Reader, h, locale)
	if err != nil {
		return nil, err
	}
	r.closer = text.Closer
	r.reread = text.reread
	r.progress = text.source.progress
	return r, nil
}

// newReaderAfterHead skips the head of a text, and returns a reader of the rows that follow.
func newReaderAfterHead(name string, text *bufio.Reader, h head, locale Locale) (*Reader, error) {
	if _, err := text.Discard(h.bytes); err != nil {
		return nil, err
	}
	r := newReader(name, h, locale)
	body := newLineReader(text, h.lines)
	if h.quoted {
		r.nextRow = trimmed(newQuotedSplitter(body, h.separator).next)
	} else {
		r.nextRow = trimmed(newUnquotedSplitter(r, body).next)
	}
	return r, nil
}

// A RowFunc returns the cells of a table's next row and the line on which the row starts.
// It returns [io.EOF] after the last row. The caller may change the cells, which are valid until the next call.
type RowFunc func() (cells []string, line int, err error)

// FromRows returns a reader of a table that a program makes out of some other kind of file.
// The table's numbers have decimal points. The name is for messages.
func FromRows(name string, header []string, nextRow RowFunc) *Reader {
	h := head{Header: NewHeader(header), lines: 1}
	r := newReader(name, h, Locale{Decimal: DecimalPoint})
	r.nextRow = trimmed(nextRow)
	return r
}

// newReader returns a reader that is at the end of the head, and has no source of rows yet.
func newReader(name string, h head, locale Locale) *Reader {
	return &Reader{
		Layout: h.layout,
		name:   name,
		closer: io.NopCloser(nil),
		head:   h,
		uses:   make([]columnUse, len(h.Names)),
		line:   h.lines,
		locale: locale,
		shared: new(sharedText),

		lastLayouts: make([]string, len(h.Names)),
		progress:    func() float64 { return 0 },
	}
}
