package table

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns bytes into UTF-8 with lines that end in LF. It follows a byte-order mark if there is one,
// and reads bytes that are not UTF-8 as Windows-1252.
func Decode(r io.Reader) *bufio.Reader {
	decoder := unicode.BOMOverride(mixedDecoder{})
	return bufio.NewReaderSize(&newlineReader{r: transform.NewReader(r, decoder)}, headBytes)
}

// A mixedDecoder is a [transform.Transformer] that copies UTF-8, and decodes any other byte as Windows-1252.
type mixedDecoder struct {
	transform.NopResetter
}

func (mixedDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	// Nearly every block is all UTF-8. Going through each block by runes would add half to the time for a large log.
	if len(src) <= len(dst) && utf8.Valid(src) {
		n := copy(dst, src)
		return n, n, nil
	}
	for nSrc < len(src) {
		if !atEOF && !utf8.FullRune(src[nSrc:]) {
			return nDst, nSrc, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(src[nSrc:])
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(src[nSrc])
		}
		if utf8.RuneLen(r) > len(dst)-nDst {
			return nDst, nSrc, transform.ErrShortDst
		}
		nDst += utf8.EncodeRune(dst[nDst:], r)
		nSrc += size
	}
	return nDst, nSrc, nil
}

// A newlineReader turns CRLF and CR into LF.
type newlineReader struct {
	r io.Reader

	// afterCR tells that the last byte read was a CR, so that an LF that comes next is to be dropped.
	afterCR bool
}

func (l *newlineReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	kept := p[:0]
	for rest := p[:n]; len(rest) > 0; {
		if l.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, l.afterCR = bytes.Cut(rest, []byte{'\r'})
		kept = append(kept, line...)
		if l.afterCR {
			kept = append(kept, '\n')
		}
	}
	return len(kept), err
}
