package serve

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// These are the places, in [Options.Dir], of the files to learn from.
const (
	FinishedFolder = "finished"   // This is a folder of traces, for the setting follow.
	SpeedsFile     = "speeds.csv" // This has the measured speeds, for the setting speeds.
)

const (
	// keptFinished is how many finished jobs a new state is told of.
	keptFinished = 2000

	// mostSpeedRows bounds the memory that owners can take by naming ever new models.
	mostSpeedRows = 10_000

	// A service that stops writes a last, short trace if it has this many jobs for one.
	fewestJobsToLearnFrom = 10
)

// history is what finished jobs have taught.
type history struct {
	// Finished has the latest jobs in the order in which they ended. The last Unwritten of them are in no trace yet.
	Finished  []job.Record `json:"finished,omitempty"`
	Unwritten int          `json:"unwritten,omitempty"`

	Speeds      []speedRow `json:"speeds,omitempty"`
	speedsStale bool       // This tells that the file of speeds lacks some measurements.
}

// A speedRow is a row of the file of speeds. It has the mean over some jobs.
type speedRow struct {
	Model   string  `csv:"model"`
	PS      int     `csv:"ps"`
	Workers int     `csv:"workers"`
	Speed   float64 `csv:"speed"`
	GPUType string  `csv:"gpu"`
	Jobs    int     `csv:"jobs"`
}

// recordOf returns a finished job as a row of a trace. Its duration is the work that it did.
func (s *Service) recordOf(j *trackedJob, outcome Outcome) job.Record {
	r := s.knownRecord(j)
	r.Submit = j.Submit
	r.Duration = max(math.Round(j.Done*1000)/1000, 1)
	r.Queued = max(j.Start-j.Submit, 0)
	r.Logged = true
	r.State = string(outcome)
	if len(j.classes) > 0 {
		r.GPUType = j.classes[0].GPUType
	}
	return r
}

// add takes a finished job and its record. It leaves out the speeds of an adaptive model, which vary with the batch.
func (h *history) add(j *trackedJob, r job.Record) {
	h.Finished = append(h.Finished, r)
	h.Unwritten++
	model := j.Record.Model
	if model == "" || len(j.classes) > 0 && j.classes[0].Model.Adaptive() {
		return
	}
	for _, m := range j.Measurements {
		h.addSpeed(model, m)
	}
}

// addSpeed adds a measurement to the mean for its model, type and shape.
func (h *history) addSpeed(model string, m measurement) {
	row := speedRow{Model: model, PS: m.Shape.PS, Workers: m.Shape.Workers, GPUType: m.GPUType}
	i, found := slices.BinarySearchFunc(h.Speeds, row, compareRows)
	if !found {
		// No file of speeds may have one model both with and without PS.
		clashes := func(other speedRow) bool {
			return (other.PS > 0) != (row.PS > 0) && strings.EqualFold(other.Model, model)
		}
		if len(h.Speeds) >= mostSpeedRows || slices.ContainsFunc(h.Speeds, clashes) {
			return
		}
		h.Speeds = slices.Insert(h.Speeds, i, row)
	}
	mean := &h.Speeds[i]
	mean.Jobs++
	mean.Speed += (m.Speed() - mean.Speed) / float64(mean.Jobs)
	h.speedsStale = true
}

func compareRows(a, b speedRow) int {
	return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.GPUType, b.GPUType),
		a.Workers-b.Workers, a.PS-b.PS)
}

// write brings the file of speeds up to date, and writes a trace if at least fewestJobs jobs are in none yet.
func (h *history) write(dir string, fewestJobs int) error {
	// The folder is made at once, so that training can follow it before it has a file.
	if err := os.MkdirAll(filepath.Join(dir, FinishedFolder), 0o777); err != nil {
		return err
	}
	if h.speedsStale {
		if err := h.writeSpeeds(filepath.Join(dir, SpeedsFile)); err != nil {
			return err
		}
		h.speedsStale = false
	}
	if h.Unwritten >= max(fewestJobs, 1) {
		if err := writeTrace(filepath.Join(dir, FinishedFolder), h.Finished[len(h.Finished)-h.Unwritten:]); err != nil {
			return err
		}
		h.Unwritten = 0
	}
	h.trim(h.Unwritten)
	return nil
}

// trim forgets the oldest jobs, but keeps the last keptFinished jobs, or the last needed jobs if those are more.
func (h *history) trim(needed int) {
	h.Finished = h.Finished[max(len(h.Finished)-max(keptFinished, needed), 0):]
}

// writeSpeeds writes the models that were measured at more than one size. One size tells nothing of scaling.
func (h *history) writeSpeeds(path string) error {
	sameCurve := func(a, b speedRow) bool { return a.Model == b.Model && a.GPUType == b.GPUType }
	var rows []speedRow
	for i, row := range h.Speeds {
		if i > 0 && sameCurve(row, h.Speeds[i-1]) || i+1 < len(h.Speeds) && sameCurve(row, h.Speeds[i+1]) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return output.Write(path, output.CSV(rows))
}

// writeTrace writes some jobs to a file that is named after the first of them. So if the
// process dies before it has saved that they are written, the next one replaces that file.
func writeTrace(dir string, records []job.Record) error {
	first := records[0]
	ended := time.Unix(int64(first.Submit+first.Queued+first.Duration), 0).UTC()
	name := fmt.Sprintf("jobs-%s-%08x.csv", ended.Format("20060102-150405"), uint32(seed.Text(first.ID)))
	records = slices.SortedStableFunc(slices.Values(records), func(a, b job.Record) int {
		return cmp.Compare(a.Submit, b.Submit)
	})
	return output.Write(filepath.Join(dir, name), func(w io.Writer) error { return traces.Write(w, records) })
}
