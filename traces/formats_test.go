package traces_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

const sacctRows = "" +
	"10|ann|gpu|2024-03-01T00:00:00|2024-03-01T00:01:00|2024-03-02T00:01:05|1-00:00:05|COMPLETED|" +
	"cpu=8,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G\n" +
	"10.batch|||2024-03-01T00:01:00|2024-03-01T00:01:00|2024-03-02T00:01:05|1-00:00:05|COMPLETED|gres/gpu=2\n" +
	sacctArrayTask +
	sacctArrayTask +
	"11_[4-9]|bo|gpu|2024-03-01T00:00:10|Unknown|Unknown|00:00:00|PENDING|\n" +
	"12|bo|gpu|2024-03-01T00:00:20|None|2024-03-01T00:00:30|00:00:00|CANCELLED|\n" +
	"13|bo|gpu|2024-03-01T00:00:30|2024-03-01T00:00:30|Unknown|01:00:00|RUNNING|gres/gpu=1\n" +
	"14|bo|cpu|2024-03-01T00:00:40|2024-03-01T00:00:40|2024-03-01T00:00:50|00:00:10|FAILED|cpu=1\n" +
	"15|bo|gpu|2024-03-01T00:00:50|2024-03-01T00:00:50|2024-03-01T00:00:50|00:00:00|NODE_FAIL|gres/gpu=1\n" +
	"10|ann|gpu|2024-03-03T00:00:00|2024-03-03T00:00:00|2024-03-03T00:00:09|00:00:09|REQUEUED|gres/gpu=1\n"

const sacctArrayTask = "11_3|bo|gpu|2024-03-01T00:00:10|2024-03-01T00:00:10|2024-03-01T00:05:17|05:07|" +
	"CANCELLED by 7|gres/gpu:a100=1,gres/gpu:v100=2\n"

const phillyJSON = `[
{"jobid":"a","vc":"x","submitted_time":"2017-10-07 01:00:00","attempts":[
 {"start_time":"2017-10-07 01:00:30","end_time":"2017-10-07 01:01:00","detail":[{"gpus":["gpu0"]},{"gpus":["gpu0"]}]},
 {"start_time":"2017-10-07 02:00:00","end_time":"2017-10-07 02:00:12","detail":[]}]},
{"jobid":"b","submitted_time":"2017-10-07 01:00:00","attempts":[{"start_time":null,"end_time":"None"}]},
{"jobid":"c","submitted_time":"2017-10-07 01:00:00","attempts":[
 {"start_time":"2017-10-07 01:00:00","end_time":"None","detail":[{"gpus":["gpu0"]}]}]}]`

const paiJobs = `a,i1,u1,Terminated,100.0,900.0
b,i2,u1,Waiting,110.0,
c,i3,u2,Failed,120.0,300.0
d,i4,u2,Running,130.0,
e,i5,u2,Failed,140.0,150.0
`

const paiTasks = `a,worker,4.0,Terminated,150.0,900.0,600.0,29.3,50.0,T4
a,ps,2.0,Terminated,140.0,,600.0,29.3,,
c,tensorflow,1.0,Failed,120.0,300.0,600.0,29.3,200.0,V100
d,worker,1.0,Running,130.0,,600.0,2,100.0,T4
e,worker,1.0,Failed,140.0,150.0,600.0,2,0.0,
`

// An outcome describes what was read from a log.
type outcome struct {
	format  traces.Format
	jobs    string
	skipped string
}

func TestLogs(t *testing.T) {
	sacct := outcome{
		format:  traces.FormatSacct,
		jobs:    "10@0+86405:2/0 11_3@10+307:3/0 13@30+3600:1/0 10#2@172800+9:1/0",
		skipped: "1 job step, 2 never started, 1 no GPU, 1 repeated row, 1 zero length",
	}
	philly := outcome{format: traces.FormatPhilly, jobs: "a@0+42:2/0 c@0+3612:1/0", skipped: "1 never started"}
	pai := outcome{
		format:  traces.FormatPAI,
		jobs:    "a@100+760:4/2 c@120+180:2/0 d@130+770:1/0",
		skipped: "1 never started, 1 no GPU",
	}
	const (
		header    = "JobID|User|Partition|Submit|Start|End|Elapsed|State|AllocTRES\n"
		barInName = "JobID|JobName|Submit|Start|End|AllocTRES\n1|\"a|b|5|6|16|gres/gpu=1\n"
	)
	paiFolder := filepath.Dir(fixture.File(t, "pai_job_table.csv", paiJobs))

	for _, c := range []struct {
		path string
		want outcome
	}{
		{fixture.File(t, "bare", sacctRows), sacct},
		{fixture.File(t, "headed", header+sacctRows), sacct},
		{fixture.File(t, "named", barInName), outcome{format: traces.FormatSacct, jobs: "1@5+10:1/0"}},
		{fixture.File(t, "cluster_job_log", phillyJSON), philly},
		{fixture.Write(t, paiFolder, "pai_task_table.csv", paiTasks), pai},
		{paiFolder, pai},
	} {
		trace := fixture.Must(traces.Read(c.path, traces.Options{}))
		got := outcome{format: trace.Format, jobs: summary(trace), skipped: trace.SkippedRows()}
		if got != c.want {
			t.Errorf("%s gave %q, want %q", c.path, got, c.want)
		}
		checkConversion(t, trace)
	}
}

