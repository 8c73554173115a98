package traces_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// Each case has rows that matter to each other, with enough rows between them that they fall in different batches.
var distantRowCases = []struct {
	name   string
	header string
	filler string
	rows   []string

	options traces.Options

	// want is part of the error, or else of what describeFindings says.
	want string
}{
	{
		name:   "both marks",
		header: "submit;duration;gpus", filler: "1;60;1",
		rows: []string{"0;1.5;1", "2;1,5;1", "3;3.600;1", "4;2,5;1", "5;soon;1"},
		want: `line 10004: duration is "3.600": the table has both decimal points and decimal commas`,
	},
	{
		name:   "an error before the marks conflict",
		header: "submit;duration;gpus", filler: "1;60;1",
		rows: []string{"0;3.600;1", "1;1.5;1", "2;soon;1", "3;1,5;1"},
		want: `line 10004: duration is "soon"`,
	},
	{
		name:   "a date that settles the order",
		header: "submit,duration,gpus", filler: "01/02/2024 10:00,60,1",
		rows: []string{"01/02/2024 09:00,7,1", "13/02/2024 10:00,60,1"},
		want: "first submitted at 1706778000",
	},
	{
		name:   "runs with no end",
		header: "submit,start,end,gpus", filler: "1,1,61,1",
		rows: []string{"0,100,,1", "2,200,,1", "3,300,1000,1"},
		want: "unfinished [900 800]",
	},
	{
		name:   "durations that contradict their times",
		header: "submit,start,end,duration,gpus", filler: "1,1,61,60,1",
		rows: []string{"0,1,61,60,1", "2,2,62,500,1", "3,3,63,700,1"},
		want: "line 5003: duration gives 500 s",
	},
	{
		name:   "GPUs in proportion to nodes",
		header: "submit,duration,gpus,nodes", filler: "1,60,4,1",
		rows: []string{"0,60,4,1", "2,60,8,2"},
		want: "first submitted at 0",
	},
	{
		name:   "GPUs out of proportion to nodes",
		header: "submit,duration,gpus,nodes", filler: "1,60,4,",
		rows: []string{"0,60,4,1", "2,60,8,2", "3,60,8,4"},
		want: "line 5003: gpus may count the GPUs of each of a job's nodes",
	},
	{
		name:   "counts",
		header: "submit,duration,gpus,job_name,model_name", filler: "1,0,1,,",
		rows: []string{"0,60,1,jupyter,", "2,60,1,x,first", "3,60,1,bash,second"},
		want: "15000 zero length [2 of the names in model_name, such as \"first\", have no speeds, " +
			"so their jobs' curves are assumed. 2 jobs look like notebooks",
	},
	{
		name:   "selected rows",
		header: "submit,duration,gpus,user", filler: "1,60,1,ann",
		rows: []string{"0,60,1,bob", "2,60,1,cy", "3,60,1,bob"},
		options: traces.Options{
			Where:        []string{"user!=ann"},
			TermSettings: job.TermSettings{Rigid: []string{"user=cy"}},
		},
		want: "rigid at [2], unfinished [], 15000 not selected",
	},
}

func describeFindings(t *traces.Trace) string {
	var rigid, unfinished []float64
	for _, r := range t.Records {
		if r.Elasticity == job.Rigid {
			rigid = append(rigid, r.Submit)
		}
		if r.Unfinished {
			unfinished = append(unfinished, r.Duration)
		}
	}
	return fmt.Sprintf("first submitted at %.0f, rigid at %v, unfinished %v, %s %v",
		t.Records[0].Submit, rigid, unfinished, t.SkippedRows(), t.Notes)
}

func TestDistantRowsAreReadTogetherOnAnyNumberOfThreads(t *testing.T) {
	const rowsBetween = 5000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range distantRowCases {
		text := c.header + "\n"
		for _, row := range c.rows {
			text += row + "\n" + strings.Repeat(c.filler+"\n", rowsBetween)
		}
		for _, threads := range []int{1, 4} {
			runtime.GOMAXPROCS(threads)
			trace, err := traces.ReadFrom(io.MultiReader(strings.NewReader(text)), "pipe", c.options)
			got := fmt.Sprint(err)
			if err == nil {
				got = describeFindings(trace)
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("%s, on %d threads: got %q, want %q", c.name, threads, got, c.want)
			}
		}
	}
}
