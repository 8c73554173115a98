package sweep_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/stats"
)

// cellRows returns the rows of one cell, given the scores of learned, afs and srtf. The log numbers the scenario too.
func cellRows(log int, value, origin string, scores ...stats.Optional) []sweep.Row {
	rows := []sweep.Row{
		{Policy: sweep.Learned, Role: experiments.CandidateRole},
		{Policy: "afs", Role: experiments.HeuristicRole},
		{Policy: "srtf", Role: experiments.HeuristicRole},
	}
	for i := range rows {
		rows[i].Scenario = fmt.Sprint("log", log)
		rows[i].Setting = "lengths"
		rows[i].Value = value
		rows[i].Origin = origin
		rows[i].Log = log
		rows[i].Score = scores[i]
	}
	return rows
}

func TestOriginsMakeOneLogAndValuesStayApart(t *testing.T) {
	pools := sweep.Pools(slices.Concat(
		cellRows(1, "known", "1/2", 8, 10, 9),
		cellRows(1, "known", "2/2", 9, 10, 20),
		cellRows(1, "unknown", "", 11, 10, 20),
		cellRows(2, "known", "", 5, 20, 10),
		cellRows(2, "unknown", "", 12, 10, 20),
	))

	// Over both origins of the first log afs is the best heuristic, although srtf is better at the first origin.
	overOrigins := math.Sqrt(0.8 * 0.9)
	wants := []struct {
		title, worst string
		ratio        float64
	}{
		{title: "log1, lengths known", worst: "2/2", ratio: overOrigins},
		{title: "lengths known", worst: "log1", ratio: math.Sqrt(overOrigins * 0.5)},
		{title: "lengths unknown", worst: "log2", ratio: math.Sqrt(1.1 * 1.2)},
	}
	if len(pools) != len(wants) {
		t.Fatalf("got %d pools", len(pools))
	}
	for i, want := range wants {
		got := pools[i].Comparisons[0]
		if pools[i].Title() != want.title || got.Worst != want.worst || got.Units != 2 {
			t.Errorf("the pool %s has %+v", pools[i].Title(), got)
		}
		fixture.Near(t, "the ratio of "+want.title, float64(1+got.Change), want.ratio, 1e-12)
	}
}

func TestEachOriginHasACellThatTrainsAndTestsThere(t *testing.T) {
	const file = `
origins: 2
scenarios:
  two: {trace: a.csv, test: {load: 2}}
  three: {trace: a.csv, origins: 3}
`
	var got []string
	for _, c := range fixture.Must(sweep.Read(fixture.File(t, "sweep.yaml", file))).Cells {
		got = append(got, fmt.Sprint(c.Train.Origin, c.Test.Origin, c.Test.Offered))
	}
	want := []string{"1/2 1/2 2", "2/2 2/2 2", "1/3 1/3 0", "2/3 2/3 0", "3/3 3/3 0"}
	if !slices.Equal(got, want) {
		t.Errorf("the cells are %q", got)
	}
}

func TestSuiteHasElevenDistinctLogs(t *testing.T) {
	fixture.Data(t, "")
	var logs experiments.Logs
	distinct := 0
	for _, c := range fixture.Must(sweep.Read("../logs.yaml")).Cells {
		if c.Value == "known" {
			distinct = max(distinct, logs.Number(fixture.Must(c.Test.Load())))
		}
	}
	if distinct != 11 {
		t.Errorf("the suite has %d distinct logs", distinct)
	}
}

func TestTheSweepOfSiaNeverTestsOnATrainingFile(t *testing.T) {
	fixture.Data(t, "sia")
	for _, c := range fixture.Must(sweep.Read("../sia.yaml")).Cells {
		for _, path := range c.Test.TestTrace {
			if slices.Contains(c.Train.Trace, path) {
				t.Errorf("%s is for both training and testing", path)
			}
		}
		if len(c.Test.TestTrace) < 4 {
			t.Errorf("a cell tests on only %v", c.Test.TestTrace)
		}
	}
}
