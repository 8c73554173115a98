package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/export"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
)

// A sweep's folder has a subfolder for each trained policy and for each cell.
// The last file to be written in such a subfolder marks it as finished.
const (
	runsFolder      = "runs"
	finishedRunFile = "finished"
	cellsFolder     = "cells"
	cellRowsFile    = "cell.csv"
)

// A Runner runs sweeps in a folder. Cells and trained policies are kept there under a hash of all
// their inputs and the build of Allot, so nothing that is finished runs again, and nothing stale is used.
type Runner struct {
	Dir      string
	Hardware agent.Hardware

	// Say, if set, gets a line on the outcome of each cell, and on each setting that has no effect.
	Say func(string)

	build string // Tests set this to act as another build.
}

// Run returns the rows of all cells.
func (r Runner) Run(ctx context.Context, p *Plan) ([]Row, error) {
	var all []Row
	var logs experiments.Logs
	said := map[string]bool{}
	for i, c := range p.Cells {
		title := fmt.Sprintf("[%d/%d] %s", i+1, len(p.Cells), c.title())
		test, candidates, err := r.prepare(ctx, p, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", title, err)
		}
		rows, outcome, err := r.evaluate(ctx, p, c, test, candidates)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", title, err)
		}
		r.say(title + ": " + outcome)
		for _, note := range test.UnusedSettings() {
			if !said[note] {
				said[note] = true
				r.say(title + ": in the test, " + note)
			}
		}
		log := logs.Number(test)
		for _, row := range rows {
			row.Scenario = c.Scenario
			row.Setting = c.Setting
			row.Value = c.Value
			row.Log = log
			all = append(all, row)
		}
	}
	return all, nil
}

func (r Runner) say(line string) {
	if r.Say != nil {
		r.Say(line)
	}
}

// prepare returns a cell's test workload and its candidates, which it trains unless that was done earlier.
func (r Runner) prepare(ctx context.Context, p *Plan, c Cell) (test *experiments.Workload, all candidates, err error) {
	w, err := c.Train.Load()
	if err != nil {
		return nil, all, err
	}
	if err := r.addTrained(ctx, &all, c, w, p.seedsOf(c)); err != nil {
		return nil, all, err
	}
	if err := all.addNamed(p.Policies, c.Test.Base); err != nil {
		return nil, all, err
	}
	if !reflect.DeepEqual(c.Test, c.Train) {
		w, err = c.Test.Load()
	}
	return w, all, err
}

// evaluate evaluates a cell's candidates on its test workload, unless that was done earlier.
// It returns the rows and a sentence on them.
func (r Runner) evaluate(
	ctx context.Context, p *Plan, c Cell, test *experiments.Workload, all candidates,
) (rows []Row, outcome string, err error) {
	k, err := cellKey(test, all.keys, p.Against)
	if err != nil {
		return nil, "", err
	}
	folder := r.folder(cellsFolder, c.Scenario+c.testLabel+originLabel(c.Test.Origin), k)
	rowsPath := filepath.Join(r.Dir, folder, cellRowsFile)
	rows, err = table.ReadBack[Row](rowsPath)
	if !errors.Is(err, fs.ErrNotExist) {
		return rows, "finished earlier.", err
	}

	options := experiments.Options{Threads: r.hardware(c.Options).Threads, NoCurves: true}
	ev, err := test.Compare(ctx, all.entrants, p.Against, options)
	if err != nil {
		return nil, "", err
	}
	rows = RowsOf(ev, folder)
	if err := export.WriteCSV(filepath.Join(r.Dir, folder), ev); err != nil {
		return nil, "", err
	}
	if err := output.Write(rowsPath, output.CSV(rows)); err != nil {
		return nil, "", err
	}
	return rows, summary.Verdict(ev), nil
}

// candidates are the policies that a cell evaluates, each with its key.
type candidates struct {
	entrants []experiments.Entrant
	keys     []key
}

func (c *candidates) add(e experiments.Entrant, k key) {
	c.entrants = append(c.entrants, e)
	c.keys = append(c.keys, k)
}

// addNamed adds the policies that a plan names, for a cell that starts from the given built-in scenario.
func (c *candidates) addNamed(names []string, scenario string) error {
	for _, name := range names {
		e, err := experiments.OpenEntrant(name, scenario, experiments.ExecTimeout)
		if err != nil {
			return err
		}
		k, err := entrantKey(name, e)
		if err != nil {
			return err
		}
		c.add(e, k)
	}
	return nil
}

// addTrained adds a policy for each seed, trained on the workload of a cell.
func (r Runner) addTrained(
	ctx context.Context, all *candidates, c Cell, w *experiments.Workload, seeds []uint64,
) error {
	problem, err := w.Problem()
	if err != nil {
		return err
	}
	o := c.Options
	for _, seed := range seeds {
		name := fmt.Sprintf("%s%d", SeedPrefix, seed)
		o.Seed = seed
		k, err := trainingKey(problem, o)
		if err != nil {
			return err
		}
		label := c.Scenario + c.trainLabel + originLabel(c.Train.Origin) + "_" + name
		learned, err := r.train(ctx, problem, o, r.runFolder(label, k))
		if err != nil {
			return err
		}
		problem.Fitted = learned.Constants // Every seed would fit the heuristics alike.
		e := experiments.Learned(name, learned)
		e.MeanName = Learned
		if len(seeds) == 1 {
			e.Name = Learned
		}
		all.add(e, k)
	}
	return nil
}

// Train returns the policy that training on a problem gives, and the folder in which the runner keeps its run.
// A new folder is named after the policy and the origin.
func (r Runner) Train(
	ctx context.Context, name string, origin experiments.Origin, problem *agent.Problem, o agent.Options,
) (learned *agent.Policy, dir string, err error) {
	k, err := trainingKey(problem, o)
	if err != nil {
		return nil, "", err
	}
	dir = r.runFolder(name+originLabel(origin), k)
	learned, err = r.train(ctx, problem, o, dir)
	return learned, dir, err
}

// hardware returns the runner's hardware, with that of some options for whatever the runner leaves open.
func (r Runner) hardware(o agent.Options) agent.Hardware {
	return agent.Hardware{
		Threads: cmp.Or(r.Hardware.Threads, o.Threads),
		Device:  cmp.Or(r.Hardware.Device, o.Device),
	}
}

func (r Runner) runFolder(label string, k key) string {
	return filepath.Join(r.Dir, r.folder(runsFolder, label, k))
}

// train returns the policy of a run's folder. It resumes a run that was interrupted, and loads a run that is finished.
func (r Runner) train(ctx context.Context, problem *agent.Problem, o agent.Options, dir string) (*agent.Policy, error) {
	o.Dir = dir
	o.Resume = true
	o.Hardware = r.hardware(o)
	marker := filepath.Join(o.Dir, finishedRunFile)
	if _, err := os.Stat(marker); err == nil {
		return agent.LoadPolicy(o.Dir)
	}
	learned, err := agent.Train(ctx, problem, o)
	if err != nil {
		return nil, err
	}
	return learned, output.Write(marker, output.Bytes(nil))
}
