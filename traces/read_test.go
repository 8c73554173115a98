package traces_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/traces"
)

const (
	plainHeader = "job_id,submit,duration,gpus\n"
	plainTrace  = plainHeader + "007,0,93784,8\n1e3,3600,1234.5,1\n"
)

// savedForms maps names of files to their contents. Each file holds the jobs of plainTrace.
var savedForms = map[string]string{
	"clean.csv":        plainTrace,
	"clean.csv.gz":     gzipped(plainTrace),
	"clean.tar.gz":     archived("clean.csv", plainTrace),
	"bom.csv":          "\ufeff" + plainTrace,
	"utf16.csv":        inUTF16(plainTrace),
	"crlf.csv":         strings.ReplaceAll(plainTrace, "\n", "\r\n"),
	"cr.csv":           strings.ReplaceAll(plainTrace, "\n", "\r"),
	"tabs.txt":         strings.ReplaceAll(plainTrace, ",", "\t"),
	"german.csv":       "job_id;submit;duration;gpus\n007;0;93.784;8,0\n1e3;3.600;1.234,5;1\n",
	"grouped.csv":      plainHeader + "007,0,\"93,784\",8\n1e3,3600,\"1,234.5\",1\n",
	"unix.csv":         plainHeader + "007,1709595000,93784,8\n1e3,1709598600000,1234.5,1\n",
	"american.csv":     plainHeader + "007,3/12/2024 11:30 PM,93784,8\n1e3,3/13/2024 12:30 AM,1234.5,1\n",
	"twice-headed.csv": plainHeader + "007,0,93784,8\n" + plainHeader + "1e3,3600,1234.5,1\n",

	"iso.csv": plainHeader + "007,2024-03-04T23:30:00,26:03:04,8\n1e3,2024-03-05 02:30:00+02:00,20m34.5s,1",
	"titled.csv": "Our \"jobs, March\n\n Job ID , Submit ,Duration (s),GPUs,Notes\n,,,,\n" +
		"1e3, 3600, 1234.5, 1.0,\"a,\nb\"\n\n007,0,1-02:03:04,8.0\n",
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = "007@0+93784:8/0 1e3@3600+1234.5:1/0"
	for name, text := range savedForms {
		trace, err := readText(t, name, text, traces.Options{})
		if err != nil {
			t.Error(err)
			continue
		}
		if got := summary(trace); got != want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
}

// A table under unsizedHeader needs oneGPU as its columns.
const unsizedHeader = "job_id,submit,duration\n"

var oneGPU = []string{"gpus=1"}

// refusals lists texts that cannot be read, with what the error says of each.
var refusals = []struct {
	text string
	says []string
}{
	{"", []string{"empty"}},
	{"job_id,submit\n1,0\n", []string{"line 1", "duration or work"}},
	{unsizedHeader + "1,0,5\n2,0,-5\n", []string{"line 3", "negative"}},
	{unsizedHeader + "1,0,NaN\n", []string{"line 2", "finite"}},
	{unsizedHeader + "1,Inf,1\n", []string{"line 2", "submit"}},
	{unsizedHeader + "1,0,1,5\n", []string{"line 2", "4 cells"}},
	{unsizedHeader + "1,0,\"5\n2,0,5\n", []string{"line 2", "quote"}},
	{unsizedHeader + "1,03/04/2024,5\n", []string{"line 2", "`date-order: dmy`"}},
	{"job_id;submit;duration\n1;0;1.234", []string{"line 2", "`decimal: point`"}},
	{unsizedHeader + "1,0,5\n2,9e9,5\n", []string{"line 3", "20 years"}},
	{unsizedHeader + "1,45355.25,5\n", []string{"line 2", "`time-unit: days`"}},
	{unsizedHeader + "1,0,5\nTotal,0,5\n", []string{"line 3", "totals"}},
	{"JobID     Submit\n----- ------\n", []string{"--parsable2"}},
	{"submit,duration,duration\n0,1,2\n", []string{"two columns"}},
	{unsizedHeader + "1,0," + strings.Repeat("1", 2<<20), []string{"line 2", "limit"}},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		_, err := readText(t, "jobs.csv", c.text, traces.Options{Columns: oneGPU})
		fixture.Refused(t, err, "jobs.csv")
		fixture.Refused(t, err, c.says...)
	}
}

