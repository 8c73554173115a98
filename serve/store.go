package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/serve/reports"
)

// StateFile is the file, in [Options.Dir], from which a service goes on after a restart.
const StateFile = "state.json"

const (
	stateVersion = 1

	// mostClockSkew is the most seconds by which the clock of an earlier leader may have been ahead.
	mostClockSkew = 5 * 60

	// saveInterval is the longest time for which reports go unsaved. Decisions are saved before they are carried out.
	saveInterval = 2 * time.Second
)

// memory is all that the service knows and that the cluster does not.
type memory struct {
	Version int                   `json:"version"`
	Time    float64               `json:"time_s"` // Time is that of the last step.
	Rounds  rounds                `json:"rounds"`
	Jobs    map[string]*jobMemory `json:"jobs"` // The keys are the jobs' UIDs.
	History history               `json:"history"`
}

// A jobMemory is the part of the memory that is about one unfinished job.
type jobMemory struct {
	Submit float64 `json:"submit_s"`
	Start  float64 `json:"start_s,omitempty"` // Start is when the job first trained, or 0.

	// Past is out of date while the job is in the state. See [Service.notePasts].
	Past cluster.Past `json:"past,omitzero"`

	Done   float64 `json:"done_s,omitempty"`
	Pace   float64 `json:"pace,omitempty"`     // Pace is the work that the job does in a second.
	Length float64 `json:"length_s,omitempty"` // Length is the job's whole work as its reports give it, or 0.

	Progress     reports.Progress `json:"progress,omitzero"`
	Measurements []measurement    `json:"measurements,omitempty"`
	Scale        float64          `json:"scale,omitempty"` // Scale turns a measured speed into the unit of its model.

	Target *target `json:"target,omitempty"`
	Rest   rest    `json:"rest,omitzero"`
}

// A rest is a time for which a job is left alone.
type rest struct {
	Until  float64 `json:"until_s"`
	Reason string  `json:"reason"`
}

// notePasts copies the jobs' pasts out of the state.
func (s *Service) notePasts() {
	for _, j := range s.jobs {
		if j.admitted {
			j.Past = s.state.Past(j.handle)
		}
	}
}

// saveIfDue saves the memory if it has news. A failure stops nothing, since the jobs matter more than the estimates.
func (s *Service) saveIfDue() {
	idle := len(s.jobs) == 0 && !s.saved.IsZero()
	if !s.unsaved && (idle || time.Since(s.saved) < saveInterval) {
		return
	}
	if err := s.save(s.options.JobsPerFile); err != nil {
		s.metrics.failures.WithLabelValues("save").Inc()
		s.sayf("The state could not be saved: %v", err)
	}
	s.saved = time.Now()
	s.unsaved = false
}

// save writes the files to learn from, and then the memory. It writes no trace of fewer than fewestJobs jobs.
func (s *Service) save(fewestJobs int) error {
	dir := s.options.Dir
	if dir == "" {
		s.memory.History.trim(0)
		return nil
	}
	s.notePasts()
	historyErr := s.memory.History.write(dir, fewestJobs)
	content := func(w io.Writer) error { return json.NewEncoder(w).Encode(s.memory) }
	return errors.Join(historyErr, output.Write(filepath.Join(dir, StateFile), content))
}

// load returns the saved memory, or a blank one. A file that cannot be used is moved aside.
func (s *Service) load() *memory {
	blank := &memory{Version: stateVersion, Jobs: map[string]*jobMemory{}}
	if s.options.Dir == "" {
		return blank
	}
	path := filepath.Join(s.options.Dir, StateFile)
	m, err := readMemory(path, s.now)
	if errors.Is(err, fs.ErrNotExist) {
		return blank
	}
	if err != nil {
		aside := output.Fresh(path + ".damaged")
		s.sayf("%s cannot be used, so the estimates start afresh and the file is kept as %s: %v",
			path, aside, errors.Join(err, os.Rename(path, aside)))
		return blank
	}
	if !s.options.Apply {
		for _, j := range m.Jobs {
			j.Target = nil
		}
	}
	s.sayf("Going on from %s, with %d unfinished jobs.", path, len(m.Jobs))
	return m
}

func readMemory(path string, now float64) (*memory, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m := &memory{}
	if err := json.Unmarshal(data, m); err != nil {
		return nil, err
	}
	if m.Version != stateVersion || m.Jobs == nil {
		return nil, fmt.Errorf("it is not a saved state of version %d", stateVersion)
	}
	if m.Time > now+mostClockSkew {
		return nil, errors.New("its time is in the future, as that of a simulation is")
	}
	for uid, j := range m.Jobs {
		if j == nil {
			delete(m.Jobs, uid)
		}
	}
	return m, nil
}
