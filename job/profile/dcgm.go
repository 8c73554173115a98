package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
)

var dcgmColumns = [...]string{"TIMESTAMP", "GPUTL", "SMACT", "TENSO", "FBUSD", "FBTTL"}

// readDCGM averages the samples of all machines' GPUs between two Unix times.
func (r *Run) readDCGM(dir string, from, until float64) error {
	files, err := numberedFiles(dir)
	if err != nil || len(files) == 0 {
		return err
	}
	var sums [len(dcgmColumns)]stats.Optional
	samples := stats.Optional(0)
	for _, id := range slices.Sorted(maps.Keys(files)) {
		err := eachDCGMRow(files[id], func(row [len(dcgmColumns)]float64) {
			if row[0] >= from && row[0] <= until {
				samples++
				for i, x := range row {
					sums[i] += stats.Optional(x)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	if samples == 0 {
		return fmt.Errorf("%s: no sample falls within the profiled steps, Unix time %.0f to %.0f; check the machines' clocks, or remove the folder", dir, from, until)
	}
	r.GPUUtilisation, r.SMActivity, r.TensorActivity, r.MemoryUsed = sums[1]/samples/100, sums[2]/samples, sums[3]/samples, sums[4]/sums[5]
	return nil
}

// eachDCGMRow visits the rows of dcgmi dmon's output that have all their values.
func eachDCGMRow(path string, do func([len(dcgmColumns)]float64)) error {
	var header []string // its "#" and "Entity" stand over a row's "GPU" and index
	return table.EachLine(path, func(line string, _ bool) error {
		fields := strings.Fields(strings.Replace(line, "#Entity", "# Entity", 1))
		if header == nil && len(fields) > 1 && fields[0] == "#" && fields[1] == "Entity" {
			header = fields
		}
		if fields[0] != "GPU" || len(fields) != len(header) {
			return nil
		}
		var row [len(dcgmColumns)]float64
		for i, name := range dcgmColumns {
			column, ok := slices.Index(header, name), false
			if column < 0 {
				return fmt.Errorf("%w %s; add it to the fields of dcgmi dmon", fault.ErrColumn, name)
			}
			if row[i], ok = table.Finite(fields[column]); !ok {
				return nil
			}
		}
		do(row)
		return nil
	})
}
