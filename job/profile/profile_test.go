package profile

import (
	"errors"
	"slices"
	"testing"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

func TestMeasureJoinsItsSources(t *testing.T) {
	dir := t.TempDir()
	log := fixture.Write(t, dir, "log.txt", "1 8\n2 8\n3 8\n")
	runs := fixture.Write(t, dir, "runs.csv", "path,model,workers\nlog.txt,net,1\n")
	speeds := fixture.Write(t, dir, "speeds.csv", "model,workers,speed\nnet,2,14\nnet,3,0\nbroken,1,0\n")
	folder := t.TempDir()
	fixture.Write(t, folder, "profile/p.0", paddleProfile(1000, 1, 1, 1, 1, 1, 1))

	settings := Settings{
		RunTables:    []string{runs},
		Runs:         []Run{{Path: folder, Model: "other", Workers: 1}},
		MicroBatches: 2,
		Speeds:       speeds,
		Max:          job.Shape{Workers: 4},
	}
	result, err := Measure(settings)
	fixture.Check(t, err)

	measured := []job.Measurement{
		{Model: "net", Workers: 1, Speed: 8},
		{Model: "net", Workers: 2, Speed: 14},
		{Model: "other", Workers: 1, Speed: 0.5},
	}
	if !slices.Equal(result.Measured, measured) {
		t.Errorf("measured %v, want %v", result.Measured, measured)
	}
	if len(result.Fitted()) != 8 || len(result.Steps()) != 3 {
		t.Errorf("got %d fitted speeds and %d steps, want 8 and 3", len(result.Fitted()), len(result.Steps()))
	}
	if result.Models[0].Failed != 1 || !slices.Equal(result.FailedModels, []string{"broken"}) {
		t.Errorf("net has %d failures, and the failed models are %v", result.Models[0].Failed, result.FailedModels)
	}
	inputs := []string{runs, speeds, log, folder}
	if !slices.Equal(result.Inputs, inputs) {
		t.Errorf("the inputs are %v, want %v", result.Inputs, inputs)
	}
	if settings.Runs[0].Speed != 0 {
		t.Error("Measure changed the caller's run")
	}
}

func TestMeasureRefusesBadSettings(t *testing.T) {
	if _, err := Measure(Settings{}); !errors.Is(err, ErrNoInput) {
		t.Errorf("empty settings gave the error %v", err)
	}
	tests := map[string]Settings{
		"batch":         {Batch: "per_worker"},
		"max-workers":   {Max: job.Shape{Workers: -1}},
		"max-ps":        {Max: job.Shape{PS: -1}},
		"micro-batches": {MicroBatches: -1},
		"decimal":       {SpeedOptions: job.SpeedOptions{Decimal: "dot"}},
	}
	for name, settings := range tests {
		_, err := Measure(settings)
		var bad *fault.SettingError
		if !errors.As(err, &bad) || bad.Setting != name {
			t.Errorf("a bad %s gave the error %v", name, err)
		}
	}
}

func TestMeasureRefusesRunsThatCannotBeCompared(t *testing.T) {
	samples := fixture.File(t, "samples.txt", "1 8\n2 8\n3 8\n")
	steps := fixture.File(t, "steps.txt", "1 0\n2 0\n3 0\n")
	folder := t.TempDir()
	fixture.Write(t, folder, "profile/p.0", paddleProfile(1000, 1, 1, 1))
	measure := func(second Run) error {
		first := Run{Path: samples, Model: "net", Workers: 1}
		_, err := Measure(Settings{Runs: []Run{first, second}, Batch: GlobalBatch})
		return err
	}
	fixture.Refused(t, measure(Run{Path: samples, Model: "net", Workers: 2, PS: 1}), "some measurements have PS")
	fixture.Refused(t, measure(Run{Path: steps, Model: "NET", Workers: 2}), "steps.txt", "steps a second")
	fixture.Refused(t, measure(Run{Path: folder, Model: "net", Workers: 2}), "samples.txt", "steps a second")
	fixture.Check(t, measure(Run{Path: steps, Model: "other", Workers: 2, PS: 1}))
}

func TestAnEmptyTableOfRunsIsNamed(t *testing.T) {
	_, err := Measure(Settings{RunTables: []string{fixture.File(t, "runs.csv", "path,model,workers\n")}})
	fixture.Refused(t, err, "no run is listed in", "runs.csv")
}
