package traces

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
)

// phillyJob is an element of Philly's cluster_job_log.
type phillyJob struct {
	ID        string `json:"jobid"`
	Status    string `json:"status"`
	VC        string `json:"vc"`
	User      string `json:"user"`
	Submitted string `json:"submitted_time"`
	Attempts  []struct {
		Start  string `json:"start_time"`
		End    string `json:"end_time"`
		Detail []struct {
			GPUs []string `json:"gpus"`
		} `json:"detail"`
	} `json:"attempts"`
}

var jsonArrayStart = regexp.MustCompile(`^\s*\[\s*[{\]]`)

func isJSONArray(text table.Text) bool {
	start, _ := text.Peek(1024) // any error comes back when the text is read
	return jsonArrayStart.Match(start)
}

func (t *Trace) readPhilly(text io.Reader, where filter) error {
	t.Format = "philly"
	var unread bytes.Buffer // what the decoder has taken, from the present job on
	var counted int64
	line := 1
	jobs := json.NewDecoder(io.TeeReader(text, cappedBuffer{&unread}))
	_, err := jobs.Token()
	for n := 0; err == nil && jobs.More(); n++ {
		line += bytes.Count(unread.Next(int(jobs.InputOffset()-counted)), []byte{'\n'})
		counted = jobs.InputOffset()
		if err = t.addPhillyJob(jobs, where, line); n == table.MaxRows {
			err = fmt.Errorf("%w of %d jobs", table.ErrLimit, table.MaxRows)
		}
	}
	if err == nil {
		_, err = jobs.Token()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the JSON is cut short; copy the whole file")
	}
	if err != nil {
		return &table.Error{Path: t.Path, Line: line, Err: err}
	}
	return nil
}

// cappedBuffer refuses a JSON value that is longer than a few lines may be.
type cappedBuffer struct{ *bytes.Buffer }

func (b cappedBuffer) Write(p []byte) (int, error) {
	if b.Len() > 16*table.MaxLineBytes {
		return 0, fmt.Errorf("%w of 16 MiB for one job", table.ErrLimit)
	}
	return b.Buffer.Write(p)
}

func (t *Trace) addPhillyJob(jobs *json.Decoder, where filter, line int) error {
	var j phillyJob
	if err := jobs.Decode(&j); err != nil {
		return err
	}
	for name, values := range where {
		value, ok := map[string]string{"jobid": j.ID, "status": j.Status, "vc": j.VC, "cluster": j.VC, "user": j.User}[name]
		if !ok {
			return fmt.Errorf("--where: there is no field %q; use jobid, status, vc or user", name)
		}
		if !slices.Contains(values, value) {
			t.Skipped[NotSelected]++
			return nil
		}
	}
	r, skip, err := j.record()
	r.Line = int32(line)
	t.add(r, skip)
	return err
}

// record sums the job's attempts, at the most GPUs that any had.
func (j *phillyJob) record() (r job.Record, skip string, err error) {
	unix := func(s string) float64 {
		at, bad := time.Parse(time.DateTime, strings.Replace(s, "T", " ", 1))
		if bad != nil && err == nil {
			err = fmt.Errorf("job %.60q has the time %.60q; write it as 2017-10-07 01:12:09", j.ID, s)
		}
		return float64(at.Unix())
	}
	r = job.Record{ID: j.ID, User: j.User, Submit: unix(j.Submitted)}
	running := false
	for _, a := range j.Attempts {
		if missing(a.Start) {
			continue
		}
		if !r.Logged {
			r.Queued, r.Logged = max(unix(a.Start)-r.Submit, 0), true
		}
		if running = missing(a.End); !running {
			r.Duration += max(unix(a.End)-unix(a.Start), 0)
		}
		gpus := 0
		for _, node := range a.Detail {
			gpus += len(node.GPUs)
		}
		r.Request.Workers = max(r.Request.Workers, gpus)
	}
	return r, whyNoJob(r, running), err
}

// whyNoJob returns the reason to leave out a record from a log with start times, if any.
func whyNoJob(r job.Record, running bool) string {
	switch {
	case !r.Logged:
		return NeverStarted
	case running:
		return StillRunning
	case r.Duration == 0:
		return ZeroLength
	case r.Request.Workers == 0:
		return NoGPU
	}
	return ""
}
