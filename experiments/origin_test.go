package experiments_test

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

// generatedLog returns the records of a log of 200 jobs. Different numbers give different logs.
func generatedLog(number uint64) []job.Record {
	s := fixture.Must(experiments.Open("allreduce"))
	s.Jobs = 200
	s.Nodes = 2
	s.WorkloadSeed = number
	return fixture.Must(s.GenerateTrace(0))
}

func TestNothingIsLearnedFromJobsAfterTheOrigin(t *testing.T) {
	const before = 120 // The second of three origins is at 60% of the jobs.
	records := generatedLog(0)
	heavier := slices.Clone(records)
	for i := before; i < len(heavier); i++ {
		heavier[i].Duration *= 30
		heavier[i].Work *= 30
	}
	loadAt := func(origin string, records []job.Record) *experiments.Workload {
		return load(t, "allreduce", changes{"trace": traceFile(t, records), "origin": origin})
	}
	a := loadAt("2/3", records)
	b := loadAt("2/3", heavier)
	if len(a.Train[0].Jobs) != before || len(a.Test[0].Jobs) != 40 {
		t.Errorf("trains on %d jobs and tests on %d", len(a.Train[0].Jobs), len(a.Test[0].Jobs))
	}
	if fixture.Must(a.Problem()).Fingerprints() != fixture.Must(b.Problem()).Fingerprints() {
		t.Errorf("later jobs changed the problem, of %d nodes or %d", a.Scenario.Nodes, b.Scenario.Nodes)
	}
	if !reflect.DeepEqual(a.Scenario.Prior, b.Scenario.Prior) {
		t.Error("later jobs changed the prior")
	}
	if next := loadAt("3/3", heavier); next.Scenario.Nodes <= b.Scenario.Nodes {
		t.Errorf("the heavier jobs leave the next origin's cluster at %d nodes", next.Scenario.Nodes)
	}
}

func TestOriginIsStoredOnlyIfSet(t *testing.T) {
	s := fixture.Must(experiments.Open("allreduce"))
	if text := fixture.Must(s.YAML()); strings.Contains(text, "origin") {
		t.Errorf("the usual split is stored as\n%s", text)
	}
	fixture.Check(t, s.Set("origin", "2/3"))
	again := fixture.Must(experiments.ParseScenario("s.yaml", []byte(fixture.Must(s.YAML()))))
	if want := (experiments.Origin{Part: 2, Parts: 3}); again.Origin != want {
		t.Errorf("read back the origin %q", again.Origin)
	}
	for _, text := range []string{"2", "0/3", "4/3", "-1/3", "1/1000", "a/b", "1/2/3"} {
		fixture.Refused(t, s.Set("origin", text), "write 2/3")
	}
}

func TestALogListedAgainKeepsItsNumber(t *testing.T) {
	records := generatedLog(0)
	moved := slices.Clone(records)
	var everyOther []job.Record
	for i := range moved {
		moved[i].ID = strconv.Itoa(1000 + i)
		moved[i].Submit += 6e6
		if i%2 == 0 {
			everyOther = append(everyOther, records[i])
		}
	}
	first := traceFile(t, records)
	tests := []struct {
		name    string
		changed changes
		want    int
	}{
		{name: "the log", changed: changes{"trace": first}, want: 1},
		{name: "other settings", changed: changes{"trace": first, "load": "2", "nodes": "9"}, want: 1},
		{name: "another origin", changed: changes{"trace": first, "origin": "1/4"}, want: 1},
		{name: "a renamed, later copy", changed: changes{"trace": traceFile(t, moved)}, want: 1},
		{name: "a selection", changed: changes{"trace": traceFile(t, everyOther)}, want: 1},
		{name: "another log", changed: changes{"trace": traceFile(t, generatedLog(1))}, want: 2},
		{name: "another test", changed: changes{"trace": first, "test-trace": traceFile(t, generatedLog(2))}, want: 3},
	}
	var logs experiments.Logs
	for _, test := range tests {
		if got := logs.Number(load(t, "allreduce", test.changed)); got != test.want {
			t.Errorf("%s has the number %d, want %d", test.name, got, test.want)
		}
	}
}
