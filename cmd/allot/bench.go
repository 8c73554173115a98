package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-sched/allot/experiments/bench"
	"github.com/allot-sched/allot/internal/output"
)

const benchFile = "bench.csv"

type benchFlags struct {
	out     outputFlags
	options bench.Options
}

func benchCommand() *cobra.Command {
	var f benchFlags
	c := &cobra.Command{
		Use:   "bench",
		Short: "Time networks and whole training on each back end present",
		Example: `  allot bench
  allot bench --width 512 --depth 3 --rows 4096,262144`,
		Args: cobra.NoArgs,
		RunE: interruptible(f.run),
	}
	f.out.bind(c, "the results' `DIR` (default a new one under results/)")
	flags := c.Flags()
	flags.IntSliceVar(&f.options.Widths, "width", []int{32, 64, 256}, "widths of the networks")
	flags.IntVar(&f.options.Depth, "depth", 2, "hidden layers of the networks")
	flags.IntSliceVar(&f.options.Rows, "rows", []int{4096}, "sizes of the batches")
	flags.IntVar(&f.options.Threads, "threads", 0,
		"threads for whole training (default all cores); networks are timed on one")
	flags.DurationVar(&f.options.Time, "time", 300*time.Millisecond,
		"length of each timing; whole training takes five times that")
	return c
}

func (f *benchFlags) run(ctx context.Context, _ []string) error {
	files, release, err := f.out.claim("results/bench", nil, []string{benchFile})
	if err != nil {
		return err
	}
	defer release()
	rates, err := bench.Run(ctx, f.options)
	if err != nil {
		return err
	}
	printRates(rates)
	if err := files.Save(map[string]output.Content{benchFile: output.CSV(rates)}); err != nil {
		return err
	}
	say("", "Wrote "+filepath.Join(files.Dir, benchFile)+".")
	return nil
}

func printRates(rates []bench.Rate) {
	rows := [][]string{{"task", "device", "threads", "network", "rows/s", "batch", "microseconds", "GFLOP/s"}}
	for _, r := range rates {
		var batch, microseconds, gflops string
		if r.Micros.Valid() {
			batch = strconv.Itoa(r.Rows)
			microseconds = fmt.Sprintf("%.0f", r.Micros)
			gflops = fmt.Sprintf("%.1f", r.GFLOPS)
		}
		network := fmt.Sprintf("%dx%d", r.Depth, r.Width)
		rate := fmt.Sprintf("%.0f", r.PerSecond)
		rows = append(rows, []string{
			r.Task, r.Device, strconv.Itoa(r.Threads), network, rate, batch, microseconds, gflops,
		})
	}
	printTable(rows)
}
