package table

import (
	"bytes"
	"fmt"
	"io"

	"github.com/allot-sched/allot/fault"
)

// These limits apply to every input file, once it has been unpacked.
const (
	MaxRows      = 10_000_000
	MaxLineBytes = 1 << 20
	MaxBytes     = 4 << 30
)

// ErrTooManyRows is the error for a file of more than [MaxRows] lines.
var ErrTooManyRows = fmt.Errorf("%w of %d rows; split the file", fault.ErrLimit, MaxRows)

// A sizeLimiter is a reader that fails once it has read more bytes than it is allowed.
type sizeLimiter struct {
	r         io.Reader
	remaining int64
}

func (l *sizeLimiter) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.remaining -= int64(n)
	if l.remaining < 0 {
		return 0, fmt.Errorf("%w of %d GiB, unpacked; split the file", fault.ErrLimit, MaxBytes>>30)
	}
	return n, err
}

// A lineLimiter is a reader that fails on a line that is too long, and on too many lines. Its caller could
// not check these itself, since a CSV reader buffers the whole of a line and silently skips blank lines.
type lineLimiter struct {
	r io.Reader

	// lineBytes is the length so far of the current line, and lines counts the lines before it.
	lineBytes int
	lines     int
}

func (l *lineLimiter) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.lineBytes += n
	if end := bytes.LastIndexByte(p[:n], '\n'); end >= 0 {
		l.lineBytes = n - end
		l.lines += bytes.Count(p[:n], []byte{'\n'})
	}
	switch {
	case l.lineBytes > MaxLineBytes:
		return 0, fmt.Errorf("%w of %d MiB in one line; is this the right file?", fault.ErrLimit, MaxLineBytes>>20)
	case l.lines > MaxRows:
		return 0, ErrTooManyRows
	}
	return n, err
}
