package traces_test

import (
	"strings"
	"testing"

	"github.com/allot-sched/allot/traces"
)

const (
	sacctHeader = "JobID|JobName|User|Partition|Constraints|" +
		"Submit|Eligible|Start|End|Elapsed|Timelimit|State|AllocTRES|Comment\n"

	// sacctMiddle holds the cells of a row under sacctHeader, from Submit to AllocTRES.
	sacctMiddle = "2024-03-01T08:00:00|2024-03-01T08:00:00|2024-03-01T08:10:00|2024-03-01T09:10:00|" +
		"01:00:00|2-00:00:00|CANCELLED by 7|gres/gpu=2,gres/gpu:a100=2|"
)

// readings lists small traces. Each has either the summary of its jobs, or a part of the error that refuses it.
var readings = []struct {
	name    string
	text    string
	options traces.Options
	jobs    string
	refusal string
}{
	{
		name:    "no GPUs and no model",
		text:    "submit,duration\n0,5\n",
		refusal: "`column: gpus=1`",
	},
	{
		name:    "GPUs under a strange name",
		text:    "submit,duration,Cards\n0,5,2\n",
		refusal: "`column: gpus=Cards`",
	},
	{
		name:    "strange GPUs beside a model",
		text:    "submit,duration,model,gpu_qty\n0,5,wlm,2\n",
		refusal: "`column: gpus=gpu_qty`",
	},
	{
		name:    "a blank cell of GPUs",
		text:    "submit,duration,gpus\n0,5,1\n1,5,\n",
		refusal: "line 3: gpus is \"\": a job with no model",
	},
	{
		name:    "blank cells left out",
		text:    "submit,duration,gpus\n0,5,1\n1,5,\n",
		options: traces.Options{Where: []string{"gpus!="}},
		jobs:    "1@0+5:1/0",
	},
	{
		name: "GPUs for each node",
		text: "submit,duration,nodes,gpus_per_node\n0,5,3,4\n",
		jobs: "1@0+5:12/0",
	},
	{
		name:    "workers beside GPUs",
		text:    "submit,duration,workers,gpus\n0,5,4,8\n",
		refusal: "gpus*workers",
	},
	{
		name: "more GPUs than a node has",
		text: "submit,duration,nodes,gpus\n0,5,4,32\n",
		jobs: "1@0+5:32/0",
	},
	{
		name: "units in the names",
		text: "submit (ms),duration_min,gpus\n2000,5,1\n",
		jobs: "1@2+300:1/0",
	},
	{
		name:    "a number and a product",
		text:    "t,len\n7,2\n",
		options: traces.Options{Columns: []string{"submit=t", "duration=len*3600", "gpus=2"}},
		jobs:    "1@7+7200:2/0",
	},
	{
		name:    "a difference of dates",
		text:    "a,b,gpus\n2024-03-01 08:00,2024-03-01 09:00,1\n",
		options: traces.Options{Columns: []string{"submit=a", "duration=b-a"}},
		jobs:    "1@0+3600:1/0",
	},
	{
		name:    "no such column",
		text:    "submit,duration,gpus\n0,5,1\n",
		options: traces.Options{Columns: []string{"gpus=cards"}},
		refusal: "the columns are submit, duration, gpus",
	},
	{
		name:    "no such field",
		text:    "submit,duration,gpus\n0,5,1\n",
		options: traces.Options{Columns: []string{"size=gpus"}},
		refusal: "FIELD=SOURCE",
	},
	{
		name: "a start of 0",
		text: "submit,start,end,gpus\n100,0,900,1\n100,200,900,1\n",
		jobs: "1@100+700:1/0",
	},
	{
		name: "running to the end of the log",
		text: "submit,start,end,gpus\n0,10,,1\n20,30,900,1\n",
		jobs: "1@0+890:1/0 2@20+870:1/0",
	},
	{
		name: "a change of clocks",
		text: "submit,start,end,duration,gpus\n2024-03-31 01:00,2024-03-31 01:00,2024-03-31 04:00,7200,1\n",
		jobs: "1@0+7200:1/0",
	},
	{
		name:    "an hour lost in June",
		text:    "submit,start,end,duration,gpus\n2024-06-02 01:00,2024-06-02 01:00,2024-06-02 04:00,7200,1\n",
		refusal: "apart",
	},
	{
		name:    "days without dashes",
		text:    "submit,duration,gpus\n20240304,5,1\n20240305,5,1\n",
		refusal: "dates without their dashes",
	},
	{
		name:    "an id is no evidence of a mark",
		text:    "job_id\tsubmit\tduration\tgpus\nv1.5\t0\t3.600\t1\n",
		refusal: "`decimal: point`",
	},
	{
		name: "dashed dates with a day or a month of one digit",
		text: "submit,duration,gpus\n30-11-2024 23:00,5,1\n1-12-2024 0:00,5,1\n31-1-25 0:00,5,1\n",
		jobs: "1@0+5:1/0 2@3600+5:1/0 3@5.274e+06+5:1/0",
	},
	{
		name: "years of two digits across a century",
		text: "submit,duration,gpus\n12/31/99 23:00,5,1\n1/1/00 0:00,5,1\n",
		jobs: "1@0+5:1/0 2@3600+5:1/0",
	},
	{
		name: "zones and fractions of seconds",
		text: "submit,duration,gpus\n2024-03-01 10:00:00.5,5,1\n2024-03-01 11:00:01+01:00,5,1\n" +
			"2024-03-01T05:00:02-0500,5,1\n2024-03-01T10:00:03.25Z,5,1\n2024-03-01 10:00:04,5,1\n",
		jobs: "1@0+5:1/0 2@0.5+5:1/0 3@1.5+5:1/0 4@2.75+5:1/0 5@3.5+5:1/0",
	},
	{
		name:    "the line of a job in JSON",
		text:    "[\n{\"jobid\": \"a\", \"submitted_time\": \"0\"},\n\n{\"jobid\": \"b\",\n\"submitted_time\": \"x\"}]",
		refusal: `line 4: submitted_time is "x"`,
	},
	{
		name: "dates without dashes, written as other numbers are",
		text: "submit;duration;gpus\n20240304235900.0;5;1\n20,240,305,000,000;5;1\n2.02403050001e11;5;1\n",
		jobs: "1@0+5:1/0 2@60+5:1/0 3@120+5:1/0",
	},
	{
		name:    "times that a spreadsheet has rounded",
		text:    "submit,duration,gpus\n1.70955E+12,5,1\n",
		refusal: "a spreadsheet has rounded it",
	},
	{
		name:    "milliseconds that a spreadsheet has rounded",
		text:    "submit_ms,duration,gpus\n1.70955E+12,5,1\n",
		refusal: "a spreadsheet has rounded it",
	},
	{
		name:    "both marks",
		text:    "submit;duration;gpus\n0;3.600;1\n1;1.5;1\n2;1,5;1\n",
		refusal: "both decimal points and decimal commas",
	},
	{
		name: "bars and breaks in free text",
		text: sacctHeader +
			"1|a|b\nc|ann|gpu||" + sacctMiddle + "x|y\n" +
			"2|n|ann|gpu|a100|h100|" + sacctMiddle + "one\ntwo\n" +
			"3|n|ann|gpu||" + sacctMiddle + "\n",
		jobs: "1@0+3600:2/0 2@0+3600:2/0 3@0+3600:2/0",
	},
	{
		name:    "a row cut short",
		text:    sacctHeader + "1|n|ann|gpu||" + sacctMiddle + "\n2|n|ann|gpu||2024-03-01T08:00:00|2024-0",
		refusal: "line 3",
	},
	{
		name: "a chain arrives when eligible",
		text: "JobID|Submit|Eligible|Start|Elapsed|AllocTRES\n" +
			"1|2024-03-01T08:00:00|Unknown|2024-03-01T08:00:00|01:00|gres/gpu=1\n" +
			"2|2024-03-01T08:00:00|2024-03-01T09:00:00|2024-03-01T09:00:00|01:00|gres/gpu=1\n",
		jobs: "1@0+60:1/0 2@3600+60:1/0",
	},
	{
		name: "a later export finishes a job",
		text: "JobID|Submit|Start|End|Elapsed|State|AllocTRES\n" +
			"1|5|6|Unknown|00:10|RUNNING|gres/gpu=1\n" +
			"1|5|6|36|00:30|COMPLETED|gres/gpu=1\n",
		jobs: "1@5+30:1/0",
	},
	{
		name:    "GRES without nodes",
		text:    "JobID|Submit|Elapsed|ReqGRES\n1|5|00:10|gpu:4\n",
		refusal: "NNodes",
	},
	{
		name:    "a header of other fields",
		text:    "A|B|C|D|E|F|G|H|I\n1|ann|gpu|5|6|16|00:10|FAILED|gres/gpu=1\n",
		refusal: "missing column",
	},
	{
		name: "the JSON of a later Slurm",
		text: `{"meta":{"jobs":1},"jobs":[{"job_id":9,"state":{"current":["RUNNING"]},
			"array":{"job_id":7,"task_id":{"set":true,"infinite":false,"number":2}},
			"time":{"submission":1709280000,"start":1709280600,"end":0,"elapsed":60,
				"limit":{"set":false,"infinite":true,"number":0}},
			"tres":{"allocated":[{"type":"cpu","name":"","count":8},{"type":"gres","name":"gpu:a100","count":4}]}}],
			"errors":[]}`,
		jobs: "7_2@0+60:4/0",
	},
	{
		name:    "a value left out",
		text:    "submit,duration,gpus,queue\n0,5,1,a\n1,5,1,b\n",
		options: traces.Options{Where: []string{"Queue!=a"}},
		jobs:    "1@1+5:1/0",
	},
	{
		name:    "a mistyped value",
		text:    "submit,duration,gpus,queue\n0,5,1,a\n1,5,1,b\n",
		options: traces.Options{Where: []string{"queue!=c"}},
		refusal: `["a" "b"]`,
	},
}

func TestReadings(t *testing.T) {
	for _, c := range readings {
		trace, err := readText(t, "jobs", c.text, c.options)
		switch {
		case c.refusal != "":
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: got the error %v, want one that says %q", c.name, err, c.refusal)
			}
		case err != nil:
			t.Errorf("%s: %v", c.name, err)
		case summary(trace) != c.jobs:
			t.Errorf("%s: got %s, want %s", c.name, summary(trace), c.jobs)
		}
	}
}
