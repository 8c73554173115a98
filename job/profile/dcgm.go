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

// These constants index a dcgmSample.
const (
	sampleTime = iota
	gpuPercent
	smActivity
	tensorActivity
	memoryUsed
	memoryTotal
	numDCGMColumns
)

// A dcgmSample is the state of one GPU at one time, as the command dcgmi dmon prints it.
type dcgmSample [numDCGMColumns]float64

// dcgmColumns holds the heading that dcgmi dmon gives each value of a sample.
var dcgmColumns = [numDCGMColumns]string{
	sampleTime:     "TIMESTAMP",
	gpuPercent:     "GPUTL",
	smActivity:     "SMACT",
	tensorActivity: "TENSO",
	memoryUsed:     "FBUSD",
	memoryTotal:    "FBTTL",
}

// readDCGM averages the samples of all machines' GPUs between two Unix times.
func (r *Run) readDCGM(dir string, from, until float64) error {
	files, err := numberedFiles(dir)
	if err != nil || len(files) == 0 {
		return err
	}
	var sum dcgmSample
	count := 0.0
	add := func(sample dcgmSample) {
		if sample[sampleTime] < from || sample[sampleTime] > until {
			return
		}
		count++
		for i, value := range sample {
			sum[i] += value
		}
	}
	for _, machine := range slices.Sorted(maps.Keys(files)) {
		if err := eachDCGMSample(files[machine], add); err != nil {
			return err
		}
	}
	if count == 0 {
		return fmt.Errorf("%s: no sample falls within the profiled steps, Unix time %.0f to %.0f; "+
			"check the machines' clocks, or remove the folder", dir, from, until)
	}
	r.GPUUtilisation = stats.Optional(sum[gpuPercent] / count / 100)
	r.SMActivity = stats.Optional(sum[smActivity] / count)
	r.TensorActivity = stats.Optional(sum[tensorActivity] / count)
	r.MemoryUsed = stats.Optional(sum[memoryUsed] / sum[memoryTotal])
	return nil
}

// eachDCGMSample calls visit for each row of dcgmi dmon's output that has all its values.
// The header begins with the two words "# Entity", and a row with two words such as
// "GPU 0", so each value has the same position as its heading.
func eachDCGMSample(path string, visit func(dcgmSample)) error {
	var header []string
	return table.EachLine(path, func(line string, _ bool) error {
		fields := strings.Fields(strings.Replace(line, "#Entity", "# Entity", 1))
		if header == nil && len(fields) > 1 && fields[0] == "#" && fields[1] == "Entity" {
			header = fields
		}
		if fields[0] != "GPU" || len(fields) != len(header) {
			return nil
		}
		var sample dcgmSample
		for i, name := range dcgmColumns {
			column := slices.Index(header, name)
			if column < 0 {
				return fmt.Errorf("%w %s; add it to the fields of dcgmi dmon", fault.ErrColumn, name)
			}
			value, ok := table.Finite(fields[column])
			if !ok {
				return nil
			}
			sample[i] = value
		}
		visit(sample)
		return nil
	})
}
