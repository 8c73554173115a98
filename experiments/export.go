package experiments

import (
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
)

// The files of an evaluation.
const (
	SummaryFile     = "summary.csv"
	ComparisonsFile = "comparisons.csv"
	AllocationsFile = "allocations.csv"
	TimelineFile    = "timeline.json"
	SnapshotsFile   = "snapshots.jsonl"
	ReportFile      = "report.html"
	episodesFile    = "episodes.csv"
	jobsFile        = "jobs.csv"
	constantsFile   = "constants.csv"
	curvesFile      = "curves.csv"
	scenarioFile    = "evaluated.yaml" // not scenario.yaml, so that a run's folder can take its results
)

// Files lists all that an evaluation may write.
var Files = []string{SummaryFile, ComparisonsFile, AllocationsFile, TimelineFile, SnapshotsFile, ReportFile, episodesFile, jobsFile, constantsFile, curvesFile, scenarioFile}

// WriteCSV writes the evaluation's tables and its scenario into a folder, in place
// of any earlier evaluation. It replaces no input, and no file that Allot did not write.
func (ev *Evaluation) WriteCSV(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	files := output.Batch{Dir: dir, Names: Files, Inputs: ev.Scenario.Inputs(), Force: true}
	return files.Save(ev.Tables())
}

// Tables returns a function that writes each of the files of [Evaluation.WriteCSV], by name.
func (ev *Evaluation) Tables() map[string]func(io.Writer) error {
	type episodeRow struct {
		Policy  string `csv:"policy"`
		Episode string `csv:"episode"`
		Measures
	}
	type summaryRow struct {
		Policy string `csv:"policy"`
		Measures
	}
	type constantRow struct {
		Policy   string  `csv:"policy"`
		Constant string  `csv:"constant"`
		Value    float64 `csv:"value"`
	}
	var summary []summaryRow
	var episodes []episodeRow
	var constants []constantRow
	for _, row := range ev.Rows {
		summary = append(summary, summaryRow{row.Name, row.Summary})
		for i, m := range row.Episodes {
			episodes = append(episodes, episodeRow{row.Name, ev.Test[i].Name, m})
		}
		for _, name := range slices.Sorted(maps.Keys(row.Constants)) {
			constants = append(constants, constantRow{row.Name, name, row.Constants[name]})
		}
	}
	files := map[string]func(io.Writer) error{
		scenarioFile:    ev.writeScenario,
		constantsFile:   output.CSV(constants),
		ComparisonsFile: output.CSV(ev.Comparisons),
		episodesFile:    output.CSV(episodes),
		jobsFile:        ev.writeJobs,
		SummaryFile:     output.CSV(summary),
	}
	if len(ev.Curves) > 0 {
		files[curvesFile] = output.CSV(ev.Curves)
	}
	return files
}

func (ev *Evaluation) writeScenario(w io.Writer) error {
	text, err := ev.Scenario.YAML()
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

func seconds(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// writeJobs streams its rows, of which there may be millions.
func (ev *Evaluation) writeJobs(w io.Writer) error {
	rows := table.NewWriter(w)
	err := rows.Write([]string{"policy", "episode", "job_id", "model", "submit_s", "start_s", "finish_s", "jct_s", "finished", "gpu_hours", "restarts", "longest_wait_s", "assumed_curve"})
	for _, row := range ev.Rows {
		for e, results := range row.Results {
			for i := 0; i < len(results) && err == nil; i++ {
				r, j := &results[i], ev.Test[e].Jobs[i]
				err = rows.Write([]string{
					row.Name, ev.Test[e].Name, j.Record.ID, j.Class.Model.Name, seconds(r.Submit), seconds(r.Start), seconds(r.Finish), seconds(r.JCT()),
					strconv.FormatBool(r.Finished), seconds(r.GPUSeconds / 3600), strconv.Itoa(r.Restarts), seconds(r.LongestWait), strconv.FormatBool(j.Class.Assumed),
				})
			}
		}
	}
	rows.Flush()
	return cmp.Or(err, rows.Error())
}
