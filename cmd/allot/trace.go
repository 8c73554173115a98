package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

var readerKeys = []string{"trace", "format", "column", "where", "decimal", "date-order", "time-unit", "speeds", "gpu-type"}

func traceCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "trace", Short: "Inspect, convert and generate job traces",
		Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() },
	}
	c.AddCommand(statsCommand(), convertCommand(), generateCommand())
	return c
}

// readTraces reads the scenario's traces and those that the arguments name.
func (f *scenarioFlags) readTraces(args []string) (experiments.Scenario, []*traces.Trace, error) {
	s, err := f.open(nil)
	if err != nil {
		return s, nil, err
	}
	s.Trace, s.TestTrace = append(s.Trace, args...), nil
	if len(s.Trace) == 0 {
		return s, nil, errors.New("name a trace file")
	}
	all, err := s.ReadTraces()
	return s, all, err
}

func statsCommand() *cobra.Command {
	var f scenarioFlags
	c := &cobra.Command{
		Use: "stats FILE...", Short: "Say what is in traces",
		Example: "  allot trace stats philly.csv --where cluster=6c71a0 --nodes 4 --gpus-per-node 8",
		RunE: func(_ *cobra.Command, args []string) error {
			s, all, err := f.readTraces(args)
			for i := 0; i < len(all) && err == nil; i++ {
				err = printStats(s, all[i])
			}
			return err
		},
	}
	f.bind(c, append(readerKeys, "nodes", "gpus-per-node", "cpus-per-node")...)
	return c
}

func printStats(s experiments.Scenario, t *traces.Trace) (err error) {
	rows := [][]string{
		{"trace", t.Path}, {"format", t.Format}, {"columns", strings.Join(t.Sources, ", ")},
		{"not used", cmp.Or(strings.Join(t.Unused, ", "), "none")},
		{"jobs", fmt.Sprint(len(t.Records))}, {"rows left out", cmp.Or(t.SkippedRows(), "none")},
	}
	defer func() {
		if err == nil {
			printTable(rows)
			say(t.Notes...)
		}
	}()
	nodes := s.Nodes
	if s.Nodes = env.MaxNodes; len(t.Records) == 0 {
		return nil
	}
	if err := s.Validate(); err != nil {
		return err
	}
	sizer, _, err := s.Sizer()
	if err != nil {
		return err
	}
	e, err := t.Episode(&sizer)
	if err != nil {
		return err
	}
	stats := e.Stats()
	row := func(name, format string, args ...any) {
		rows = append(rows, []string{name, fmt.Sprintf(format, args...)})
	}
	if stats.Unfinished > 0 {
		row("still running", "%d, each counted up to the end of the log", stats.Unfinished)
	}
	row("span", "%.0f s (%.1f days)", stats.Span, stats.Span/86400)
	row("GPU-hours", "%.1f", stats.GPUHours)
	if load := traces.Load(s.Cluster().Node, e); !math.IsInf(load, 0) && nodes > 0 {
		row("load", "%.2f on %d nodes of %d GPUs", load/float64(nodes), nodes, s.GPUsPerNode)
	} else if !math.IsInf(load, 0) {
		row("load", "%.1f GPUs busy on average", stats.GPUHours*3600/stats.Span)
	}
	row("duration (s)", "min %.0f, p10 %.0f, median %.0f, p90 %.0f, p99 %.0f, max %.0f",
		stats.Duration(0), stats.Duration(0.1), stats.Duration(0.5), stats.Duration(0.9), stats.Duration(0.99), stats.Duration(1))
	row("multi-GPU jobs", "%d, the largest with %d", stats.MultiGPU, stats.MostGPUs)
	row("users", "%d", stats.Users)
	return nil
}

func convertCommand() *cobra.Command {
	var f scenarioFlags
	var out outputFlags
	c := &cobra.Command{
		Use: "convert FILE", Short: "Write a log's jobs as Allot's CSV",
		Example: "  allot trace convert jobs.sacct --out jobs.csv",
		RunE: func(_ *cobra.Command, args []string) error {
			s, all, err := f.readTraces(args)
			if err != nil {
				return err
			} else if len(all) > 1 {
				return errors.New("convert takes one trace at a time")
			}
			t := all[0]
			for _, note := range t.Notes {
				fmt.Fprintln(os.Stderr, withFlags(note))
			}
			fmt.Fprintf(os.Stderr, "%d jobs; rows left out: %s.\n", len(t.Records), cmp.Or(t.SkippedRows(), "none"))
			return out.writeTrace(f.inputs(s), t.Records)
		},
	}
	out.bind(c, "the `FILE` to write (default standard output)")
	f.bind(c, readerKeys...)
	return c
}

func generateCommand() *cobra.Command {
	var f scenarioFlags
	var out outputFlags
	var seed uint64
	c := &cobra.Command{
		Use: "generate [scenario]", Short: "Write a synthetic trace of a scenario's jobs",
		Example: "  allot trace generate allreduce --jobs 5000 --arrivals poisson --seed 7 --out jobs.csv",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := f.open(args)
			if err != nil {
				return err
			}
			records, err := s.GenerateTrace(seed)
			if err != nil {
				return err
			}
			return out.writeTrace(f.inputs(s), records)
		},
	}
	out.bind(c, "the `FILE` to write (default standard output)")
	c.Flags().Uint64Var(&seed, "seed", 0, "which trace to draw; none is one that training generates")
	f.bind(c, "jobs", "arrivals", "gap", "tick", "sizes", "typical", "models", "requests", "speeds", "workload-seed")
	return c
}

func (f *outputFlags) writeTrace(inputs []string, records []job.Record) error {
	return f.writeFile(inputs, func(w io.Writer) error { return traces.Write(w, records) })
}
