package traces_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// stats reads a file as allot trace stats does.
func stats(path string, o traces.Options) (traces.Stats, error) {
	trace, err := traces.Read(path, o)
	if err != nil {
		return traces.Stats{}, err
	}
	e, err := trace.Episode(newSizer())
	if err != nil {
		return traces.Stats{}, err
	}
	return e.Stats(), nil
}

var advisedSetting = regexp.MustCompile("(or |the likes of )?`(column|time-unit|decimal|where): ([^`]+)`")

// follow returns the options that a refusal advises before any alternative.
func follow(refusal error) (o traces.Options) {
	for _, match := range advisedSetting.FindAllStringSubmatch(refusal.Error(), -1) {
		if match[1] != "" {
			break
		}
		name, value := match[2], strings.ReplaceAll(match[3], "*N", "*3")
		switch name {
		case "column":
			o.Columns = append(o.Columns, value)
		case "where":
			o.Where = append(o.Where, value)
		case "time-unit":
			o.TimeUnit = traces.TimeUnit(value)
		case "decimal":
			o.Decimal = value
		}
	}
	return o
}

// A log is either read right, or refused with flags that then read it right.
func TestLogsAreReadRightOrRefused(t *testing.T) {
	for _, c := range []struct {
		file     string
		refusal  string
		jobs     int
		gpuHours float64
	}{
		{"aaic-as-published.csv", "", 2, 34},
		{"aaic-renamed.csv", "gpus may count the GPUs of each of a job's nodes", 2, 34},
		{"compact-timestamp.csv", "", 3, 3},
		{"decimal-from-other-column.csv", "may group thousands", 3, 26.3},
		{"elasticflow-model-name.csv", "", 2, 4},
		{"german-thousands.tsv", "", 4, 25.4},
		{"gpu-column-unrecognised.csv", "", 2, 24},
		{"kalos-duration-holds-queue.csv", "duration gives 5400 s, but the job's start and end are 1800 s apart", 2, 20},
		{"lucid-model-column.csv", `unknown model "NetA/64"`, 2, 9},
		{"milliseconds.csv", "may not be in seconds", 2, 251},
		{"openb-pods.csv", "The columns are name, cpu_milli", 2, 4},
		{"pai-sim-part-gpu.csv", "", 2, 3},
		{"reused-id.csv", "", 3, 4},
		{"sacct-all-order-bar-in-submitline.sacct", "", 2, 4},
		{"sacct-bar-constraints-first.sacct", "", 3, 6},
		{"sacct-caret-delimiter.sacct", "", 1, 2},
		{"sacct-json.json", "", 1, 2},
		{"sacct-multiline-jobname.sacct", "", 2, 4},
		{"sacct-nodes-only.sacct", "AccountingStorageTRES", 1, 6},
		{"sacct-reqgres-per-node.sacct", "", 1, 16},
		{"spot-gpu-request.csv", "each of a job's worker_num", 3, 42},
		{"start-end-no-duration.csv", "", 2, 4},
		{"swf.swf", "Standard Workload Format", 2, 8},
		{"windows-1252.csv", "", 2, 0},
	} {
		path := filepath.Join("testdata", c.file)
		got, err := stats(path, traces.Options{})
		if c.refusal != "" {
			if fixture.Refused(t, err, c.refusal); err == nil {
				continue
			}
			got, err = stats(path, follow(err))
		}
		if err != nil || got.Jobs != c.jobs || math.Abs(got.GPUHours-c.gpuHours) > 0.06 {
			t.Errorf("%s has %d jobs and %.1f GPU-hours (%v), want %d and %g", c.file, got.Jobs, got.GPUHours, err, c.jobs, c.gpuHours)
		}
	}
	for file, says := range map[string]string{"pbs.log": "PBS", "sacct-no-header-other-order.sacct": "the header is missing"} {
		_, err := traces.Read(filepath.Join("testdata", file), traces.Options{})
		fixture.Refused(t, err, says)
	}
}

func records(t *testing.T, file string) []job.Record {
	t.Helper()
	trace, err := traces.Read(filepath.Join("testdata", file), traces.Options{})
	fixture.Check(t, err)
	return trace.Records
}

