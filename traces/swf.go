package traces

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// swfFormat describes the Standard Workload Format of the Parallel Workloads Archive. Each job is a line of
// 18 numbers, in which -1 is a missing value. A comment starts with a semicolon.
var swfFormat = &formatSpec{
	name:    FormatSWF,
	sources: sourceTexts{fieldAccount: "group", fieldTimeLimit: "requested_time", fieldName: "executable"},
	states:  map[string]string{"0": "FAILED", "1": "COMPLETED", "5": "CANCELLED"},
}

// swfHeader names the numbers of a line.
var swfHeader = strings.Fields(`job_id submit wait run_time processors cpu_time used_memory requested_processors
	requested_time requested_memory status user group executable queue partition preceding_job think_time`)

// These are positions in swfHeader.
const (
	swfRunTime             = 3
	swfProcessors          = 4
	swfRequestedProcessors = 7
	swfStatus              = 10
)

// swfStart matches any comments, and then a line of 18 numbers.
var swfStart = regexp.MustCompile(`^(\s*;.*\n)*\s*(-?[\d.]+[ \t]+){17}-?[\d.]+[ \t]*(\n|$)`)

var errSWFNeedsGPUs = fmt.Errorf(
	"the Standard Workload Format counts processors, not GPUs; set %s to count each as a GPU, or the likes of %s",
	columnSetting(fieldGPUs, "processors"), columnSetting(fieldGPUs, "processors/8"))

// An swfReader splits the lines of a text in the Standard Workload Format into rows.
type swfReader struct {
	lines *bufio.Scanner
	line  int

	// skipped counts the lines that hold numbers and are not jobs.
	skipped map[SkipReason]int
}

// openSWF returns the jobs of a text in the Standard Workload Format as a table.
// It counts in the trace the lines that it leaves out.
func openSWF(t *Trace, text io.Reader) *table.Reader {
	r := &swfReader{lines: bufio.NewScanner(text), skipped: t.Skipped}
	r.lines.Buffer(nil, table.MaxLineBytes)
	return table.FromRows(t.Path, swfHeader, r.nextRow)
}

func (r *swfReader) nextRow() (cells []string, line int, err error) {
	for r.lines.Scan() {
		r.line++
		if r.line > table.MaxRows {
			return nil, r.line, table.ErrTooManyRows
		}
		numbers, _, _ := strings.Cut(r.lines.Text(), ";")
		cells = strings.Fields(numbers)
		switch {
		case len(cells) == 0:
			continue
		case len(cells) != len(swfHeader):
			return nil, r.line, fmt.Errorf("there are %d numbers, where a job has %d", len(cells), len(swfHeader))
		case cells[swfStatus] >= "2" && cells[swfStatus] <= "4":
			// A status from 2 to 4 marks a part of a job, which also has a line of its own.
			r.skipped[JobStep]++
		case strings.HasPrefix(cells[swfRunTime], "-"):
			r.skipped[NeverStarted]++
		default:
			replaceMissingSWFValues(cells)
			return cells, r.line, nil
		}
	}
	return nil, r.line + 1, cmp.Or(r.lines.Err(), io.EOF)
}

// replaceMissingSWFValues empties the cells that are -1. A job whose processors are missing
// is given the processors that it requested.
func replaceMissingSWFValues(cells []string) {
	for i, cell := range cells {
		if strings.HasPrefix(cell, "-1") {
			cells[i] = ""
		}
	}
	cells[swfProcessors] = cmp.Or(cells[swfProcessors], cells[swfRequestedProcessors], "0")
}
