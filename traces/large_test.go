package traces_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// manyJobs is enough to fill several of each block, batch and chunk in which jobs are read, sized and written.
const manyJobs = 40_000

// largeTrace returns a trace in which some names need quotes and hold line breaks, and its text.
func largeTrace(t *testing.T) (*traces.Trace, string) {
	t.Helper()
	rng := seed.Rand(1)
	records := make([]job.Record, manyJobs)
	line := int32(2)
	for i := range records {
		name := []string{"plain", "", `a "b", c`, "two\n\nbreaks"}[rng.IntN(4)]
		records[i] = job.Record{
			ID:       fmt.Sprint(i + 1),
			Submit:   float64(i / 2),
			Duration: 1 + 1000*rng.ExpFloat64(),
			Request:  job.Shape{Workers: 1 + rng.IntN(4)},
			Name:     name,
			Line:     line,
		}
		line += int32(1 + strings.Count(name, "\n"))
	}
	var text strings.Builder
	fixture.Check(t, traces.Write(&text, records))
	return &traces.Trace{Path: "jobs.csv", Records: records}, text.String()
}

func TestLargeTraceReadsBack(t *testing.T) {
	want, text := largeTrace(t)
	for name, contents := range map[string]io.Reader{
		"file.csv":    strings.NewReader(text),
		"pipe.csv":    io.MultiReader(strings.NewReader(text)),
		"file.csv.gz": strings.NewReader(gzipped(text)),
	} {
		got, err := traces.ReadFrom(contents, name, traces.Options{})
		fixture.Check(t, err)
		if !slices.Equal(got.Records, want.Records) {
			t.Errorf("%s: the records differ from those that were written", name)
		}
	}
}

func TestFirstErrorOfLargeTraceIsReported(t *testing.T) {
	trace, text := largeTrace(t)
	wantLine := func(err error, line int) {
		t.Helper()
		if lineErr, ok := errors.AsType[*fault.LineError](err); !ok || lineErr.Line != line {
			t.Errorf("got %v, want an error on line %d", err, line)
		}
	}
	// The unclosed quote is found first, since rows are split before they are parsed.
	_, err := readText(t, "jobs.csv", text+"x,soon,1,,,1\ny,\"1", traces.Options{})
	wantLine(err, strings.Count(text, "\n")+1)

	// The error at the start of the second thread's task is found before that at the end of the first thread's.
	const firstUnknown = 2047
	for i := firstUnknown; i < manyJobs; i++ {
		trace.Records[i].Model = "unknown"
	}
	_, err = trace.Episode(newSizer())
	wantLine(err, int(trace.Records[firstUnknown].Line))
}

func TestLastRowOfLargePipeSettlesTheFirst(t *testing.T) {
	text := "submit;duration;gpus\n0;1.500;1\n" + strings.Repeat("1;60;1\n", manyJobs) + "2;0,5;1\n"
	trace, err := traces.ReadFrom(io.MultiReader(strings.NewReader(text)), "pipe", traces.Options{})
	fixture.Check(t, err)
	if got := trace.Records[0].Duration; got != 1500 || len(trace.Records) != manyJobs+2 {
		t.Errorf("got %d jobs, of which the first lasts %g s", len(trace.Records), got)
	}
}

func TestReusedIDsOfLargeTraceAreRenamed(t *testing.T) {
	var text strings.Builder
	text.WriteString("job_id,submit,duration,gpus\n")
	for i := range manyJobs {
		fmt.Fprintf(&text, "%d,%d,60,1\n", i, i)
	}
	text.WriteString("7#2,50000,60,1\n7,50001,60,1\n8,50002,60,1\n8#2,50003,60,1\n")
	trace, err := readText(t, "jobs.csv", text.String(), traces.Options{})
	fixture.Check(t, err)
	var marked []string
	for _, r := range trace.Records {
		if strings.Contains(r.ID, "#") {
			marked = append(marked, r.ID)
		}
	}
	if want := []string{"7#2", "7#3", "8#2", "8#2#2"}; !slices.Equal(marked, want) {
		t.Errorf("got %q, want %q", marked, want)
	}
}

func TestLargeTraceIsSizedAsByOneSizer(t *testing.T) {
	trace, _ := largeTrace(t)
	sizer := newSizer()
	e := fixture.Must(trace.Episode(sizer))
	var durations []float64
	for i, got := range e.Jobs {
		if want := fixture.Must(sizer.Size(&trace.Records[i])); got.Class != want.Class || got.Work != want.Work {
			t.Fatalf("job %d is %+v, want %+v", i, got, want)
		}
		durations = append(durations, got.Record.Duration)
	}

	stats := fixture.Must(trace.Stats(sizer))
	if fmt.Sprint(stats) != fmt.Sprint(e.Stats()) {
		t.Error("the statistics of the trace differ from those of its episode")
	}
	capacity := sizer.Cluster.Capacity()
	if got, want := stats.Load(capacity), traces.Load(capacity, e); got != want {
		t.Errorf("the load is %g, want %g", got, want)
	}
	slices.Sort(durations)
	for q, rank := range map[float64]int{0: 1, 0.25: manyJobs / 4, 0.50001: manyJobs/2 + 1, 1: manyJobs} {
		if got := stats.Duration(q); got != durations[rank-1] {
			t.Errorf("quantile %g is %g, want %g", q, got, durations[rank-1])
		}
	}
}

func TestLargeLogIsReadWithoutAllocatingForEachRow(t *testing.T) {
	var text strings.Builder
	text.WriteString("JobID|User|Submit|Start|End|Elapsed|State|AllocTRES\n")
	for i := range manyJobs {
		fmt.Fprintf(&text, "%d|ann|2024-03-04T10:00:00|2024-03-04T10:00:00|2024-03-04T11:00:00|01:00:00|"+
			"COMPLETED|cpu=8,gres/gpu=1,mem=64G\n", manyJobs-i)
	}
	allocations := testing.AllocsPerRun(1, func() {
		fixture.Must(traces.ReadFrom(strings.NewReader(text.String()), "jobs.sacct", traces.Options{}))
	})
	if allocations > manyJobs/2 {
		t.Errorf("reading %d rows took %g allocations", manyJobs, allocations)
	}
}
