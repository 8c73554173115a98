package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/export"
	"github.com/allot-sched/allot/experiments/rolling"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/internal/output"
)

// An evaluation over rolling origins writes these files, beside a folder for each origin.
const (
	originsFile       = "origins.csv"
	pooledOriginsFile = "origins-pooled.csv"
)

// runOrigins evaluates the candidates at each rolling origin, and pools the results.
func (f *evalFlags) runOrigins(ctx context.Context, candidates []experiments.Entrant, s experiments.Scenario) error {
	study, err := rolling.New(rolling.Request{
		Selection: f.scenario.Selection,
		Origins:   f.origins,
		Policies:  f.policies.names,
		Entrants:  candidates,
		Scenario:  s,
	})
	if err != nil {
		return err
	}

	// Every folder is claimed before anything is trained, so that a refusal wastes no time.
	inputs := f.scenario.Inputs(s)
	files, release, err := f.out.claim("results/"+s.Base, inputs, []string{originsFile, pooledOriginsFile})
	if err != nil {
		return err
	}
	defer release()
	var ofOrigins []*output.Batch
	for _, at := range study.Scenarios {
		out := outputFlags{path: filepath.Join(files.Dir, originFolder(at.Origin)), force: f.out.force}
		ofOrigin, release, err := out.claim("", inputs, export.Files)
		if err != nil {
			return err
		}
		defer release()
		ofOrigins = append(ofOrigins, ofOrigin)
	}

	say(study.Notes...)
	runner := sweep.Runner{Dir: files.Dir, Hardware: agent.Hardware{Threads: f.options.Threads}, Say: sayLine}
	var rows []sweep.Row
	for i, at := range study.Scenarios {
		say("", fmt.Sprintf("Origin %s:", at.Origin))
		entrants, err := study.Entrants(ctx, at, runner)
		if err != nil {
			return err
		}
		ev, err := f.stageOrigin(ctx, at, entrants, ofOrigins[i])
		if err != nil {
			return err
		}
		rows = append(rows, sweep.RowsOf(ev, originFolder(at.Origin))...)
	}
	return saveOrigins(rows, files, ofOrigins)
}

// originFolder names an origin's folder. Different numbers of origins cut a log differently, so they share no folder.
func originFolder(o experiments.Origin) string {
	return fmt.Sprintf("origin-%d-of-%d", o.Part, o.Parts)
}

// stageOrigin evaluates and prints one origin, and stages the origin's files.
func (f *evalFlags) stageOrigin(
	ctx context.Context, at experiments.Scenario, entrants []experiments.Entrant, files *output.Batch,
) (*experiments.Evaluation, error) {
	w, err := at.Load()
	if err != nil {
		return nil, err
	}
	ev, err := f.evaluate(ctx, w, entrants, files)
	if err != nil {
		return nil, err
	}
	return ev, f.present(ctx, ev, files)
}

// saveOrigins prints the verdict over all origins. It commits the files of each origin once all files are staged.
func saveOrigins(rows []sweep.Row, files *output.Batch, ofOrigins []*output.Batch) error {
	pools := sweep.Pools(rows)
	printPools(pools)
	err := files.WriteAll(map[string]output.Content{
		originsFile:       output.CSV(rows),
		pooledOriginsFile: output.CSV(sweep.PooledRows(pools)),
	})
	if err != nil {
		return err
	}
	for _, batch := range append(ofOrigins, files) {
		if err := batch.Commit(); err != nil {
			return err
		}
	}
	say("Wrote " + filepath.Join(files.Dir, originsFile) + ", " + pooledOriginsFile + " and a folder for each origin.")
	return nil
}
