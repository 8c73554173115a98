package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/profile"
)

type profileFlags struct {
	out           outputFlags
	runs          []string
	speeds, batch string
	options       job.SpeedOptions
	most          job.Shape
	microBatches  int
}

func profileCommand() *cobra.Command {
	var f profileFlags
	c := &cobra.Command{
		Use:   "profile [RUNS.csv]...",
		Short: "Turn logs of training runs into a speed CSV, and say what to measure next",
		Long:  "A run is a TGS throughput log or a CrossStackProfiler folder. RUNS.csv lists runs under path,model,workers,ps.",
		Example: `  allot profile runs.csv --batch per-worker --out speeds
  allot profile --run resnet,1,0,job_1.txt --run resnet,4,0,job_2.txt --batch global
  allot profile --speeds measured.csv --max-workers 16 --max-ps 16`,
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	f.out.bind(c, "the results' `DIR` (default a new one under results/)")
	c.Flags().StringArrayVar(&f.runs, "run", nil, "one run, as `MODEL,WORKERS,PS,PATH`")
	c.Flags().StringVar(&f.batch, "batch", "", "whose batch a logged step is: `per-worker|global`")
	c.Flags().IntVar(&f.microBatches, "micro-batches", 0, "forward passes in a step, if a profile does not show it")
	c.Flags().StringVar(&f.speeds, "speeds", "", "`PATH` of speeds measured earlier, to add to the runs")
	c.Flags().StringVar(&f.options.GPUType, "gpu-type", "", "which GPU's speeds to take from Gavel's file (default v100)")
	c.Flags().StringVar(&f.options.Decimal, "decimal", "", "decimal mark, if the speeds leave it ambiguous: `point|comma`")
	c.Flags().IntVar(&f.most.Workers, "max-workers", 0, "fit shapes up to so many workers (default the most measured)")
	c.Flags().IntVar(&f.most.PS, "max-ps", 0, "and so many PS")
	return c
}

func parseRun(text string) (profile.Run, error) {
	if parts := strings.SplitN(text, ",", 4); len(parts) == 4 {
		workers, _ := strconv.Atoi(parts[1])
		if ps, err := strconv.Atoi(parts[2]); err == nil && workers > 0 && ps >= 0 && parts[0] != "" {
			return profile.Run{Model: parts[0], Workers: workers, PS: ps, Path: parts[3]}, nil
		}
	}
	return profile.Run{}, fmt.Errorf("--run %s: write MODEL,WORKERS,PS,PATH, with PS 0 for all-reduce", text)
}

func (f *profileFlags) measure(tables []string) (runs []profile.Run, points []job.Measurement, err error) {
	for _, path := range tables {
		more, bad := profile.ReadRuns(path)
		runs, err = append(runs, more...), cmp.Or(err, bad)
	}
	for _, text := range f.runs {
		run, bad := parseRun(text)
		runs, err = append(runs, run), cmp.Or(err, bad)
	}
	if err == nil && f.speeds != "" {
		points, err = job.ReadMeasurements(f.speeds, f.options)
	}
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i].MicroBatches = cmp.Or(runs[i].MicroBatches, f.microBatches)
		err = runs[i].Read(f.batch)
		points = append(points, runs[i].Measurement())
	}
	if err == nil && len(points) == 0 {
		err = errors.New("name a table of runs, a --run or --speeds")
	}
	return runs, points, err
}

func (f *profileFlags) run(tables []string) error {
	switch {
	case !f.most.Holds(job.Shape{}) || f.microBatches < 0:
		return errors.New("--max-workers, --max-ps and --micro-batches cannot be negative")
	case f.options.Decimal != "" && f.options.Decimal != "point" && f.options.Decimal != "comma":
		return errors.New("--decimal must be point or comma")
	}
	runs, points, err := f.measure(tables)
	if err != nil {
		return err
	}
	var measured, fitted []job.Measurement
	rows := [][]string{{"model", "shapes", "failed", "cross-validated error", "best shape", "its speed", "measure next"}}
	for _, group := range job.ByModel(points) {
		clean, failed := job.Clean(group)
		if len(clean) == 0 {
			say(group[0].Model + ": every measurement failed.")
			continue
		}
		a := profile.Advise(clean, f.most)
		measured, fitted = append(measured, clean...), append(fitted, a.Speeds...)
		rows = append(rows, adviceRow(a, failed))
	}
	var steps []profile.Step
	for _, r := range runs {
		steps = append(steps, r.Steps...)
	}
	inputs := append(slices.Clip(tables), f.speeds)
	for _, r := range runs {
		inputs = append(inputs, r.Path)
	}
	contents := map[string]output.Content{
		"speeds.csv": output.CSV(measured), "fitted.csv": output.CSV(fitted),
		"runs.csv": output.CSV(runs), "steps.csv": output.CSV(steps),
	}
	files, release, err := f.out.claim("results/profile", inputs, slices.Sorted(maps.Keys(contents)))
	if err != nil {
		return err
	}
	defer release()
	printTable(rows)
	if err := files.Save(contents); err != nil {
		return err
	}
	say("", fmt.Sprintf("Wrote %s. Give --speeds its speeds.csv (measured) or fitted.csv (every shape).", files.Dir))
	return nil
}

func adviceRow(a profile.Advice, failed int) []string {
	var next []string
	for _, s := range a.Next {
		next = append(next, s.String())
	}
	errorText := "too few shapes"
	if a.Error.Valid() {
		errorText = fmt.Sprintf("%.1f%%", 100*a.Error)
	}
	return []string{a.Model, fmt.Sprint(a.Shapes), fmt.Sprint(failed), errorText, a.Best.Shape().String(), fmt.Sprintf("%.4g", a.Best.Speed), strings.Join(next, "; ")}
}