func TestFieldsAreKept(t *testing.T) {
	aaic, names, slurm := records(t, "aaic-as-published.csv")[1], records(t, "windows-1252.csv"), records(t, "sacct-multiline-jobname.sacct")
	compact, models := records(t, "compact-timestamp.csv"), records(t, "elasticflow-model-name.csv")
	for got, want := range map[string]string{
		fmt.Sprintln(aaic.Account, aaic.Partition, aaic.State, aaic.TimeLimit, aaic.Queued): "0 1 COMPLETED 7200 100\n",
		names[0].User + " " + names[1].User:                                                 "Jörg René",
		slurm[0].Name + " " + slurm[0].User:                                                 "two\nlines ann",
		records(t, "sacct-all-order-bar-in-submitline.sacct")[0].User:                       "ann",
		fmt.Sprint(compact[2].Submit - compact[0].Submit):                                   "86400",
		models[0].Model + " " + models[1].Model:                                             "vgg16/256 resnet50/64",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// UTF-8 is still UTF-8 when its first special character comes long after the start.
func TestLateUTF8(t *testing.T) {
	text := "submit,duration,gpus,user\n" + strings.Repeat("0,1,1,ann\n", 20_000) + "9,1,1,Jörg 日本\n"
	trace := fixture.Must(traces.Read(fixture.File(t, "jobs.csv", text), traces.Options{}))
	if user := trace.Records[20_000].User; user != "Jörg 日本" {
		t.Errorf("the user is %q", user)
	}
}

const (
	sacctHeader = "JobID|JobName|User|Partition|Constraints|Submit|Eligible|Start|End|Elapsed|Timelimit|State|AllocTRES|Comment\n"
	sacctTimes  = "2024-03-01T08:00:00|2024-03-01T08:00:00|2024-03-01T08:10:00|2024-03-01T09:10:00|01:00:00|2-00:00:00"
	sacctRest   = sacctTimes + "|CANCELLED by 7|gres/gpu=2,gres/gpu:a100=2|"
)

func TestReadings(t *testing.T) {
	for _, c := range []struct {
		name, text string
		options    traces.Options
		want       string // This is the summary, or else what the refusal says.
	}{
		{name: "no GPUs and no model", text: "submit,duration\n0,5\n", want: "`column: gpus=1`"},
		{name: "GPUs under a strange name", text: "submit,duration,Cards\n0,5,2\n", want: "`column: gpus=Cards`"},
		{name: "strange GPUs beside a model", text: "submit,duration,model,gpu_qty\n0,5,wlm,2\n", want: "`column: gpus=gpu_qty`"},
		{name: "a blank cell of GPUs", text: "submit,duration,gpus\n0,5,1\n1,5,\n", want: "line 3: gpus is \"\": a job with no model"},
		{"blank cells left out", "submit,duration,gpus\n0,5,1\n1,5,\n", traces.Options{Where: []string{"gpus!="}}, "1@0+5:1/0"},
		{name: "GPUs for each node", text: "submit,duration,nodes,gpus_per_node\n0,5,3,4\n", want: "1@0+5:12/0"},
		{name: "workers beside GPUs", text: "submit,duration,workers,gpus\n0,5,4,8\n", want: "gpus*workers"},
		{name: "more GPUs than a node has", text: "submit,duration,nodes,gpus\n0,5,4,32\n", want: "1@0+5:32/0"},
		{name: "units in the names", text: "submit (ms),duration_min,gpus\n2000,5,1\n", want: "1@2+300:1/0"},
		{"a number and a product", "t,len\n7,2\n", traces.Options{Columns: []string{"submit=t", "duration=len*3600", "gpus=2"}}, "1@7+7200:2/0"},
		{"a difference of dates", "a,b,gpus\n2024-03-01 08:00,2024-03-01 09:00,1\n", traces.Options{Columns: []string{"submit=a", "duration=b-a"}}, "1@0+3600:1/0"},
		{"no such column", "submit,duration,gpus\n0,5,1\n", traces.Options{Columns: []string{"gpus=cards"}}, "the columns are submit, duration, gpus"},
		{"no such field", "submit,duration,gpus\n0,5,1\n", traces.Options{Columns: []string{"size=gpus"}}, "FIELD=SOURCE"},
		{name: "a start of 0", text: "submit,start,end,gpus\n100,0,900,1\n100,200,900,1\n", want: "1@100+700:1/0"},
		{name: "running to the end of the log", text: "submit,start,end,gpus\n0,10,,1\n20,30,900,1\n", want: "1@0+890:1/0 2@20+870:1/0"},
		{name: "a change of clocks", text: "submit,start,end,duration,gpus\n2024-03-31 01:00,2024-03-31 01:00,2024-03-31 04:00,7200,1\n", want: "1@0+7200:1/0"},
		{name: "an hour lost in June", text: "submit,start,end,duration,gpus\n2024-06-02 01:00,2024-06-02 01:00,2024-06-02 04:00,7200,1\n", want: "apart"},
		{name: "days without dashes", text: "submit,duration,gpus\n20240304,5,1\n20240305,5,1\n", want: "dates without their dashes"},
		{name: "an id is no evidence of a mark", text: "job_id\tsubmit\tduration\tgpus\nv1.5\t0\t3.600\t1\n", want: "`decimal: point`"},
		{name: "both marks", text: "submit;duration;gpus\n0;3.600;1\n1;1.5;1\n2;1,5;1\n", want: "both decimal points and decimal commas"},
		{name: "bars and breaks in free text", want: "1@0+3600:2/0 2@0+3600:2/0 3@0+3600:2/0",
			text: sacctHeader + "1|a|b\nc|ann|gpu||" + sacctRest + "x|y\n2|n|ann|gpu|a100|h100|" + sacctRest + "one\ntwo\n3|n|ann|gpu||" + sacctRest + "\n"},
		{name: "a row cut short", text: sacctHeader + "1|n|ann|gpu||" + sacctRest + "\n2|n|ann|gpu||2024-03-01T08:00:00|2024-0", want: "line 3"},
		{name: "a chain arrives when eligible", want: "1@0+60:1/0 2@3600+60:1/0", text: "JobID|Submit|Eligible|Start|Elapsed|AllocTRES\n" +
			"1|2024-03-01T08:00:00|Unknown|2024-03-01T08:00:00|01:00|gres/gpu=1\n" +
			"2|2024-03-01T08:00:00|2024-03-01T09:00:00|2024-03-01T09:00:00|01:00|gres/gpu=1\n"},
		{name: "a later export finishes a job", want: "1@5+30:1/0", text: "JobID|Submit|Start|End|Elapsed|State|AllocTRES\n" +
			"1|5|6|Unknown|00:10|RUNNING|gres/gpu=1\n1|5|6|36|00:30|COMPLETED|gres/gpu=1\n"},
		{name: "GRES without nodes", text: "JobID|Submit|Elapsed|ReqGRES\n1|5|00:10|gpu:4\n", want: "NNodes"},
		{name: "a header of other fields", text: "A|B|C|D|E|F|G|H|I\n1|ann|gpu|5|6|16|00:10|FAILED|gres/gpu=1\n", want: "missing column"},
		{name: "the JSON of a later Slurm", want: "7_2@0+60:4/0", text: `{"meta":{"jobs":1},"jobs":[{"job_id":9,"state":{"current":["RUNNING"]},
			"array":{"job_id":7,"task_id":{"set":true,"infinite":false,"number":2}},
			"time":{"submission":1709280000,"start":1709280600,"end":0,"elapsed":60,"limit":{"set":false,"infinite":true,"number":0}},
			"tres":{"allocated":[{"type":"cpu","name":"","count":8},{"type":"gres","name":"gpu:a100","count":4}]}}],"errors":[]}`},
		{"a value left out", "submit,duration,gpus,queue\n0,5,1,a\n1,5,1,b\n", traces.Options{Where: []string{"Queue!=a"}}, "1@1+5:1/0"},
		{"a mistyped value", "submit,duration,gpus,queue\n0,5,1,a\n1,5,1,b\n", traces.Options{Where: []string{"queue!=c"}}, `["a" "b"]`},
	} {
		trace, err := traces.Read(fixture.File(t, "jobs", c.text), c.options)
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got the error %q, want %q", c.name, err, c.want)
		} else if err == nil && summary(trace) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, summary(trace), c.want)
		}
	}
}

