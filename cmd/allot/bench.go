package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/output"
)

const benchFile = "bench.csv"

func benchCommand() *cobra.Command {
	var out outputFlags
	var b experiments.Bench
	c := &cobra.Command{
		Use:   "bench",
		Short: "Time networks and whole training on each back end present",
		Example: `  allot bench
  allot bench --width 512 --depth 3 --rows 4096,262144`,
		Args: cobra.NoArgs,
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			files, release, err := out.claim("results/bench", nil, []string{benchFile})
			if err != nil {
				return err
			}
			defer release()
			rates, err := b.Run(ctx)
			if err != nil {
				return err
			}
			printRates(rates)
			if err := files.Save(map[string]output.Content{benchFile: output.CSV(rates)}); err != nil {
				return err
			}
			say("", "Wrote "+filepath.Join(files.Dir, benchFile)+".")
			return nil
		}),
	}
	out.bind(c, "the results' `DIR` (default a new one under results/)")
	c.Flags().IntSliceVar(&b.Widths, "width", []int{32, 64, 256}, "widths of the networks")
	c.Flags().IntVar(&b.Depth, "depth", 2, "their hidden layers")
	c.Flags().IntSliceVar(&b.Rows, "rows", []int{4096}, "sizes of the batches")
	c.Flags().IntVar(&b.Threads, "threads", 0, "threads for whole training (default all cores); networks are timed on one")
	c.Flags().DurationVar(&b.Time, "time", 300*time.Millisecond, "for each timing; whole training takes five times that")
	return c
}

func printRates(rates []experiments.Rate) {
	rows := [][]string{{"task", "device", "threads", "network", "rows/s", "batch", "microseconds", "GFLOP/s"}}
	for _, r := range rates {
		cells := []string{r.Task, r.Device, fmt.Sprint(r.Threads), fmt.Sprintf("%dx%d", r.Depth, r.Width), fmt.Sprintf("%.0f", r.PerSecond), "", "", ""}
		if r.Micros.Valid() {
			cells[5], cells[6], cells[7] = fmt.Sprint(r.Rows), fmt.Sprintf("%.0f", r.Micros), fmt.Sprintf("%.1f", r.GFLOPS)
		}
		rows = append(rows, cells)
	}
	printTable(rows)
}
