package traces_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/traces"
)

// stream returns a reader of a text that cannot seek, as a pipe cannot, and that returns short reads.
func stream(text string) io.Reader {
	return iotest.HalfReader(strings.NewReader(text))
}

// partlyRead returns a reader that can seek, and whose text comes after other bytes that have been consumed.
func partlyRead(text string) io.Reader {
	const earlier = "submit;duration;gpus\n13/01/2024;1.5;1\n"
	r := strings.NewReader(earlier + text)
	fixture.Must(r.Seek(int64(len(earlier)), io.SeekStart))
	return r
}

// checkSameAsFile checks that ReadFrom gives the trace or the error that Read gives for a file.
// It returns the error of Read.
func checkSameAsFile(t *testing.T, path string, o traces.Options) error {
	t.Helper()
	want, wantErr := traces.Read(path, o)
	text := fixture.Read(t, path)
	for kind, r := range map[string]io.Reader{"a stream": stream(text), "a partly read reader": partlyRead(text)} {
		got, err := traces.ReadFrom(r, path, o)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%s from %s gave the error %v, want %v", path, kind, err, wantErr)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s from %s differs from the file", path, kind)
		}
	}
	return wantErr
}

func TestReadFromMatchesRead(t *testing.T) {
	accepted := func(path string, o traces.Options) {
		t.Helper()
		fixture.Check(t, checkSameAsFile(t, path, o))
	}
	for name, text := range savedForms {
		accepted(fixture.File(t, name, text), traces.Options{})
	}
	accepted(fixture.File(t, "sacct", sacctRows), traces.Options{})
	accepted(fixture.File(t, "cluster_job_log", phillyJSON), traces.Options{})
	accepted(filepath.Join("testdata", "swf.swf"), traces.Options{Columns: []string{"gpus=processors"}})

	// Some of these inputs are accepted, and some are refused.
	for _, path := range fixture.Must(filepath.Glob(filepath.Join("testdata", "*.*"))) {
		_ = checkSameAsFile(t, path, traces.Options{})
	}
	for _, c := range readings {
		_ = checkSameAsFile(t, fixture.File(t, "jobs", c.text), c.options)
	}
	for _, c := range refusals {
		_ = checkSameAsFile(t, fixture.File(t, "jobs.csv", c.text), traces.Options{Columns: oneGPU})
	}
	_ = checkSameAsFile(t, fixture.File(t, "jobs.csv.gz", plainTrace), traces.Options{})
	_ = checkSameAsFile(t, fixture.File(t, "jobs.csv", plainTrace), traces.Options{Format: traces.FormatPAI})
}

// The last row settles how to read the first, although the text between them is longer than any buffer.
func TestReadFromLooksAhead(t *testing.T) {
	const ambiguousRows = 10_000
	text := "submit;duration;gpus\n" + strings.Repeat("03/04/2024;1.234;1\n", ambiguousRows) + "13/04/2024;1,5;1\n"
	for name, contents := range map[string]string{"jobs.csv": text, "jobs.csv.gz": gzipped(text)} {
		fixture.Check(t, checkSameAsFile(t, fixture.File(t, name, contents), traces.Options{}))
		trace := fixture.Must(traces.ReadFrom(stream(contents), name, traces.Options{}))
		if len(trace.Records) != ambiguousRows+1 {
			t.Fatalf("%s has %d jobs", name, len(trace.Records))
		}
		fixture.Near(t, "the first duration", trace.Records[0].Duration, 1234, 0)
		fixture.Near(t, "2024-04-03", trace.Records[0].Submit, 1712102400, 0)
	}
}

// A reader that fails must not pass for a trace that ends early.
func TestReadFromReturnsTheReadersError(t *testing.T) {
	errBroken := errors.New("the connection broke")
	swfRow := "1 0 0 60 4 -1 -1 4 -1 -1 1 1 1 1 1 1 -1 -1\n"
	for name, start := range map[string]string{
		"nothing":     "",
		"short table": plainTrace,
		"long table":  plainHeader + strings.Repeat("1,0,5,1\n", 20_000),
		"long sacct":  strings.Repeat(sacctRows, 100),
		"JSON":        phillyJSON[:len(phillyJSON)/2],
		"SWF":         swfRow,
	} {
		r := io.MultiReader(strings.NewReader(start), iotest.ErrReader(errBroken))
		_, err := traces.ReadFrom(r, name, traces.Options{Columns: oneGPU})
		if !errors.Is(err, errBroken) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave the error %v", name, err)
		}
	}
}
