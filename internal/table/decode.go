package table

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Decode turns bytes into UTF-8 with lines that end in LF. It follows a byte-order mark if there is one,
// and reads bytes that are not UTF-8 as Windows-1252.
func Decode(r io.Reader) *bufio.Reader {
	notUTF8 := runes.Predicate(func(r rune) bool { return r == utf8.RuneError })
	mixed := runes.If(notUTF8, charmap.Windows1252.NewDecoder(), nil)
	decoder := unicode.BOMOverride(utf8Shortcut{mixed})
	return bufio.NewReaderSize(&newlineReader{r: transform.NewReader(r, decoder)}, headBytes)
}

// A utf8Shortcut copies each block of text that holds no [utf8.RuneError], and gives only the other blocks
// to its transformer. The transformer examines one rune at a time, which would take a third of the time
// of reading a large log.
type utf8Shortcut struct {
	transform.Transformer
}

func (s utf8Shortcut) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) && !bytes.Contains(src, []byte(string(utf8.RuneError))) {
		n := copy(dst, src)
		return n, n, nil
	}
	return s.Transformer.Transform(dst, src, atEOF)
}

// A newlineReader turns CRLF and CR into LF.
type newlineReader struct {
	r io.Reader

	// afterCR tells that the last byte read was a CR, so that an LF that comes next is to be dropped.
	afterCR bool
}

func (l *newlineReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}
