package traces

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// openJSONRows returns a table of the jobs in a JSON list. The list is under the given key of an object, or is
// the whole text if the key is empty. The function row returns the cells of a job, which the header names.
func openJSONRows[Job any](
	name string, text io.Reader, key string, header []string, row func(*Job) ([]string, error),
) (*table.Reader, error) {
	list := newJSONList(text)
	if err := list.enter(key); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	nextRow := func() ([]string, int, error) {
		var j Job
		if err := list.next(&j); err != nil {
			return nil, list.line, err
		}
		cells, err := row(&j)
		return cells, list.line, err
	}
	return table.FromRows(name, header, nextRow), nil
}

// A jsonList reads a long list of jobs in a JSON text, one job at a time.
type jsonList struct {
	decoder *json.Decoder

	// uncounted holds the text that the decoder has taken, and whose lines have not been counted yet.
	// That text starts at the offset counted, on the given line, which is where the current job starts.
	uncounted bytes.Buffer
	counted   int64
	line      int

	// jobs counts the jobs that have been read.
	jobs int
}

func newJSONList(text io.Reader) *jsonList {
	l := &jsonList{line: 1}
	l.decoder = json.NewDecoder(io.TeeReader(text, limitedBuffer{&l.uncounted}))
	return l
}

// maxJobBytes is more than the JSON of any job and its steps takes.
const maxJobBytes = 256 << 20

// A limitedBuffer is a buffer that refuses to grow once it holds more than maxJobBytes.
type limitedBuffer struct {
	*bytes.Buffer
}

func (b limitedBuffer) Write(p []byte) (int, error) {
	if b.Len() > maxJobBytes {
		return 0, fmt.Errorf("%w of %d MiB for one job", fault.ErrLimit, maxJobBytes>>20)
	}
	return b.Buffer.Write(p)
}

// enter moves to the first job. The list is under the given key, or is the whole text if the key is empty.
func (l *jsonList) enter(key string) error {
	if key != "" {
		if err := l.skipToKey(key); err != nil {
			return explainEOF(err)
		}
	}
	token, err := l.decoder.Token()
	if err != nil {
		return explainEOF(err)
	}
	if token != json.Delim('[') {
		return errors.New("the jobs are not a JSON list")
	}
	return nil
}

// skipToKey moves from the start of an object to the value of one of its keys.
func (l *jsonList) skipToKey(key string) error {
	// The first token is the brace that opens the object.
	if _, err := l.decoder.Token(); err != nil {
		return err
	}
	for {
		token, err := l.decoder.Token()
		switch {
		case err != nil:
			return err
		case token == key:
			return nil
		case token == json.Delim('}'):
			return fmt.Errorf("the JSON has no %q; Allot reads that of sacct --json, and Philly's", key)
		}
		var skipped json.RawMessage
		if err := l.decoder.Decode(&skipped); err != nil {
			return err
		}
	}
}

// next decodes the next job, or returns [io.EOF] after the last.
func (l *jsonList) next(job any) error {
	if !l.decoder.More() {
		return l.finish()
	}
	l.countLines(int(l.decoder.InputOffset() - l.counted))
	l.jobs++
	if l.jobs > table.MaxRows {
		return fmt.Errorf("%w of %d jobs", fault.ErrLimit, table.MaxRows)
	}
	err := l.decoder.Decode(job)

	// The decoder began at the comma after the previous job, which may be on an earlier line than this job.
	text := l.uncounted.Bytes()
	l.countLines(len(text) - len(bytes.TrimLeft(text, ", \t\n")))
	return explainEOF(err)
}

// countLines moves past the next n bytes of the uncounted text.
func (l *jsonList) countLines(n int) {
	l.line += bytes.Count(l.uncounted.Next(n), []byte{'\n'})
	l.counted += int64(n)
}

// finish reads from the end of the list to the end of the text, and returns [io.EOF].
// It refuses a second list of jobs, which would otherwise go unread.
func (l *jsonList) finish() error {
	// The first token is the bracket that closes the list.
	if _, err := l.decoder.Token(); err != nil {
		return explainEOF(err)
	}
	for {
		token, err := l.decoder.Token()
		if err != nil {
			return err
		}
		// The first key starts sacct's list, and the second is in each of Philly's jobs.
		if token == "jobs" || token == "jobid" {
			return errors.New("the file holds more than one list of jobs; give each its own file")
		}
		l.uncounted.Reset()
	}
}

// explainEOF replaces the error for a text that ends too soon with advice, and returns any other error unchanged.
func explainEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is cut short; copy the whole file")
	}
	return err
}
