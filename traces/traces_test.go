package traces_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

func newSizer() *job.Sizer {
	cluster := job.Cluster{Nodes: 64, Node: job.Resources{CPUs: 64, GPUs: 8}}
	return &job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: cluster}
}

func episode(t *traces.Trace) traces.Episode { return fixture.Must(t.Episode(newSizer())) }

// summary gives each job as id@submit+duration:workers/ps.
func summary(t *traces.Trace) string {
	var jobs []string
	for _, j := range episode(t).Jobs {
		r := j.Record
		jobs = append(jobs, fmt.Sprintf("%s@%g+%g:%d/%d", r.ID, j.Submit, r.Duration, r.Request.Workers, r.Request.PS))
	}
	return strings.Join(jobs, " ")
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fixture.Must(w.Write([]byte(text)))
	fixture.Must(0, w.Close())
	return b.String()
}

const clean = "job_id,submit,duration,gpus\n007,0,93784,8\n1e3,3600,1234.5,1\n"

var asPeopleSaveIt = map[string]string{
	"clean.csv":        clean,
	"clean.csv.gz":     gzipped(clean),
	"bom.csv":          "\ufeff" + clean,
	"utf16.csv":        fixture.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	"crlf.csv":         strings.ReplaceAll(clean, "\n", "\r\n"),
	"cr.csv":           strings.ReplaceAll(clean, "\n", "\r"),
	"tabs.txt":         strings.ReplaceAll(clean, ",", "\t"),
	"german.csv":       "job_id;submit;duration;gpus\n007;0;93.784;8,0\n1e3;3.600;1.234,5;1\n",
	"grouped.csv":      "job_id,submit,duration,gpus\n007,0,\"93,784\",8\n1e3,3600,\"1,234.5\",1\n",
	"titled.csv":       "Our \"jobs, March\n\n Job ID , Submit ,Duration (s),GPUs,Notes\n,,,,\n1e3, 3600, 1234.5, 1.0,\"a,\nb\"\n\n007,0,1-02:03:04,8.0\n",
	"iso.csv":          "job_id,submit,duration,gpus\n007,2024-03-04T23:30:00,26:03:04,8\n1e3,2024-03-05 02:30:00+02:00,20m34.5s,1",
	"unix.csv":         "job_id,submit,duration,gpus\n007,1709595000,93784,8\n1e3,1709598600000,1234.5,1\n",
	"american.csv":     "job_id,submit,duration,gpus\n007,3/12/2024 11:30 PM,93784,8\n1e3,3/13/2024 12:30 AM,1234.5,1\n",
	"twice-headed.csv": "job_id,submit,duration,gpus\n007,0,93784,8\njob_id,submit,duration,gpus\n1e3,3600,1234.5,1\n",
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range asPeopleSaveIt {
		trace, err := traces.Read(fixture.File(t, name, text), traces.Options{})
		if err != nil {
			t.Error(err)
		} else if got, want := summary(trace), "007@0+93784:8/0 1e3@3600+1234.5:1/0"; got != want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
}

var oneGPU = []string{"gpus=1"}

func TestRefusals(t *testing.T) {
	const header = "job_id,submit,duration\n"
	for text, says := range map[string][]string{
		"":                                           {"empty"},
		"job_id,submit\n1,0\n":                       {"line 1", "duration or work"},
		header + "1,0,5\n2,0,-5\n":                   {"line 3", "negative"},
		header + "1,0,NaN\n":                         {"line 2", "finite"},
		header + "1,Inf,1\n":                         {"line 2", "submit"},
		header + "1,0,1,5\n":                         {"line 2", "4 cells"},
		header + "1,0,\"5\n2,0,5\n":                  {"line 2", "quote"},
		header + "1,03/04/2024,5\n":                  {"line 2", "`date-order: dmy`"},
		"job_id;submit;duration\n1;0;1.234":          {"line 2", "`decimal: point`"},
		header + "1,0,5\n2,9e9,5\n":                  {"line 3", "20 years"},
		header + "1,45355.25,5\n":                    {"line 2", "`time-unit: days`"},
		header + "1,0,5\nTotal,0,5\n":                {"line 3", "totals"},
		"JobID     Submit\n----- ------\n":           {"--parsable2"},
		"submit,duration,duration\n0,1,2\n":          {"two columns"},
		header + "1,0," + strings.Repeat("1", 2<<20): {"line 2", "limit"},
	} {
		_, err := traces.Read(fixture.File(t, "jobs.csv", text), traces.Options{Columns: oneGPU})
		fixture.Refused(t, err, append(says, "jobs.csv")...)
	}
	trace := fixture.Must(traces.Read(fixture.File(t, "jobs.csv", header+"1,03/04/2024,5\n2,04/04/2024,\"1,5\"\n"), traces.Options{Columns: oneGPU, DateOrder: "dmy"}))
	if got := summary(trace); got != "1@0+5:1/0 2@86400+1.5:1/0" {
		t.Errorf("with the order of dates given, read %s", got)
	}
}

func TestSpreadsheetDates(t *testing.T) {
	trace := fixture.Must(traces.Read(fixture.File(t, "jobs.csv", "submit,duration\n45355.3854166667,5\n"), traces.Options{Columns: oneGPU, TimeUnit: "days"}))
	fixture.Near(t, "2024-03-04 09:15", trace.Records[0].Submit, 1709543700, 0)
}

const sacctRows = `10|ann|gpu|2024-03-01T00:00:00|2024-03-01T00:01:00|2024-03-02T00:01:05|1-00:00:05|COMPLETED|cpu=8,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G
10.batch|||2024-03-01T00:01:00|2024-03-01T00:01:00|2024-03-02T00:01:05|1-00:00:05|COMPLETED|gres/gpu=2
11_3|bo|gpu|2024-03-01T00:00:10|2024-03-01T00:00:10|2024-03-01T00:05:17|05:07|CANCELLED by 7|gres/gpu:a100=1,gres/gpu:v100=2
11_3|bo|gpu|2024-03-01T00:00:10|2024-03-01T00:00:10|2024-03-01T00:05:17|05:07|CANCELLED by 7|gres/gpu:a100=1,gres/gpu:v100=2
11_[4-9]|bo|gpu|2024-03-01T00:00:10|Unknown|Unknown|00:00:00|PENDING|
12|bo|gpu|2024-03-01T00:00:20|None|2024-03-01T00:00:30|00:00:00|CANCELLED|
13|bo|gpu|2024-03-01T00:00:30|2024-03-01T00:00:30|Unknown|01:00:00|RUNNING|gres/gpu=1
14|bo|cpu|2024-03-01T00:00:40|2024-03-01T00:00:40|2024-03-01T00:00:50|00:00:10|FAILED|cpu=1
15|bo|gpu|2024-03-01T00:00:50|2024-03-01T00:00:50|2024-03-01T00:00:50|00:00:00|NODE_FAIL|gres/gpu=1
10|ann|gpu|2024-03-03T00:00:00|2024-03-03T00:00:00|2024-03-03T00:00:09|00:00:09|REQUEUED|gres/gpu=1
`

const phillyJSON = `[{"jobid":"a","vc":"x","submitted_time":"2017-10-07 01:00:00","attempts":[
 {"start_time":"2017-10-07 01:00:30","end_time":"2017-10-07 01:01:00","detail":[{"gpus":["gpu0"]},{"gpus":["gpu0"]}]},
 {"start_time":"2017-10-07 02:00:00","end_time":"2017-10-07 02:00:12","detail":[]}]},
{"jobid":"b","submitted_time":"2017-10-07 01:00:00","attempts":[{"start_time":null,"end_time":"None"}]},
{"jobid":"c","submitted_time":"2017-10-07 01:00:00","attempts":[{"start_time":"2017-10-07 01:00:00","end_time":"None","detail":[{"gpus":["gpu0"]}]}]}]`

const (
	paiJobs  = "a,i1,u1,Terminated,100.0,900.0\nb,i2,u1,Waiting,110.0,\nc,i3,u2,Failed,120.0,300.0\nd,i4,u2,Running,130.0,\ne,i5,u2,Failed,140.0,150.0\n"
	paiTasks = "a,worker,4.0,Terminated,150.0,900.0,600.0,29.3,50.0,T4\na,ps,2.0,Terminated,140.0,,600.0,29.3,,\n" +
		"c,tensorflow,1.0,Failed,120.0,300.0,600.0,29.3,200.0,V100\nd,worker,1.0,Running,130.0,,600.0,2,100.0,T4\ne,worker,1.0,Failed,140.0,150.0,600.0,2,0.0,\n"
)

func TestLogs(t *testing.T) {
	pai := filepath.Dir(fixture.File(t, "pai_job_table.csv", paiJobs))
	const sacctJobs, sacctSkipped = "10@0+86405:2/0 11_3@10+307:3/0 13@30+3600:1/0 10#2@172800+9:1/0", "1 job step, 2 never started, 1 no GPU, 1 repeated row, 1 zero length"
	for _, c := range [][4]string{
		{fixture.File(t, "bare", sacctRows), "sacct", sacctJobs, sacctSkipped},
		{fixture.File(t, "headed", "JobID|User|Partition|Submit|Start|End|Elapsed|State|AllocTRES\n"+sacctRows), "sacct", sacctJobs, sacctSkipped},
		{fixture.File(t, "named", "JobID|JobName|Submit|Start|End|AllocTRES\n1|\"a|b|5|6|16|gres/gpu=1\n"), "sacct", "1@5+10:1/0", ""},
		{fixture.File(t, "cluster_job_log", phillyJSON), "philly", "a@0+42:2/0 c@0+3612:1/0", "1 never started"},
		{fixture.Write(t, pai, "pai_task_table.csv", paiTasks), "pai", "a@100+760:4/2 c@120+180:2/0 d@130+770:1/0", "1 never started, 1 no GPU"},
		{pai, "pai", "a@100+760:4/2 c@120+180:2/0 d@130+770:1/0", "1 never started, 1 no GPU"},
	} {
		trace := fixture.Must(traces.Read(c[0], traces.Options{}))
		if got := [4]string{c[0], trace.Format, summary(trace), trace.SkippedRows()}; got != c {
			t.Errorf("got %q, want %q", got, c)
		}
		var converted strings.Builder
		fixture.Check(t, traces.Write(&converted, trace.Records))
		again := fixture.Must(traces.Read(fixture.File(t, "jobs.csv", converted.String()), traces.Options{}))
		if !slices.EqualFunc(trace.Records, again.Records, func(a, b job.Record) bool { a.Line = b.Line; return a == b }) {
			t.Errorf("%s changed when it was converted:\n%s", c[0], &converted)
		}
	}
}

func TestPublicTraces(t *testing.T) {
	for path, want := range map[string][3]float64{ // jobs, rows left out, GPU-hours
		"philly/philly.csv": {82247, 0, 978078.5}, "philly/cluster_job_log.example.json": {1, 0, 429.5},
		"itp/cluster01.csv": {1595, 0, 22740.1}, "itp/cluster03.csv": {3011, 0, 165442.5}, "itp/cluster04.csv": {15802, 0, 705682.9},
		"itp/cluster06.csv": {2396, 0, 123878.7}, "itp/cluster08.csv": {13047, 0, 67100.0}, "itp/cluster09.csv": {11134, 0, 39000.8},
		"helios/cluster_log.head44.csv": {41, 3, 67124.3}, "tiresias/60_job.csv": {60, 0, 7.4}, "xdmod/phillips.log": {2, 4283, 506.9},
		"xdmod/accounting-logs-with-job-arrays.log": {0, 6, 0}, "slurm2sql/test-data1.csv": {0, 5, 0},
		"aaic/aaicwl-2018Q3.csv.gz": {53180, 1, 211401.1}, "thetagpu/data_thetagpu.csv": {22606, 0, 60851.4},
		"lonestar6/ls6.csv": {21449, 3328, 649695.6}, "campus/campus.sacct.gz": {18549, 367, 129145.9},
	} {
		trace := fixture.Must(traces.Read(fixture.Data(t, path), traces.Options{}))
		got := [3]float64{float64(len(trace.Records))}
		for n := range maps.Values(trace.Skipped) {
			got[1] += float64(n)
		}
		if got[0] > 0 {
			got[2] = math.Round(10*episode(trace).Stats().GPUHours) / 10
		}
		if got != want {
			t.Errorf("%s has %v, want %v", path, got, want)
		}
	}
	trace := fixture.Must(traces.Read(fixture.Data(t, "philly/philly.csv"), traces.Options{Where: []string{"Cluster=6214e9", "cluster=b436b2"}}))
	if len(trace.Records) != 41226+7423 {
		t.Errorf("selected %d jobs", len(trace.Records))
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range append(slices.Collect(maps.Values(asPeopleSaveIt)), sacctRows, phillyJSON) {
		f.Add(text, "")
	}
	f.Add(paiJobs, paiTasks)
	f.Fuzz(func(t *testing.T, text, tasks string) {
		path := fixture.File(t, "jobs", text)
		if tasks != "" {
			path = fixture.File(t, "pai_job_table.csv", text)
			fixture.Write(t, filepath.Dir(path), "pai_task_table.csv", tasks)
		}
		trace, err := traces.Read(path, traces.Options{})
		for i := 0; err == nil && i < len(trace.Records); i++ {
			if r := trace.Records[i]; !(r.Duration >= 0 && r.Work >= 0) || math.IsNaN(r.Submit) {
				t.Errorf("accepted %+v", r)
			}
		}
	})
}

func generated(jobs int, arrivals string) traces.Episode {
	g := traces.Generator{Jobs: jobs, Arrivals: traces.Arrivals(arrivals), Gap: 100, Sizes: "heavy", Typical: 600, Requests: []int{1, 4}}
	return episode(&traces.Trace{Records: fixture.Must(g.Generate(job.Builtin(), seed.Rand(1)))})
}

func TestGenerator(t *testing.T) {
	for _, arrivals := range []string{"uniform", "poisson", "bursty"} {
		e := generated(20000, arrivals)
		fixture.Near(t, arrivals+" gaps", e.Span()/20000, 100, 0.05)
		fixture.Near(t, "the median duration", e.Stats().Duration(0.5), 600, 0.05)
	}
}

func TestTrainingNeverSeesTestJobs(t *testing.T) {
	train, test := generated(2000, "poisson").Split()
	capacity := job.Resources{CPUs: 64, GPUs: 16}
	train = fixture.Must(train.AtLoad(1.5, capacity))
	fixture.Near(t, "the load", traces.Load(capacity, train), 1.5, 1e-9)
	s := traces.NewSampler([]traces.Episode{train}, capacity)
	windows := s.Validation(20, seed.Rand(1))
	for i := range uint64(50) {
		windows = append(windows, s.Draw(nil, seed.Rand(i)))
	}
	for _, w := range windows {
		for i, j := range w {
			if j.Record.Submit > test.Jobs[0].Record.Submit || i > 0 && j.Submit < w[i-1].Submit {
				t.Fatalf("job %s is a test job, or out of order", j.Record.ID)
			}
		}
	}
	if len(test.Jobs) != 400 {
		t.Errorf("the test part has %d jobs", len(test.Jobs))
	}
}

func ExampleWrite() {
	records := []job.Record{{ID: "=1+1", Submit: 60, Duration: 90.5, Request: job.Shape{Workers: 2}}}
	if err := traces.Write(os.Stdout, records); err != nil {
		fmt.Println(err)
	}
	// Output:
	// job_id,submit,duration,work,model,gpus,ps,min_gpus,max_gpus,user,start,account,partition,state,time_limit,job_name,gpu_type
	// '=1+1,60,90.5,,,2,,,,,,,,,,,
}
