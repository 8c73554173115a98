package traces_test

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/traces"
)

// readStats reads a file as the command allot trace stats does.
func readStats(path string, o traces.Options) (traces.Stats, error) {
	trace, err := traces.Read(path, o)
	if err != nil {
		return traces.Stats{}, err
	}
	return trace.Stats(newSizer())
}

// advisedSetting matches a setting in a message. It captures any words that mark the setting as an
// alternative, the setting's name, and its value.
var advisedSetting = regexp.MustCompile("(or |the likes of )?`(column|time-unit|decimal|where): ([^`]+)`")

// advisedOptions returns the options that a refusal advises before any alternative.
// It takes a node to have 3 GPUs, where the advice leaves that number to the user.
func advisedOptions(refusal error) traces.Options {
	var o traces.Options
	for _, match := range advisedSetting.FindAllStringSubmatch(refusal.Error(), -1) {
		if isAlternative := match[1] != ""; isAlternative {
			break
		}
		value := strings.ReplaceAll(match[3], "*N", "*3")
		switch name := match[2]; name {
		case "column":
			o.Columns = append(o.Columns, value)
		case "where":
			o.Where = append(o.Where, value)
		case "time-unit":
			o.TimeUnit = traces.TimeUnit(value)
		case "decimal":
			o.Decimal = traces.DecimalMark(value)
		}
	}
	return o
}

// sampleLogs lists files in testdata with what they hold.
var sampleLogs = []struct {
	file     string
	jobs     int
	gpuHours float64

	// refusal, if it is not empty, is part of the error that the file gives without options.
	refusal string
}{
	{file: "aaic-as-published.csv", jobs: 2, gpuHours: 34},
	{file: "aaic-renamed.csv", jobs: 2, gpuHours: 34, refusal: "gpus may count the GPUs of each of a job's nodes"},
	{file: "compact-timestamp.csv", jobs: 3, gpuHours: 3},
	{file: "decimal-from-other-column.csv", jobs: 3, gpuHours: 26.3, refusal: "may group thousands"},
	{file: "elasticflow-model-name.csv", jobs: 2, gpuHours: 4},
	{file: "german-thousands.tsv", jobs: 4, gpuHours: 25.4},
	{file: "gpu-column-unrecognised.csv", jobs: 2, gpuHours: 24},
	{
		file:     "kalos-duration-holds-queue.csv",
		jobs:     2,
		gpuHours: 20,
		refusal:  "duration gives 5400 s, but the job's start and end are 1800 s apart",
	},
	{file: "lucid-model-column.csv", jobs: 2, gpuHours: 9, refusal: `unknown model "NetA/64"`},
	{file: "milliseconds.csv", jobs: 2, gpuHours: 251, refusal: "may not be in seconds"},
	{file: "openb-pods.csv", jobs: 2, gpuHours: 4, refusal: "The columns are name, cpu_milli"},
	{file: "pai-sim-part-gpu.csv", jobs: 2, gpuHours: 3},
	{file: "reused-id.csv", jobs: 3, gpuHours: 4},
	{file: "sacct-all-order-bar-in-submitline.sacct", jobs: 2, gpuHours: 4},
	{file: "sacct-bar-constraints-first.sacct", jobs: 3, gpuHours: 6},
	{file: "sacct-caret-delimiter.sacct", jobs: 1, gpuHours: 2},
	{file: "sacct-json.json", jobs: 1, gpuHours: 2},
	{file: "sacct-multiline-jobname.sacct", jobs: 2, gpuHours: 4},
	{file: "sacct-nodes-only.sacct", jobs: 1, gpuHours: 6, refusal: "AccountingStorageTRES"},
	{file: "sacct-reqgres-per-node.sacct", jobs: 1, gpuHours: 16},
	{file: "spot-gpu-request.csv", jobs: 3, gpuHours: 42, refusal: "each of a job's worker_num"},
	{file: "start-end-no-duration.csv", jobs: 2, gpuHours: 4},
	{file: "swf.swf", jobs: 2, gpuHours: 8, refusal: "Standard Workload Format"},
	{file: "windows-1252.csv", jobs: 2, gpuHours: 0},
}

