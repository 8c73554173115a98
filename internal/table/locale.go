package table

import (
	"bufio"
	"bytes"
	"io"
	"sync"
)

// A Locale settles what a file may leave ambiguous. An empty field means that the file has to settle the matter.
type Locale struct {
	Decimal   DecimalMark
	DateOrder DateOrder
}

// A DecimalMark is the character that stands between the whole part of a number and its fraction.
type DecimalMark string

// These are the values of a [DecimalMark].
const (
	DecimalPoint DecimalMark = "point"
	DecimalComma DecimalMark = "comma"
)

// A DateOrder tells whether the day or the month comes first in a date such as 03/04/2024.
type DateOrder string

// These are the values of a [DateOrder].
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// A sharedText is what the readers of a table's batches have in common.
type sharedText struct {
	// reading is held by the goroutine that reads the table's text.
	reading sync.Mutex

	decimalMark localeSearch[DecimalMark]
	dateOrder   localeSearch[DateOrder]
}

// A localeSearch remembers what [findEvidence] has found, so that a table is searched at most once.
type localeSearch[Answer ~string] struct {
	once   sync.Once
	answer Answer
}

// find returns the result of [findEvidence].
func (s *localeSearch[Answer]) find(r *Reader, current Column, evidence func(cell string) Answer) Answer {
	if r.err != nil || r.reread == nil {
		return ""
	}
	s.once.Do(func() { s.answer = findEvidence(r, current, evidence) })
	return s.answer
}

// findEvidence reads a table again from its first row, in search of a cell that settles a part of the locale.
// It returns the first answer of evidence that is not empty. It looks at the current column, and at every
// other column that is read as numbers or times.
func findEvidence[Answer ~string](r *Reader, current Column, evidence func(cell string) Answer) Answer {
	r.shared.reading.Lock()
	defer r.shared.reading.Unlock()
	text, err := r.reread()
	if err != nil {
		return ""
	}
	again, err := newReaderAfterHead(r.name, text, r.head, r.locale)
	if err != nil {
		return ""
	}
	for again.Next() {
		for c, use := range r.uses {
			if use != usedAsNumbers && Column(c) != current {
				continue
			}
			if answer := evidence(again.Text(Column(c))); answer != "" {
				return answer
			}
		}
	}
	return ""
}

// A recording keeps in memory all that has been read from a stream, such as a pipe, so that
// [findEvidence] can read the stream again. Each reader of a recording has its own position.
type recording struct {
	stream io.Reader
	data   bytes.Buffer

	// err is the error, such as [io.EOF], with which the stream ended.
	err error
}

// newReader returns a reader that starts at the beginning of the stream.
func (r *recording) newReader() *bufio.Reader {
	return bufio.NewReaderSize(&playback{recording: r}, headBytes)
}

// A playback reads a recording, and extends the recording when it reaches the end.
type playback struct {
	*recording
	offset int
}

func (p *playback) Read(buf []byte) (int, error) {
	if p.offset < p.data.Len() {
		n := copy(buf, p.data.Bytes()[p.offset:])
		p.offset += n
		return n, nil
	}
	if p.err != nil {
		return 0, p.err
	}
	n, err := p.stream.Read(buf)
	p.data.Write(buf[:n])
	p.offset += n
	p.err = err
	return n, err
}
