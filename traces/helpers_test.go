package traces_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// readText writes a text to a file with the given name, and reads the file as a trace.
func readText(t *testing.T, name, text string, o traces.Options) (*traces.Trace, error) {
	t.Helper()
	return traces.Read(fixture.File(t, name, text), o)
}

// sampleRecords returns the records of a file in testdata.
func sampleRecords(t *testing.T, name string) []job.Record {
	t.Helper()
	trace, err := traces.Read(filepath.Join("testdata", name), traces.Options{})
	fixture.Check(t, err)
	return trace.Records
}

// newSizer returns a sizer for a cluster that is large enough for every job in these tests.
func newSizer() *job.Sizer {
	cluster := job.Cluster{Nodes: 64, Node: job.Resources{CPUs: 64, GPUs: 8}}
	return &job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: cluster}
}

func episode(trace *traces.Trace) traces.Episode {
	return fixture.Must(trace.Episode(newSizer()))
}

// summary describes each job of a trace as id@submit+duration:workers/ps.
func summary(trace *traces.Trace) string {
	var jobs []string
	for _, j := range episode(trace).Jobs {
		r := j.Record
		jobs = append(jobs, fmt.Sprintf("%s@%g+%g:%d/%d", r.ID, j.Submit, r.Duration, r.Request.Workers, r.Request.PS))
	}
	return strings.Join(jobs, " ")
}

// gzipped returns the contents of a .gz file that holds a text.
func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fixture.Must(w.Write([]byte(text)))
	fixture.Must(0, w.Close())
	return b.String()
}

// archived returns the contents of a .tar.gz file that holds one file.
func archived(name, text string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	fixture.Must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
	fixture.Must(w.Write([]byte(text)))
	fixture.Must(0, w.Close())
	return gzipped(b.String())
}

// inUTF16 returns a text as Windows saves it in UTF-16.
func inUTF16(text string) string {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	return fixture.Must(encoder.String(text))
}
