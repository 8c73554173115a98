package sweep_test

import (
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/report"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/fixture"
)

func ExampleRead() {
	plan, err := sweep.Read("testdata/small.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range plan.Cells {
		fmt.Println(c.Scenario, c.Setting, c.Value,
			"trains with an error of", c.Train.SpeedError, "and tests with", c.Test.SpeedError)
	}
	// Output:
	// Tiny nodes/speed-error 1/0 trains with an error of 0 and tests with 0
	// Tiny nodes/speed-error 1/0.3 trains with an error of 0 and tests with 0.3
	// Tiny nodes/speed-error 2/0 trains with an error of 0 and tests with 0
	// Tiny nodes/speed-error 2/0.3 trains with an error of 0 and tests with 0.3
}

// runsOf returns the folders of the policies that a runner has trained.
func runsOf(r sweep.Runner) []string {
	return fixture.Must(filepath.Glob(filepath.Join(r.Dir, "runs", "*")))
}

func TestFinishedCellsDoNotRunAgain(t *testing.T) {
	const cellsAtFirst = 3
	plan := fixture.Must(sweep.Read("testdata/small.yaml"))
	allCells := plan.Cells
	var said string
	r := sweep.Runner{Dir: t.TempDir(), Say: func(line string) { said += line }}

	plan.Cells = allCells[:cellsAtFirst]
	first := fixture.Must(r.Run(t.Context(), plan))
	fixture.Check(t, r.Save(first, nil, false))
	plan.Cells = allCells
	all := fixture.Must(r.Run(t.Context(), plan))
	fixture.Check(t, r.Save(all, report.SweepPlots(all), false))

	if runs := runsOf(r); len(runs) != 4 || strings.Count(said, "finished earlier") != cellsAtFirst {
		t.Errorf("trained %d policies and said %s", len(runs), said)
	}
	if fmt.Sprint(all[:len(first)]) != fmt.Sprint(first) {
		t.Error("the rows of the finished cells have changed")
	}
	if all[0].Policy != sweep.Learned || all[1].SeedOf != sweep.Learned || strings.Contains(said, "seed") {
		t.Errorf("the first row is named %s, and the sweep said %s", all[0].Policy, said)
	}
	if all[0].Role != experiments.CandidateRole || all[1].Role != experiments.SeedRole {
		t.Errorf("the mean over seeds is a %s, and the first seed a %s", all[0].Role, all[1].Role)
	}
	fixture.Refused(t, r.Save(first, nil, false), "`force`")
}

func TestFoldersAreNamedForPeopleAndFoundByTheirKeys(t *testing.T) {
	const file = `
seeds: [7]
against: [none]
settings: {iterations: 1, jobs: 4, episodes: 1}
vary: {nodes: [1]}
vary-test: {speed-error: [0.5]}
scenarios: {%q: {scenario: ps}}
`
	var said string
	r := sweep.Runner{Dir: t.TempDir(), Say: func(line string) { said = line }}
	for _, name := range []string{"../my test", "renamed"} {
		plan := fixture.Must(sweep.Read(fixture.File(t, "sweep.yaml", fmt.Sprintf(file, name))))
		rows := fixture.Must(r.Run(t.Context(), plan))
		if !strings.HasPrefix(rows[0].Folder, "cells/my-test_nodes-1_speed-error-0.5_") {
			t.Errorf("the cell is in %s", rows[0].Folder)
		}
	}
	runs := runsOf(r)
	if len(runs) != 1 || !strings.HasPrefix(filepath.Base(runs[0]), "my-test_nodes-1_seed-7_") {
		t.Errorf("the runs are in %s", runs)
	}
	if !strings.Contains(said, "finished earlier") {
		t.Errorf("a renamed scenario was run again: %s", said)
	}
}

func TestVariesAHyperparameter(t *testing.T) {
	const file = `
seeds: [1]
against: [none]
settings: {iterations: 2, jobs: 4, nodes: 1, episodes: 1}
scenarios: [ps]
vary:
  step-size: [0.01, 0.5]
`
	path := fixture.File(t, "sweep.yaml", file)
	var said string
	r := sweep.Runner{Dir: t.TempDir(), Say: func(line string) { said += line }}
	for range 2 {
		fixture.Must(r.Run(t.Context(), fixture.Must(sweep.Read(path))))
	}
	runs := runsOf(r)
	if len(runs) != 2 || strings.Count(said, "finished earlier") != 2 {
		t.Fatalf("trained %d policies and said %s", len(runs), said)
	}

	var stepSizes []float64
	for _, dir := range runs {
		stepSizes = append(stepSizes, fixture.Must(agent.ReadOptions(dir)).StepSize.Value)
	}
	slices.Sort(stepSizes)
	if !slices.Equal(stepSizes, []float64{0.01, 0.5}) {
		t.Errorf("the runs have the step sizes %v", stepSizes)
	}
}

