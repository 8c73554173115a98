package traces

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// A jsonList reads a long list of jobs in a JSON file, one job at a time.
type jsonList struct {
	decoder *json.Decoder
	unread  bytes.Buffer // This is what the decoder has taken, from the present job on.
	counted int64        // This is the offset at which unread starts.
	line    int
	jobs    int
}

func newJSONList(text io.Reader) *jsonList {
	l := &jsonList{line: 1}
	l.decoder = json.NewDecoder(io.TeeReader(text, cappedBuffer{&l.unread}))
	return l
}

// cappedBuffer refuses a JSON value that is longer than a job and its steps can be.
type cappedBuffer struct{ *bytes.Buffer }

func (b cappedBuffer) Write(p []byte) (int, error) {
	if b.Len() > 256<<20 {
		return 0, fmt.Errorf("%w of 256 MiB for one job", fault.ErrLimit)
	}
	return b.Buffer.Write(p)
}

// enter moves into the list, which is the whole file or, if key is not empty, is under that key.
func (l *jsonList) enter(key string) error {
	token, err := l.decoder.Token()
	for key != "" && err == nil {
		if token, err = l.decoder.Token(); token == json.Delim('}') {
			return fmt.Errorf("the JSON has no %q; Allot reads that of sacct --json, and Philly's", key)
		} else if token == key {
			token, err = l.decoder.Token()
			break
		} else if err == nil {
			err = l.decoder.Decode(new(json.RawMessage))
		}
	}
	if err == nil && token != json.Delim('[') {
		return errors.New("the jobs are not a JSON list")
	}
	return explainCut(err)
}

// next decodes the next job, or returns [io.EOF] after the last.
func (l *jsonList) next(job any) error {
	if !l.decoder.More() {
		return l.finish()
	}
	taken := l.unread.Next(int(l.decoder.InputOffset() - l.counted))
	l.line += bytes.Count(taken, []byte{'\n'})
	l.counted = l.decoder.InputOffset()
	if l.jobs++; l.jobs > table.MaxRows {
		return fmt.Errorf("%w of %d jobs", fault.ErrLimit, table.MaxRows)
	}
	return explainCut(l.decoder.Decode(job))
}

// finish reads past the end of the list, and refuses a second list that would go unread.
func (l *jsonList) finish() error {
	if _, err := l.decoder.Token(); err != nil {
		return explainCut(err)
	}
	for {
		token, err := l.decoder.Token()
		if err != nil {
			return err
		}
		if token == "jobs" || token == "jobid" {
			return errors.New("the file holds more than one list of jobs; give each its own file")
		}
		l.unread.Reset()
	}
}

func explainCut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is cut short; copy the whole file")
	}
	return err
}

// jsonRows returns a table of the jobs in a list, with the cells that a function makes of each.
func jsonRows[Job any](path string, text io.Reader, key string, header []string, cells func(*Job) ([]string, error)) (*table.Reader, error) {
	list := newJSONList(text)
	if err := list.enter(key); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table.FromRows(path, header, func() ([]string, int, error) {
		var j Job
		if err := list.next(&j); err != nil {
			return nil, list.line, err
		}
		row, err := cells(&j)
		return row, list.line, err
	}), nil
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