// A log is either read correctly, or is refused with advice that makes it read correctly.
func TestLogsAreReadRightOrRefused(t *testing.T) {
	for _, c := range sampleLogs {
		path := filepath.Join("testdata", c.file)
		got, err := readStats(path, traces.Options{})
		if c.refusal != "" {
			fixture.Refused(t, err, c.refusal)
			if err == nil {
				continue
			}
			got, err = readStats(path, advisedOptions(err))
		}
		if err != nil || got.Jobs != c.jobs || !(math.Abs(got.GPUHours-c.gpuHours) <= 0.06) {
			t.Errorf("%s has %d jobs and %.1f GPU-hours (%v), want %d and %g",
				c.file, got.Jobs, got.GPUHours, err, c.jobs, c.gpuHours)
		}
	}
}

func TestUnreadableLogsAreExplained(t *testing.T) {
	for file, says := range map[string]string{
		"pbs.log":                           "PBS",
		"sacct-no-header-other-order.sacct": "the header is missing",
	} {
		_, err := traces.Read(filepath.Join("testdata", file), traces.Options{})
		fixture.Refused(t, err, says)
	}
}

func TestFieldsAreKept(t *testing.T) {
	aaic := sampleRecords(t, "aaic-as-published.csv")[1]
	windows := sampleRecords(t, "windows-1252.csv")
	multiline := sampleRecords(t, "sacct-multiline-jobname.sacct")[0]
	barInCommand := sampleRecords(t, "sacct-all-order-bar-in-submitline.sacct")[0]
	compact := sampleRecords(t, "compact-timestamp.csv")
	models := sampleRecords(t, "elasticflow-model-name.csv")

	for _, c := range []struct{ got, want string }{
		{fmt.Sprintln(aaic.Account, aaic.Partition, aaic.State), "0 1 COMPLETED\n"},
		{fmt.Sprint(aaic.TimeLimit, aaic.Queued), "7200 100"},
		{windows[0].User + " " + windows[1].User, "Jörg René"},
		{multiline.Name + " " + multiline.User, "two\nlines ann"},
		{barInCommand.User, "ann"},
		{fmt.Sprint(compact[2].Submit - compact[0].Submit), "86400"},
		{models[0].Model + " " + models[1].Model, "vgg16/256 resnet50/64"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestSlurmFieldsSurviveFreeText(t *testing.T) {
	text := sacctHeader +
		"1|a|b|ann|gpu||" + sacctMiddle + "\n" +
		"2|n|ann|gpu|a100|h100|" + sacctMiddle + "\n"
	names := []string{"a|b", "n"}
	trace := fixture.Must(readText(t, "jobs", text, traces.Options{}))
	if len(trace.Records) != len(names) {
		t.Fatalf("got %d jobs, want %d", len(trace.Records), len(names))
	}
	for i, r := range trace.Records {
		got := fmt.Sprintln(r.Name, r.User, r.Partition, r.State, r.GPUType, r.TimeLimit)
		want := names[i] + " ann gpu CANCELLED a100 172800\n"
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASlurmLogThatWasSavedAgainWithQuotesReadsTheSame(t *testing.T) {
	const plain = `JobID|JobName|Submit|Elapsed|AllocTRES
1|a"b|2024-01-01T00:00:00|01:00:00|gres/gpu=2
2|c|d|2024-01-01T00:10:00|02:00:00|gres/gpu=4
`
	const quoted = `"JobID"|"JobName"|"Submit"|"Elapsed"|"AllocTRES"
1|"a""b"|"2024-01-01T00:00:00"|"01:00:00"|"gres/gpu=2"
2|"c|d"|"2024-01-01T00:10:00"|"02:00:00"|"gres/gpu=4"
`
	want := fixture.Must(readText(t, "plain.sacct", plain, traces.Options{}))
	got := fixture.Must(readText(t, "quoted.sacct", quoted, traces.Options{}))
	if summary(got) != summary(want) || got.Records[0].Name != `a"b` || got.Records[1].Name != "c|d" {
		t.Errorf("got %+v, want %+v", got.Records, want.Records)
	}
}
