// Package export writes an evaluation as files: tables in CSV, and schedules in CSV or as a timeline.
package export

import (
	"io"
	"maps"
	"os"
	"slices"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/internal/output"
)

// The files of an evaluation.
const (
	SummaryFile     = "summary.csv"
	ComparisonsFile = "comparisons.csv"
	AllocationsFile = "allocations.csv"
	TimelineFile    = "timeline.json"
	SnapshotsFile   = "snapshots.jsonl"
	ReportFile      = "report.html"
	EpisodesFile    = "episodes.csv"
	JobsFile        = "jobs.csv"
	ConstantsFile   = "constants.csv"
	CurvesFile      = "curves.csv"
	CalibrationFile = "calibration.csv"
	GroupsFile      = "groups.csv"
	AssumptionsFile = "assumptions.csv"

	// ScenarioFile differs in name from a run's scenario, so that a run's folder can take the run's results.
	ScenarioFile = "evaluated.yaml"
)

// Files lists every file that an evaluation may write.
var Files = []string{
	SummaryFile, ComparisonsFile, AllocationsFile, TimelineFile, SnapshotsFile, ReportFile,
	EpisodesFile, JobsFile, ConstantsFile, CurvesFile, CalibrationFile, GroupsFile, AssumptionsFile, ScenarioFile,
}

// WriteCSV writes an evaluation's tables and its scenario into a folder, in place of any
// earlier evaluation. It replaces no input, and no file that Allot did not write.
func WriteCSV(dir string, ev *experiments.Evaluation) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	batch := output.Batch{Dir: dir, Names: Files, Inputs: ev.Scenario.Inputs(), Force: true}
	return batch.Save(Tables(ev, impact.Of(ev)))
}

// Tables maps the name of each file of [WriteCSV] to a function that writes the file.
// The impact is what [impact.Of] gives for the evaluation, and may be nil.
func Tables(ev *experiments.Evaluation, im *impact.Impact) map[string]func(io.Writer) error {
	files := map[string]func(io.Writer) error{
		SummaryFile:     output.CSV(summaryRows(ev)),
		ComparisonsFile: output.CSV(ev.Comparisons),
		EpisodesFile:    output.CSV(episodeRows(ev)),
		ConstantsFile:   output.CSV(constantRows(ev)),
		JobsFile:        func(w io.Writer) error { return writeJobs(w, ev) },
		ScenarioFile:    func(w io.Writer) error { return writeScenario(w, ev.Scenario) },
	}
	if len(ev.Curves) > 0 {
		files[CurvesFile] = output.CSV(ev.Curves)
	}
	if len(ev.Variations) > 0 {
		files[AssumptionsFile] = output.CSV(ev.Variations)
	}
	if im != nil {
		files[GroupsFile] = output.CSV(groupRows(im))
	}
	if ev.Calibration != nil {
		files[CalibrationFile] = output.CSV(calibrationRows(ev.Calibration))
	}
	return files
}

type summaryRow struct {
	Policy string `csv:"policy"`
	experiments.Measures
}

func summaryRows(ev *experiments.Evaluation) []summaryRow {
	var rows []summaryRow
	for _, row := range ev.Rows {
		rows = append(rows, summaryRow{Policy: row.Name, Measures: row.Summary})
	}
	return rows
}

type episodeRow struct {
	Policy  string `csv:"policy"`
	Episode string `csv:"episode"`
	experiments.Measures
}

func episodeRows(ev *experiments.Evaluation) []episodeRow {
	var rows []episodeRow
	for _, row := range ev.Rows {
		for i, m := range row.Episodes {
			rows = append(rows, episodeRow{Policy: row.Name, Episode: ev.Test[i].Name, Measures: m})
		}
	}
	return rows
}

type constantRow struct {
	Policy   string  `csv:"policy"`
	Constant string  `csv:"constant"`
	Value    float64 `csv:"value"`
}

func constantRows(ev *experiments.Evaluation) []constantRow {
	var rows []constantRow
	for _, row := range ev.Rows {
		for _, name := range slices.Sorted(maps.Keys(row.Constants)) {
			rows = append(rows, constantRow{Policy: row.Name, Constant: name, Value: row.Constants[name]})
		}
	}
	return rows
}

func writeScenario(w io.Writer, s experiments.Scenario) error {
	text, err := s.YAML()
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text)
	return err
}
