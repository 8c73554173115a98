package experiments

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/env"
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

// WriteCSV writes the evaluation's tables and its scenario into a folder.
func (ev *Evaluation) WriteCSV(dir string) error {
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
	scenario, err := ev.Scenario.YAML()
	if err == nil && len(ev.Curves) > 0 {
		err = output.WriteCSV(filepath.Join(dir, curvesFile), ev.Curves)
	}
	return errors.Join(err,
		output.WriteBytes(filepath.Join(dir, scenarioFile), []byte(scenario)),
		output.WriteCSV(filepath.Join(dir, constantsFile), constants),
		output.WriteCSV(filepath.Join(dir, ComparisonsFile), ev.Comparisons),
		output.WriteCSV(filepath.Join(dir, episodesFile), episodes),
		output.Write(filepath.Join(dir, jobsFile), ev.writeJobs),
		output.WriteCSV(filepath.Join(dir, SummaryFile), summary),
	)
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

func nodeList(nodes []int) string {
	var text []byte
	for i, node := range nodes {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(node), 10)
	}
	return string(text)
}

// eachAllocation visits the allocations of the rows that were played, by start.
func (ev *Evaluation) eachAllocation(ctx context.Context, rows []*Row, do func(row *Row, episode int, a env.Allocation) error) error {
	for _, row := range rows {
		for episode := range row.Allocations {
			all, err := ev.AllocationsOf(ctx, row, episode)
			slices.SortFunc(all, func(a, b env.Allocation) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.Job-b.Job) })
			for i := 0; i < len(all) && err == nil; i++ {
				err = do(row, episode, all[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteAllocations writes a row for each stretch for which a job held one placement.
func (ev *Evaluation) WriteAllocations(ctx context.Context, w io.Writer) error {
	rows := table.NewWriter(w)
	if err := rows.Write([]string{"policy", "episode", "job_id", "start_s", "end_s", "workers", "ps", "worker_nodes", "ps_nodes"}); err != nil {
		return err
	}
	err := ev.eachAllocation(ctx, ev.Rows, func(row *Row, episode int, a env.Allocation) error {
		e := ev.Test[episode]
		workers, ps := a.Placement.Nodes()
		return rows.Write([]string{
			row.Name, e.Name, e.Jobs[a.Job].Record.ID, seconds(a.Start), seconds(a.End),
			strconv.Itoa(len(workers)), strconv.Itoa(len(ps)), nodeList(workers), nodeList(ps),
		})
	})
	rows.Flush()
	return cmp.Or(err, rows.Error())
}

// WriteTimeline writes the schedules of the candidates and the best heuristic in
// Chrome's trace format, with a process for each episode and a thread for each job.
func (ev *Evaluation) WriteTimeline(ctx context.Context, w io.Writer) error {
	type event struct {
		Name     string         `json:"name"`
		Phase    string         `json:"ph"`
		Process  int            `json:"pid"`
		Thread   int            `json:"tid"`
		Start    float64        `json:"ts"` // microseconds
		Duration float64        `json:"dur,omitempty"`
		Args     map[string]any `json:"args"`
	}
	out := bufio.NewWriter(w) // keeps the first error
	events, separator := json.NewEncoder(out), `{"displayTimeUnit":"ms","traceEvents":[`
	emit := func(e event) {
		_, _ = out.WriteString(separator)
		_, separator = events.Encode(e), ","
	}
	best := ev.Best(Baseline)
	rows := slices.DeleteFunc(slices.Clone(ev.Rows), func(r *Row) bool { return r.Kind != Candidate && r != best })
	named := map[[2]int]bool{}
	name := func(what string, process, thread int, name string) {
		if key := [2]int{process, thread}; !named[key] {
			named[key] = true
			emit(event{Name: what, Phase: "M", Process: process, Thread: thread, Args: map[string]any{"name": name}})
		}
	}
	err := ev.eachAllocation(ctx, rows, func(row *Row, episode int, a env.Allocation) error {
		j, process := ev.Test[episode].Jobs[a.Job], 1+slices.Index(rows, row)*len(ev.Test)+episode
		name("process_name", process, 0, row.Name+", "+ev.Test[episode].Name)
		name("thread_name", process, a.Job+1, fmt.Sprintf("job %s (%s)", j.Record.ID, j.Class.Model.Name))
		workers, ps := a.Placement.Nodes()
		args := map[string]any{"job_id": j.Record.ID, "worker_nodes": nodeList(workers), "ps_nodes": nodeList(ps), "assumed_curve": j.Class.Assumed}
		emit(event{a.Placement.Shape().String(), "X", process, a.Job + 1, 1e6 * a.Start, 1e6*a.End - 1e6*a.Start, args})
		return nil
	})
	if separator != "," {
		_, _ = out.WriteString(separator)
	}
	_, _ = out.WriteString("]}\n")
	return cmp.Or(err, out.Flush())
}
