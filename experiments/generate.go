package experiments

import (
	"fmt"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// Training uses enough generated episodes to hold generatedTrainingJobs, up to maxGeneratedTrainingEpisodes.
const (
	generatedTrainingJobs        = 20_000
	maxGeneratedTrainingEpisodes = 256
)

// A stream is a source of random numbers. Training and test jobs come from
// different streams, so that they never share a seed.
type stream uint64

const (
	trainingStream stream = iota
	testStream
)

// GenerateTrace returns the jobs of one of the scenario's generated test episodes, which count from 0.
func (s Scenario) GenerateTrace(episode uint64) ([]job.Record, error) {
	sizer, _, err := s.Sizer()
	if err != nil {
		return nil, err
	}
	return s.generateRecords(sizer.Models, testStream, episode)
}

func (s Scenario) generateRecords(models job.Catalog, from stream, episode uint64) ([]job.Record, error) {
	return s.Generate(models, seed.Rand(s.WorkloadSeed, uint64(from), episode))
}

// generateTraces returns a generated trace for each training episode, or for each test episode.
func (w *Workload) generateTraces(from stream) ([]*traces.Trace, error) {
	s := w.Scenario
	if s.Episodes < 1 || s.Jobs > table.MaxRows/s.Episodes {
		return nil, fmt.Errorf("`episodes` must be at least 1, and with `jobs` make at most %d jobs in all",
			table.MaxRows)
	}
	episodes := s.Episodes
	if from == trainingStream {
		episodes = min(generatedTrainingJobs/max(s.Jobs, 1)+1, maxGeneratedTrainingEpisodes)
	}
	generated := make([]*traces.Trace, episodes)
	for i := range generated {
		records, err := s.generateRecords(w.sizer.Models, from, uint64(i))
		if err != nil {
			return nil, err
		}
		generated[i] = &traces.Trace{Path: fmt.Sprintf("generated-%d", i+1), Records: records}
	}
	return generated, nil
}
