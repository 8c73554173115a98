package table

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/allot-sched/allot/fault"
)

// Limits on any input file.
const (
	MaxRows      = 10_000_000
	MaxLineBytes = 1 << 20
	MaxBytes     = 4 << 30 // after unpacking
)

// Text is an open text file, as UTF-8.
type Text struct {
	*bufio.Reader
	io.Closer
}

// OpenText opens a text file. It is unpacked if its name ends in .gz or, for an
// archive of one file, in .tar.gz.
func OpenText(path string) (Text, error) {
	f, err := os.Open(path)
	if err != nil {
		return Text{}, err
	}
	r, err := unpack(f, strings.ToLower(path))
	if err != nil {
		return Text{}, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return Text{Decode(&sizeGuard{r: r, left: MaxBytes}), f}, nil
}

func unpack(r io.Reader, name string) (_ io.Reader, err error) {
	if strings.HasSuffix(name, ".gz") || strings.HasSuffix(name, ".tgz") {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, err
		}
	}
	if name = strings.TrimSuffix(name, ".gz"); !strings.HasSuffix(name, ".tar") && !strings.HasSuffix(name, ".tgz") {
		return r, nil
	}
	archive := soleFile{tar.NewReader(r)}
	return archive, archive.advance()
}

// soleFile reads the first file of an archive, and fails at its end if there is another.
type soleFile struct{ archive *tar.Reader }

// advance moves to the next file that is not hidden, as those that macOS adds are.
func (s soleFile) advance() error {
	for {
		entry, err := s.archive.Next()
		if err != nil || entry.Typeflag == tar.TypeReg && !strings.HasPrefix(entry.FileInfo().Name(), ".") {
			return err
		}
	}
}

func (s soleFile) Read(p []byte) (int, error) {
	n, err := s.archive.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(s.advance(), errors.New("the archive holds more than one file; unpack it, and name one"))
	}
	return n, err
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

// Decode turns bytes into UTF-8 with lines that end in LF. It follows a byte-order
// mark if there is one, and reads bytes that are not UTF-8 as Windows-1252.
func Decode(r io.Reader) *bufio.Reader {
	notUTF8 := runes.Predicate(func(r rune) bool { return r == utf8.RuneError })
	decoder := unicode.BOMOverride(runes.If(notUTF8, charmap.Windows1252.NewDecoder(), nil))
	return bufio.NewReaderSize(&lineEnds{r: transform.NewReader(r, decoder)}, headBytes)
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
			return &fault.LineError{Path: path, Line: n, Err: err}
		}
		if !whole {
			return nil
		}
	}
	return &fault.LineError{Path: path, Line: MaxRows, Err: errTooManyRows}
}

var errTooManyRows = fmt.Errorf("%w of %d rows; split the file", fault.ErrLimit, MaxRows)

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
		return 0, fmt.Errorf("%w of %d GiB, unpacked; split the file", fault.ErrLimit, MaxBytes>>30)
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
		return 0, fmt.Errorf("%w of %d MiB in one line; is this the right file?", fault.ErrLimit, MaxLineBytes>>20)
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