func TestSlurmFieldsSurviveFreeText(t *testing.T) {
	text := sacctHeader + "1|a|b|ann|gpu||" + sacctRest + "\n2|n|ann|gpu|a100|h100|" + sacctRest + "\n"
	for i, r := range fixture.Must(traces.Read(fixture.File(t, "jobs", text), traces.Options{})).Records {
		got := fmt.Sprintln(r.Name, r.User, r.Partition, r.State, r.GPUType, r.TimeLimit)
		if want := []string{"a|b", "n"}[i] + " ann gpu CANCELLED a100 172800\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func archive(name, text string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	fixture.Must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
	fixture.Must(w.Write([]byte(text)))
	fixture.Must(0, w.Close())
	return gzipped(b.String())
}

func TestPAIAsPublished(t *testing.T) {
	dir := t.TempDir()
	fixture.Write(t, dir, "pai_job_table.tar.gz", archive("pai_job_table.csv", "a,i,u,Terminated,4600000.0,4600900.0\n"))
	fixture.Write(t, dir, "pai_task_table.tar.gz", archive("pai_task_table.csv",
		"a,worker,1.0,Terminated,4600100.0,4600900.0,600.0,29.3,100.0,T4\na,ps,1.0,Failed,0.0,,600.0,29.3,,\n"))
	for _, path := range []string{dir, filepath.Join(dir, "pai_task_table.tar.gz")} {
		if got := summary(fixture.Must(traces.Read(path, traces.Options{}))); got != "a@4.6e+06+800:1/1" {
			t.Errorf("%s gave %s", path, got)
		}
	}
}

// Numbering the reruns of one id must not search through the earlier ones, which would allocate for each.
func TestReusedIDsAreNumberedInLinearTime(t *testing.T) {
	const reruns = 2000
	text := "job_id,submit,duration,gpus\n"
	for i := range reruns {
		text += fmt.Sprintf("7,%d,5,1\n", i)
	}
	path := fixture.File(t, "jobs.csv", text)
	var trace *traces.Trace
	allocations := testing.AllocsPerRun(1, func() { trace = fixture.Must(traces.Read(path, traces.Options{})) })
	if last := trace.Records[reruns-1].ID; last != "7#2000" || allocations > 20*reruns {
		t.Errorf("the last id is %s, after %g allocations", last, allocations)
	}
}