// checkConversion checks that a trace keeps its records when it is written in Allot's format and read again.
func checkConversion(t *testing.T, trace *traces.Trace) {
	t.Helper()
	var converted strings.Builder
	fixture.Check(t, traces.Write(&converted, trace.Records))
	again := fixture.Must(readText(t, "jobs.csv", converted.String(), traces.Options{}))
	if !slices.EqualFunc(trace.Records, again.Records, equalExceptLine) {
		t.Errorf("%s changed when it was converted:\n%s", trace.Path, &converted)
	}
}

func equalExceptLine(a, b job.Record) bool {
	a.Line = b.Line
	return a == b
}

func TestPAIAsPublished(t *testing.T) {
	const (
		jobs  = "a,i,u,Terminated,4600000.0,4600900.0\n"
		tasks = "a,worker,1.0,Terminated,4600100.0,4600900.0,600.0,29.3,100.0,T4\na,ps,1.0,Failed,0.0,,600.0,29.3,,\n"
	)
	folder := t.TempDir()
	fixture.Write(t, folder, "pai_job_table.tar.gz", archived("pai_job_table.csv", jobs))
	taskTable := fixture.Write(t, folder, "pai_task_table.tar.gz", archived("pai_task_table.csv", tasks))
	for _, path := range []string{folder, taskTable} {
		trace := fixture.Must(traces.Read(path, traces.Options{}))
		if got := summary(trace); got != "a@4.6e+06+800:1/1" {
			t.Errorf("%s gave %s", path, got)
		}
	}
}

// A totals value sums up a trace. Its GPU-hours are rounded to a tenth.
type totals struct {
	jobs     int
	skipped  int
	gpuHours float64
}

func totalsOf(trace *traces.Trace) totals {
	sum := totals{jobs: len(trace.Records)}
	for _, rows := range trace.Skipped {
		sum.skipped += rows
	}
	if sum.jobs > 0 {
		sum.gpuHours = math.Round(10*episode(trace).Stats().GPUHours) / 10
	}
	return sum
}

func TestPublicTraces(t *testing.T) {
	for path, want := range map[string]totals{
		"philly/philly.csv":                         {jobs: 82247, gpuHours: 978078.5},
		"philly/cluster_job_log.example.json":       {jobs: 1, gpuHours: 429.5},
		"itp/cluster01.csv":                         {jobs: 1595, gpuHours: 22740.1},
		"itp/cluster03.csv":                         {jobs: 3011, gpuHours: 165442.5},
		"itp/cluster04.csv":                         {jobs: 15802, gpuHours: 705682.9},
		"itp/cluster06.csv":                         {jobs: 2396, gpuHours: 123878.7},
		"itp/cluster08.csv":                         {jobs: 13047, gpuHours: 67100.0},
		"itp/cluster09.csv":                         {jobs: 11134, gpuHours: 39000.8},
		"helios/cluster_log.head44.csv":             {jobs: 41, skipped: 3, gpuHours: 67124.3},
		"tiresias/60_job.csv":                       {jobs: 60, gpuHours: 7.4},
		"xdmod/phillips.log":                        {jobs: 2, skipped: 4283, gpuHours: 506.9},
		"xdmod/accounting-logs-with-job-arrays.log": {skipped: 6},
		"slurm2sql/test-data1.csv":                  {skipped: 5},
		"aaic/aaicwl-2018Q3.csv.gz":                 {jobs: 53180, skipped: 1, gpuHours: 211401.1},
		"thetagpu/data_thetagpu.csv":                {jobs: 22606, gpuHours: 60851.4},
		"lonestar6/ls6.csv":                         {jobs: 21449, skipped: 3328, gpuHours: 649695.6},
		"campus/campus.sacct.gz":                    {jobs: 18549, skipped: 367, gpuHours: 129145.9},
	} {
		trace := fixture.Must(traces.Read(fixture.Data(t, path), traces.Options{}))
		if got := totalsOf(trace); got != want {
			t.Errorf("%s has %+v, want %+v", path, got, want)
		}
	}
}

func TestWhereTakesSeveralValuesOfOneColumn(t *testing.T) {
	options := traces.Options{Where: []string{"Cluster=6214e9", "cluster=b436b2"}}
	trace := fixture.Must(traces.Read(fixture.Data(t, "philly/philly.csv"), options))
	if len(trace.Records) != 41226+7423 {
		t.Errorf("selected %d jobs", len(trace.Records))
	}
}
