package decide

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/fault"
)

const maxSnapshotBytes = 256 << 20

// A snapshotReader reads a stream of JSON snapshots, and goes on after a broken one.
type snapshotReader struct {
	source  *rewindReader
	decoder *json.Decoder
	lost    bool // The last snapshot was not valid JSON, so its end is not known.
}

func newSnapshotReader(r io.Reader) *snapshotReader {
	source := &rewindReader{rest: bufio.NewReader(r)}
	return &snapshotReader{source: source, decoder: strictDecoder(source)}
}

func strictDecoder(r io.Reader) *json.Decoder {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	return decoder
}

// next returns a snapshot, or else the problem that makes this one snapshot unreadable.
// If err is not nil, the stream cannot go on. At the end of the stream, err is [io.EOF].
func (r *snapshotReader) next() (s *cluster.Snapshot, problem, err error) {
	if r.lost {
		if err := r.skipBroken(); err != nil {
			return nil, nil, err
		}
	}
	r.source.allowance = maxSnapshotBytes
	s = &cluster.Snapshot{Now: math.NaN()}
	problem = r.decoder.Decode(s)
	_, invalid := errors.AsType[*json.SyntaxError](problem)
	switch {
	case errors.Is(problem, io.EOF), r.source.err != nil && errors.Is(problem, r.source.err):
		return nil, nil, problem
	case invalid || errors.Is(problem, io.ErrUnexpectedEOF):
		r.lost = true
		return nil, fmt.Errorf("it is not valid JSON: %w", problem), nil
	case problem == nil && math.IsNaN(s.Now):
		return nil, errors.New("it has no now_s, which is required"), nil
	}
	return s, problem, nil
}

// skipBroken goes on from the next line that starts with a brace.
func (r *snapshotReader) skipBroken() error {
	unread, err := io.ReadAll(r.decoder.Buffered()) // This starts at the broken snapshot.
	if err != nil {
		return err
	}
	r.source.rewind(bytes.TrimLeft(unread, " \t\n"))
	var previous, current [1]byte
	for previous[0] != '\n' || current[0] != '{' {
		previous = current
		if _, err := io.ReadFull(r.source, current[:]); err != nil {
			return err
		}
	}
	r.source.rewind(current[:])
	r.decoder = strictDecoder(r.source)
	r.lost = false
	return nil
}

// A rewindReader can be given back bytes to read again, and limits how many new ones are read.
type rewindReader struct {
	again     []byte
	rest      io.Reader
	allowance int
	err       error // This is the failure of rest, if any.
}

// rewind makes data the next bytes to be read.
func (r *rewindReader) rewind(data []byte) {
	r.again = append(data, r.again...)
}

func (r *rewindReader) Read(p []byte) (n int, err error) {
	if len(r.again) > 0 {
		n = copy(p, r.again)
		r.again = r.again[n:]
		return n, nil
	}
	n, r.err = r.rest.Read(p)
	r.allowance -= n
	if r.allowance < 0 {
		r.err = fmt.Errorf("a snapshot is %w of %d MiB", fault.ErrLimit, maxSnapshotBytes>>20)
	}
	return n, r.err
}
