package follow

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/traces"
)

func week(n int) (experiments.Scenario, string) {
	s := fixture.Must(experiments.Open("allreduce"))
	s.Jobs, s.Typical, s.Gap = 25, 300, 60
	var text strings.Builder
	fixture.Must(0, traces.Write(&text, fixture.Must(s.GenerateTrace(uint64(n)))))
	return s, text.String()
}

func ExampleRun() {
	s, jobs := week(1)
	dir := fixture.Must(os.MkdirTemp("", "follow"))
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "monday.csv"), []byte(jobs), 0o666); err != nil {
		log.Print(err)
	}
	training := agent.Options{Dir: filepath.Join(dir, "run"), Budget: agent.Budget{Iterations: 2}, Say: func(line string) { fmt.Println(line) }}
	if err := Run(context.Background(), s, training, Options{Inbox: dir, Passes: 1}); err != nil {
		log.Print(err)
	}
	// Output: Pass 1, monday.csv: published.
}

func TestPassesGoOnFromTheRecord(t *testing.T) {
	inbox, training := t.TempDir(), agent.Options{Dir: t.TempDir(), Budget: agent.Budget{Iterations: 4}}
	s, _ := week(0)
	for n := range 7 {
		_, text := week(n)
		if n == 1 {
			text = "not a trace\n"
		}
		fixture.Write(t, inbox, fmt.Sprintf("week%d.csv", n), text)
	}
	for _, passes := range []int{3, 7} {
		fixture.Check(t, Run(t.Context(), s, training, Options{Inbox: inbox, Passes: passes}))
	}
	record, last := fixture.Must(table.ReadBack[Pass](filepath.Join(training.Dir, RecordFile))), Pass{}
	for n, p := range record {
		if p.Data != fmt.Sprintf("week%d.csv", n) || strings.HasPrefix(p.Outcome, "skipped") != (n == 1) || (p.Outcome == rejected) != (p.Score > p.Before) {
			t.Errorf("pass %d is %+v", n+1, p)
		}
		if p.Outcome == published {
			last = p
		}
	}
	if fixture.Read(t, training.Dir, agent.PolicyFile) != fixture.Read(t, training.Dir, last.Policy) {
		t.Error("the run's policy is not the last one published")
	}
	if kept := len(fixture.Must(os.ReadDir(filepath.Join(training.Dir, "passes")))); len(record) != 7 || kept > keptPasses+1 {
		t.Errorf("%d passes, of which %d are kept", len(record), kept)
	}
}

func TestHalfWrittenFilesAreNotTaken(t *testing.T) {
	dir := t.TempDir()
	_, text := week(0)
	fixture.Write(t, dir, "cut.csv", text[:len(text)-5])
	fixture.Write(t, dir, "copy.csv.part", text)
	if runtime.GOOS == "linux" {
		open := fixture.Must(os.Create(filepath.Join(dir, "open.csv")))
		defer open.Close()
		fixture.Must(open.WriteString(text))
		if !openForWriting(open.Name()) { // this file system cannot tell
			fixture.Check(t, os.Remove(open.Name()))
		}
	}
	var said []string
	in := inbox{Options: Options{Inbox: dir}, say: func(line string) { said = append(said, line) }, seen: map[string]sighting{}}
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // leaves one look at the folder
	if name, _, err := in.next(ctx, nil); !errors.Is(err, context.Canceled) || !slices.ContainsFunc(said, func(s string) bool { return strings.Contains(s, "cut.csv") }) {
		t.Errorf("took %q, and said %q", name, said)
	}
	in.Settle = time.Hour
	fixture.Write(t, dir, "a-fresh.csv", text)
	fixture.Write(t, dir, "cut.csv.done", "")
	if name, _, _ := in.next(ctx, nil); name != "cut.csv" {
		t.Errorf("took %q, want the file with a marker", name)
	}
}

func TestStopsWhileFilesAreWaiting(t *testing.T) {
	s, _ := week(0)
	inbox, training := t.TempDir(), agent.Options{Dir: t.TempDir()}
	fixture.Write(t, inbox, "bad.csv", "not a trace\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := Run(ctx, s, training, Options{Inbox: inbox, Passes: 1})
	if record := fixture.Must(readRecord(training.Dir)); !errors.Is(err, context.Canceled) || len(record) > 0 {
		t.Errorf("after a signal, made the passes %+v and returned %v", record, err)
	}
}
