package experiments

import (
	"encoding/json"
	"hash/fnv"

	"github.com/allot-sched/allot/agent"
)

// Fingerprint returns a hash that changes with anything that could change an evaluation.
// Every setting of the scenario counts. A file counts by its jobs or speeds, wherever it is kept.
func (w *Workload) Fingerprint() (uint64, error) {
	s := w.Scenario
	s.Trace = nil
	s.TestTrace = nil
	s.Speeds = ""
	text, err := s.YAML()
	if err != nil {
		return 0, err
	}
	train := agent.Problem{Config: s.Config, Parts: w.Train}
	test := agent.Problem{Config: s.Config, Parts: w.Test}

	// JSON writes what a pointer points to, where package fmt would write its address.
	hash := fnv.New64a()
	encoder := json.NewEncoder(hash)
	if err := encoder.Encode([]any{text, w.HeldOut, train.Fingerprints(), test.Fingerprints()}); err != nil {
		return 0, err
	}

	// Results also name the test jobs and report their logged waits, so their whole records count.
	for _, e := range w.Test {
		for _, j := range e.Jobs {
			if err := encoder.Encode([]any{e.Name, j.Record}); err != nil {
				return 0, err
			}
		}
	}
	return hash.Sum64(), nil
}
