package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on any input file.
const (
	MaxRows      = 10_000_000
	MaxLineBytes = 1 << 20
	MaxBytes     = 4 << 30 // after unpacking
)

// ErrLimit is wrapped by the error for input that is past a limit.
var ErrLimit = errors.New("past Allot's limit")

// Text is an open text file, as UTF-8.
type Text struct {
	*bufio.Reader
	io.Closer
}

// OpenText opens a text file, which is unpacked if its name ends in .gz.
func OpenText(path string) (Text, error) {
	f, err := os.Open(path)
	if err != nil {
		return Text{}, err
	}
	var r io.Reader = f
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		if r, err = gzip.NewReader(f); err != nil {
			return Text{}, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
		}
	}
	return Text{Decode(&sizeGuard{r: r, left: MaxBytes}), f}, nil
}

// ReadText returns all of a text file.
func ReadText(path string) ([]byte, error) {
	t, err := OpenText(path)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	return io.ReadAll(t)
}

// Decode turns bytes into UTF-8, following a byte-order mark if there is one,
// with lines that end in LF.
func Decode(r io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(&lineEnds{r: transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))}, headBytes)
}

// EachLine calls do with each line of a text file that is not blank. The flag
// tells whether the line has its ending, which the last line of a log that is
// still being written may lack.
func EachLine(path string, do func(line string, whole bool) error) error {
	t, err := OpenText(path)
	if err != nil {
		return err
	}
	defer t.Close()
	lines := bufio.NewReader(&lineGuard{r: t})
	for n := 1; n <= MaxRows; n++ {
		line, err := lines.ReadString('\n')
		whole := err == nil
		if errors.Is(err, io.EOF) {
			err = nil
		}
		if line = strings.TrimSpace(line); line != "" && err == nil {
			err = do(line, whole)
		}
		if err != nil {
			return &Error{path, n, err}
		}
		if !whole {
			return nil
		}
	}
	return &Error{path, MaxRows, errTooManyRows}
}

var errTooManyRows = fmt.Errorf("%w of %d rows; split the file", ErrLimit, MaxRows)

// lineEnds turns CRLF and CR into LF.
type lineEnds struct {
	r       io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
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

// sizeGuard fails once more than left bytes have passed.
type sizeGuard struct {
	r    io.Reader
	left int64
}

func (g *sizeGuard) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	if g.left -= int64(n); g.left < 0 {
		return 0, fmt.Errorf("%w of %d GiB, unpacked; split the file", ErrLimit, MaxBytes>>30)
	}
	return n, err
}

// lineGuard fails on an overlong line, before a reader above it has buffered it
// all, and on too many lines, which that reader might skip as blank.
type lineGuard struct {
	r             io.Reader
	length, lines int
}

func (g *lineGuard) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	g.length += n
	if end := bytes.LastIndexByte(p[:n], '\n'); end >= 0 {
		g.length = n - end
		g.lines += bytes.Count(p[:n], []byte{'\n'})
	}
	switch {
	case g.length > MaxLineBytes:
		return 0, fmt.Errorf("%w of %d MiB in one line; is this the right file?", ErrLimit, MaxLineBytes>>20)
	case g.lines > MaxRows:
		return 0, errTooManyRows
	}
	return n, err
}

// FirstByte returns the first byte that is not white space, or 0, and consumes nothing.
func (t Text) FirstByte() byte {
	start, _ := t.Peek(headBytes) // any error comes back when the text is read
	if start = bytes.TrimSpace(start); len(start) > 0 {
		return start[0]
	}
	return 0
}
