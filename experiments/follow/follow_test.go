package follow

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/traces"
)

func smallScenario() experiments.Scenario {
	s := fixture.Must(experiments.Open("allreduce"))
	s.Jobs = 25
	s.Typical = 300
	s.Gap = 60
	return s
}

// weekOfJobs returns the text of a small trace, which differs from week to week.
func weekOfJobs(week int) string {
	records := fixture.Must(smallScenario().GenerateTrace(uint64(week)))
	var text strings.Builder
	if err := traces.Write(&text, records); err != nil {
		panic(err)
	}
	return text.String()
}

func ExampleRun() {
	dir, err := os.MkdirTemp("", "follow")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "monday.csv"), []byte(weekOfJobs(1)), 0o666); err != nil {
		log.Print(err)
	}

	training := agent.Options{
		Dir:    filepath.Join(dir, "run"),
		Budget: agent.Budget{Iterations: 2},
		Say:    func(line string) { fmt.Println(line) },
	}
	if err := Run(context.Background(), smallScenario(), training, Options{Inbox: dir, Passes: 1}); err != nil {
		log.Print(err)
	}
	// Output: Pass 1, monday.csv: published.
}

func TestStartAndOriginDoNotHinderLaterPasses(t *testing.T) {
	inbox := t.TempDir()
	fixture.Write(t, inbox, "week1.csv", weekOfJobs(1))
	fixture.Write(t, inbox, "week2.csv", weekOfJobs(2))
	s := smallScenario()
	s.Origin = experiments.Origin{Part: 1, Parts: 3}
	training := agent.Options{Dir: t.TempDir(), Budget: agent.Budget{Iterations: 1}}
	training.Start = agent.FromTuned
	fixture.Check(t, Run(t.Context(), s, training, Options{Inbox: inbox, Passes: 2}))

	for i, want := range []agent.Start{agent.FromTuned, agent.FromInit} {
		p, err := agent.LoadPolicy(filepath.Join(training.Dir, passFolder(i+1)))
		fixture.Check(t, err)
		if p.Start != want {
			t.Errorf("pass %d started from %s, want %s", i+1, p.Start, want)
		}
	}
}

func TestPassesGoOnFromTheRecord(t *testing.T) {
	const weeks, badWeek = 7, 1
	inbox := t.TempDir()
	for week := range weeks {
		text := weekOfJobs(week)
		if week == badWeek {
			text = "not a trace\n"
		}
		fixture.Write(t, inbox, fmt.Sprintf("week%d.csv", week), text)
	}
	training := agent.Options{Dir: t.TempDir(), Budget: agent.Budget{Iterations: 4}}
	for _, passes := range []int{3, weeks} {
		fixture.Check(t, Run(t.Context(), smallScenario(), training, Options{Inbox: inbox, Passes: passes}))
	}

	record := fixture.Must(readRecord(training.Dir))
	var lastPublished Pass
	for week, p := range record {
		isSkipped := strings.HasPrefix(string(p.Outcome), "skipped")
		isRejected := p.Outcome == Rejected
		isWorse := p.Score > p.Before
		if p.Data != fmt.Sprintf("week%d.csv", week) || isSkipped != (week == badWeek) || isRejected != isWorse {
			t.Errorf("pass %d is %+v", week+1, p)
		}
		if p.Outcome == Published {
			lastPublished = p
		}
	}
	if fixture.Read(t, training.Dir, agent.PolicyFile) != fixture.Read(t, training.Dir, lastPublished.Policy) {
		t.Error("the run's policy is not the last one published")
	}
	kept := fixture.Must(os.ReadDir(filepath.Join(training.Dir, passesFolder)))
	if len(record) != weeks || len(kept) > keptPasses+1 {
		t.Errorf("%d passes, of which %d are kept", len(record), len(kept))
	}
}

func TestHalfWrittenFilesAreNotTaken(t *testing.T) {
	dir := t.TempDir()
	text := weekOfJobs(0)
	fixture.Write(t, dir, "cut.csv", text[:len(text)-5])
	fixture.Write(t, dir, "copy.csv.part", text)
	if runtime.GOOS == "linux" {
		open := fixture.Must(os.Create(filepath.Join(dir, "open.csv")))
		defer open.Close()
		fixture.Must(open.WriteString(text))
		if !openForWriting(open.Name()) {
			// This file system cannot tell that the file is open.
			fixture.Check(t, os.Remove(open.Name()))
		}
	}
	var said string
	in := newInbox(Options{Inbox: dir}, func(line string) { said += line })
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // Each call of next now looks at the folder just once.

	name, _, err := in.next(ctx, nil)
	if !errors.Is(err, context.Canceled) || !strings.Contains(said, "cut.csv") {
		t.Errorf("took %q, and said %q", name, said)
	}

	in.settle = time.Hour
	fixture.Write(t, dir, "a-fresh.csv", text)
	fixture.Write(t, dir, "cut.csv.done", "")
	if name, _, _ := in.next(ctx, nil); name != "cut.csv" {
		t.Errorf("took %q, want the file with a marker", name)
	}
}

func TestStopsWhileFilesAreWaiting(t *testing.T) {
	inbox := t.TempDir()
	fixture.Write(t, inbox, "bad.csv", "not a trace\n")
	training := agent.Options{Dir: t.TempDir()}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	err := Run(ctx, smallScenario(), training, Options{Inbox: inbox, Passes: 1})
	record := fixture.Must(readRecord(training.Dir))
	if !errors.Is(err, context.Canceled) || len(record) > 0 {
		t.Errorf("after a signal, made the passes %+v and returned %v", record, err)
	}
}
