package traces

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// The Standard Workload Format of the Parallel Workloads Archive has a line of 18
// numbers for each job, in which -1 is a missing value, and comments that start with ";".
var (
	swfHeader = strings.Fields(`job_id submit wait run_time processors cpu_time used_memory requested_processors
		requested_time requested_memory status user group executable queue partition preceding_job think_time`)
	swfStart = regexp.MustCompile(`^(\s*;.*\n)*\s*(-?[\d.]+[ \t]+){17}-?[\d.]+[ \t]*(\n|$)`)

	swfFormat = &format{
		name:    "swf",
		sources: map[field]string{fieldAccount: "group", fieldTimeLimit: "requested_time", fieldName: "executable"},
		states:  map[string]string{"0": "FAILED", "1": "COMPLETED", "5": "CANCELLED"},
	}
)

const (
	swfRunTime             = 3
	swfProcessors          = 4
	swfRequestedProcessors = 7
	swfStatus              = 10
)

// openSWF returns the jobs of a file in the Standard Workload Format. Lines with a
// status from 2 to 4 are parts of a job that has a line of its own, and are counted as steps.
func openSWF(t *Trace, text io.Reader) *table.Reader {
	lines, line := bufio.NewScanner(text), 0
	lines.Buffer(nil, table.MaxLineBytes)
	return table.FromRows(t.Path, swfHeader, func() ([]string, int, error) {
		for lines.Scan() {
			if line++; line > table.MaxRows {
				return nil, line, fmt.Errorf("%w of %d rows; split the file", fault.ErrLimit, table.MaxRows)
			}
			numbers, _, _ := strings.Cut(lines.Text(), ";")
			switch cells := strings.Fields(numbers); {
			case len(cells) == 0:
			case len(cells) != len(swfHeader):
				return nil, line, fmt.Errorf("there are %d numbers, where a job has %d", len(cells), len(swfHeader))
			case cells[swfStatus] >= "2" && cells[swfStatus] <= "4":
				t.Skipped[JobStep]++
			case strings.HasPrefix(cells[swfRunTime], "-"):
				t.Skipped[NeverStarted]++
			default:
				return blankMissing(cells), line, nil
			}
		}
		return nil, line + 1, cmp.Or(lines.Err(), io.EOF)
	})
}

func blankMissing(cells []string) []string {
	for i, cell := range cells {
		if strings.HasPrefix(cell, "-1") {
			cells[i] = ""
		}
	}
	cells[swfProcessors] = cmp.Or(cells[swfProcessors], cells[swfRequestedProcessors], "0")
	return cells
}

var errSWFGPUs = fmt.Errorf("the Standard Workload Format counts processors, not GPUs; set %s to count each as a GPU, "+
	"or the likes of %s", columnSetting(fieldGPUs, "processors"), columnSetting(fieldGPUs, "processors/8"))