func TestUnknownChoicesAreRefused(t *testing.T) {
	for setting, options := range map[string]traces.Options{
		"`format`":     {Format: "pbs"},
		"`decimal`":    {Decimal: ","},
		"`date-order`": {DateOrder: "ymd"},
		"`time-unit`":  {TimeUnit: "ms"},
	} {
		_, err := readText(t, "jobs.csv", plainTrace, options)
		fixture.Refused(t, err, setting, "use one of")
	}
}

func TestLocaleSettlesAmbiguity(t *testing.T) {
	for _, c := range []struct {
		text    string
		options traces.Options
		want    string
	}{
		{
			text:    unsizedHeader + "1,03/04/2024,5\n2,04/04/2024,\"1,5\"\n",
			options: traces.Options{Columns: oneGPU, DateOrder: traces.DayFirst},
			want:    "1@0+5:1/0 2@86400+1.5:1/0",
		},
		{
			text:    unsizedHeader + "1,04/03/2024,5\n2,04/04/2024,5\n",
			options: traces.Options{Columns: oneGPU, DateOrder: traces.MonthFirst},
			want:    "1@0+5:1/0 2@86400+5:1/0",
		},
		{
			text:    "submit;duration\n0;1.234\n",
			options: traces.Options{Columns: oneGPU, Decimal: traces.DecimalPoint},
			want:    "1@0+1.234:1/0",
		},
		{
			text:    "submit;duration\n0;1.234\n",
			options: traces.Options{Columns: oneGPU, Decimal: traces.DecimalComma},
			want:    "1@0+1234:1/0",
		},
	} {
		trace := fixture.Must(readText(t, "jobs.csv", c.text, c.options))
		if got := summary(trace); got != c.want {
			t.Errorf("%q gave %s, want %s", c.text, got, c.want)
		}
	}
}

func TestSpreadsheetDates(t *testing.T) {
	options := traces.Options{Columns: oneGPU, TimeUnit: traces.Days}
	trace := fixture.Must(readText(t, "jobs.csv", "submit,duration\n45355.3854166667,5\n", options))
	fixture.Near(t, "2024-03-04 09:15", trace.Records[0].Submit, 1709543700, 0)
}

// UTF-8 is still read as UTF-8 when its first special character comes long after the start.
func TestLateUTF8(t *testing.T) {
	const asciiRows = 20_000
	text := "submit,duration,gpus,user\n" + strings.Repeat("0,1,1,ann\n", asciiRows) + "9,1,1,Jörg 日本\n"
	trace := fixture.Must(readText(t, "jobs.csv", text, traces.Options{}))
	if user := trace.Records[asciiRows].User; user != "Jörg 日本" {
		t.Errorf("the user is %q", user)
	}
}

// Numbering the reruns of one id must not search through the earlier reruns, which would allocate for each of them.
func TestReusedIDsAreNumberedInLinearTime(t *testing.T) {
	const reruns = 2000
	text := plainHeader
	for i := range reruns {
		text += fmt.Sprintf("7,%d,5,1\n", i)
	}
	path := fixture.File(t, "jobs.csv", text)

	var trace *traces.Trace
	allocations := testing.AllocsPerRun(1, func() {
		trace = fixture.Must(traces.Read(path, traces.Options{}))
	})
	if last := trace.Records[reruns-1].ID; last != "7#2000" || allocations > 20*reruns {
		t.Errorf("the last id is %s, after %g allocations", last, allocations)
	}
}

// FuzzRead reads a single file or, if there are tasks, PAI's two tables.
func FuzzRead(f *testing.F) {
	for _, text := range savedForms {
		f.Add(text, "")
	}
	f.Add(sacctRows, "")
	f.Add(phillyJSON, "")
	f.Add(paiJobs, paiTasks)
	f.Fuzz(func(t *testing.T, text, tasks string) {
		path := fixture.File(t, "jobs", text)
		if tasks != "" {
			path = fixture.File(t, "pai_job_table.csv", text)
			fixture.Write(t, filepath.Dir(path), "pai_task_table.csv", tasks)
		}
		trace, err := traces.Read(path, traces.Options{})
		if err != nil {
			return
		}
		for _, r := range trace.Records {
			valid := r.Duration >= 0 && r.Work >= 0 && !math.IsNaN(r.Submit)
			if !valid {
				t.Errorf("accepted %+v", r)
			}
		}
	})
}
