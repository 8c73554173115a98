package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/job/profile"
)

// profileFlags are the flags of allot profile.
type profileFlags struct {
	out      outputFlags
	runs     []string // runs holds the text of each --run.
	settings profile.Settings
}

func profileCommand() *cobra.Command {
	var f profileFlags
	c := &cobra.Command{
		Use:   "profile [RUNS.csv]...",
		Short: "Turn logs of training runs into a speed CSV, and say what to measure next",
		Long: "A run is a TGS throughput log or a CrossStackProfiler folder. " +
			"RUNS.csv lists runs under path,model,workers,ps.",
		Example: `  allot profile runs.csv --batch per-worker --out speeds
  allot profile --run resnet,1,0,job_1.txt --run resnet,4,0,job_2.txt --batch global
  allot profile --speeds measured.csv --max-workers 16 --max-ps 16`,
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	f.bind(c)
	return c
}

func (f *profileFlags) bind(c *cobra.Command) {
	f.out.bind(c, "the results' `DIR` (default a new one under results/)")
	s := &f.settings
	flags := c.Flags()
	flags.StringArrayVar(&f.runs, "run", nil, "one run, as `MODEL,WORKERS,PS,PATH`")
	flags.StringVar((*string)(&s.Batch), "batch", "",
		"whether each worker has a batch of its own, or all workers share one: `per-worker|global`")
	flags.IntVar(&s.MicroBatches, "micro-batches", 0, "forward passes in a step, if a profile does not show it")
	flags.StringVar(&s.Speeds, "speeds", "", "`PATH` of speeds measured earlier, to add to the runs")
	flags.StringVar(&s.SpeedOptions.GPUType, "gpu-type", "",
		"which GPU's speeds to take from Gavel's file (default v100)")
	flags.StringVar((*string)(&s.SpeedOptions.Decimal), "decimal", "",
		"decimal mark, if the speeds leave it ambiguous: `point|comma`")
	flags.IntVar(&s.Max.Workers, "max-workers", 0, "fit shapes of up to `N` workers (default the most measured)")
	flags.IntVar(&s.Max.PS, "max-ps", 0, "fit shapes of up to `N` PS (default the most measured)")
}

// run measures the runs of the tables and of the flags, prints the advice and writes the files.
func (f *profileFlags) run(tables []string) error {
	s := f.settings
	s.RunTables = tables
	for _, text := range f.runs {
		run, ok := parseRun(text)
		if !ok {
			return fmt.Errorf("--run %s: write MODEL,WORKERS,PS,PATH, with PS 0 for all-reduce", text)
		}
		s.Runs = append(s.Runs, run)
	}
	result, err := profile.Measure(s)
	if err != nil {
		return err
	}
	for _, model := range result.FailedModels {
		say(model + ": every measurement failed.")
	}

	contents := map[string]output.Content{
		"speeds.csv": output.CSV(result.Measured),
		"fitted.csv": output.CSV(result.Fitted()),
		"runs.csv":   output.CSV(result.Runs),
		"steps.csv":  output.CSV(result.Steps()),
	}
	files, release, err := f.out.claim("results/profile", result.Inputs, slices.Sorted(maps.Keys(contents)))
	if err != nil {
		return err
	}
	defer release()
	printTable(adviceTable(result.Models))
	if err := files.Save(contents); err != nil {
		return err
	}
	say("", "Wrote "+files.Dir+". For --speeds, use speeds.csv (the measured shapes) or fitted.csv (every shape).")
	return nil
}

// parseRun parses MODEL,WORKERS,PS,PATH, and reports whether the text has that form.
func parseRun(text string) (profile.Run, bool) {
	const numFields = 4
	fields := strings.SplitN(text, ",", numFields)
	if len(fields) != numFields || fields[0] == "" {
		return profile.Run{}, false
	}
	workers, err := strconv.Atoi(fields[1])
	if err != nil || workers < 1 {
		return profile.Run{}, false
	}
	ps, err := strconv.Atoi(fields[2])
	if err != nil || ps < 0 {
		return profile.Run{}, false
	}
	return profile.Run{Model: fields[0], Workers: workers, PS: ps, Path: fields[3]}, true
}

// adviceTable returns a header, and a row for each model.
func adviceTable(models []profile.ModelResult) [][]string {
	rows := [][]string{
		{"model", "shapes", "failed", "cross-validated error", "best shape", "its speed", "measure next"},
	}
	for _, m := range models {
		fitError := "too few shapes"
		if m.Error.Valid() {
			fitError = fmt.Sprintf("%.1f%%", 100*m.Error)
		}
		var next []string
		for _, shape := range m.Next {
			next = append(next, shape.String())
		}
		rows = append(rows, []string{
			m.Model,
			strconv.Itoa(m.Shapes),
			strconv.Itoa(m.Failed),
			fitError,
			m.Best.Shape().String(),
			fmt.Sprintf("%.4g", m.Best.Speed),
			strings.Join(next, "; "),
		})
	}
	return rows
}