func TestTheSettingSeedIsUsedAndNoPolicyIsTakenForTheLearnedOne(t *testing.T) {
	const file = `
against: [none]
settings: {iterations: 1, jobs: 4, nodes: 1, episodes: 1, repair: 1h}
scenarios: [ps]
vary: {seed: [5, 6]}
`
	plan := fixture.Must(sweep.Read(fixture.File(t, "sweep.yaml", file)))
	namesake := filepath.Join(t.TempDir(), sweep.Learned+".safetensors")
	fixture.Check(t, fixture.Must(experiments.BuiltinPolicy("ps")).Save(namesake))
	plan.Policies = []string{namesake}
	var said string
	r := sweep.Runner{Dir: t.TempDir(), Say: func(line string) { said += line }}
	rows := fixture.Must(r.Run(t.Context(), plan))

	var seeds []uint64
	for _, dir := range runsOf(r) {
		seeds = append(seeds, fixture.Must(agent.LoadPolicy(dir)).Seed)
	}
	if !slices.Equal(seeds, []uint64{5, 6}) || rows[0].Policy != "learned" || rows[1].Policy != "learned#2" {
		t.Errorf("the seeds are %v, and the first rows are %s and %s", seeds, rows[0].Policy, rows[1].Policy)
	}
	if strings.Count(said, "`repair` has no effect") != 1 {
		t.Errorf("the sweep said %s", said)
	}
}

func TestAScenariosVariedValuesReplaceThoseAtTheTop(t *testing.T) {
	const file = `
vary: {pool: [a100:1x8, a100:2x8]}
scenarios:
  shared: {}
  own: {vary: {pool: [t4:3x4x16]}}
`
	var got []string
	for _, c := range fixture.Must(sweep.Read(fixture.File(t, "sweep.yaml", file))).Cells {
		got = append(got, fmt.Sprint(c.Scenario, " ", c.Value, " ", c.Train.CountNodes()))
	}
	if want := []string{"shared a100:1x8 1", "shared a100:2x8 2", "own t4:3x4x16 3"}; !slices.Equal(got, want) {
		t.Errorf("the cells are %q, want %q", got, want)
	}
}

func TestAKeyInTheWrongFormIsNotIgnored(t *testing.T) {
	for text, says := range map[string]string{
		"scenarios: [ps]\nvary: [load=1, load=2]":        "line 2: vary takes a mapping",
		"scenarios: [ps]\nsettings: nodes=3":             "line 2: settings takes a mapping",
		"scenarios:\n  small: {test: nodes=3}":           "line 2: test takes a mapping",
		"scenarios: [ps]\npolicies: [exec: ./scheduler]": "line 2: policies takes a list",

		"scenarios: [ps]\nvary: {requests: [[1, 2], [4]]}":    "line 2: a list cannot hold a list",
		"scenarios: [ps]\nvary: {threads: [1, 2]}":            "line 2: cells that differ only in threads",
		"scenarios: [ps]\nvary: {noise: [1, 2]}\nseeds: []":   "line 2: noise is a setting of training",
		"scenarios: [ps]\nvary: {seed: [1, 2]}\nseeds: [3]":   "line 2: the file has seeds too",
		"scenarios: [ps]\nsettings: {seed: 1}\nseeds: [3, 4]": "line 2: the file has seeds too",
	} {
		_, err := sweep.Read(fixture.File(t, "sweep.yaml", text))
		fixture.Refused(t, err, says)
	}
}

func TestShippedSweepsAreValid(t *testing.T) {
	t.Setenv("ALLOT_DATA", "data")
	for _, path := range fixture.Must(filepath.Glob("../*.yaml")) {
		plan, err := sweep.Read(path)
		if err != nil || len(plan.Cells) == 0 {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture.Read(f, "testdata/small.yaml"))
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := sweep.Read(fixture.File(t, "s.yaml", text))
		if err == nil && len(plan.Cells) == 0 {
			t.Error("accepted a sweep of nothing")
		}
	})
}
