package experiments

import (
	"encoding/json"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/seed"
)

// Fingerprint returns a hash that changes with anything that could change an evaluation.
// Every setting of the scenario counts. A file counts by its jobs or speeds, wherever it is kept.
func (w *Workload) Fingerprint() (uint64, error) {
	s := w.Scenario
	s.Trace = nil
	s.TestTrace = nil
	s.Speeds = nil
	settings, err := s.YAML()
	if err != nil {
		return 0, err
	}
	train := agent.Problem{Config: s.Config, Parts: w.Train}
	test := agent.Problem{Config: s.Config, Parts: w.Test}

	// The results name the test episodes, so their names count too.
	var names []string
	for _, e := range w.Test {
		names = append(names, e.Name)
	}
	data, err := json.Marshal([]any{settings, w.HeldOut, names, train.Fingerprints(), test.Fingerprints()})
	if err != nil {
		return 0, err
	}
	return seed.Text(string(data)), nil
}
