package experiments

import (
	"slices"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// A Workload is a scenario's jobs, split into episodes for training and for testing.
type Workload struct {
	// Scenario is the scenario that was loaded, with its cluster sized and its lengths settled.
	Scenario Scenario

	Train []traces.Episode
	Test  []traces.Episode

	// HeldOut tells that Test has none of Train's jobs. It is false with [SplitAll].
	HeldOut bool

	// Assumed counts the test jobs whose speed curves are assumed.
	Assumed int

	// Notes say what was read, left out and assumed.
	Notes []string

	// The episodes are made from these traces by the sizer.
	trainTraces []*traces.Trace
	testTraces  []*traces.Trace
	sizer       job.Sizer
}

// Problem returns what there is to learn from. It holds no held-out job.
func (w *Workload) Problem() (*agent.Problem, error) {
	s := w.Scenario
	text, err := s.YAML()
	if err != nil {
		return nil, err
	}
	pinned, err := s.pinnedConstants()
	if err != nil {
		return nil, err
	}
	speeds, err := s.EncodedSpeeds()
	if err != nil {
		return nil, err
	}
	problem := &agent.Problem{
		Config:    s.Config,
		Parts:     w.Train,
		Seed:      s.WorkloadSeed,
		Pinned:    pinned,
		Scenario:  text,
		Speeds:    speeds,
		General:   generalPolicy(),
		Generated: len(s.Trace) == 0,
	}
	if !w.HeldOut {
		problem.Config.Prior = w.trainingPrior()
	}
	return problem, nil
}

// AddTraining adds an episode to those for training, without any of its jobs that are also test jobs.
func (w *Workload) AddTraining(e traces.Episode) {
	tested := map[uint64]bool{}
	for _, test := range w.Test {
		for _, j := range test.Jobs {
			tested[traces.Fingerprint(j)] = true
		}
	}
	e.Jobs = slices.DeleteFunc(slices.Clone(e.Jobs), func(j job.Job) bool {
		return tested[traces.Fingerprint(j)]
	})
	if len(e.Jobs) > 0 {
		w.Train = append(w.Train, e)
		w.settleLengths()
	}
}

// settleLengths decides whether lengths are known, if the scenario does not say,
// and learns the prior that all policies get.
func (w *Workload) settleLengths() {
	s := &w.Scenario
	if s.Lengths == "" && s.Base == dl2Scenario && w.allJobsStateWork() {
		s.Lengths = env.Known // In DL2's setting a user states a job's work, and so do DL2's traces.
	}
	*s = s.WithDefaultLengths()
	s.Prior = nil
	if w.HeldOut {
		s.Prior = w.trainingPrior()
	}
}

// allJobsStateWork reports whether every job's record gives its work, and not only a duration in hindsight.
func (w *Workload) allJobsStateWork() bool {
	lacksWork := func(j job.Job) bool { return j.Record.Work == 0 }
	return countJobsFunc(slices.Concat(w.Train, w.Test), lacksWork) == 0
}

// trainingPrior returns what the training jobs tell of lengths.
func (w *Workload) trainingPrior() *cluster.Prior {
	return cluster.FitPrior(traces.JobsOf(w.Train)...)
}

// countJobs returns the number of jobs in some episodes.
func countJobs(episodes []traces.Episode) int {
	n := 0
	for _, e := range episodes {
		n += len(e.Jobs)
	}
	return n
}

// countJobsFunc returns the number of jobs in some episodes that satisfy f.
func countJobsFunc(episodes []traces.Episode, f func(job.Job) bool) int {
	n := 0
	for _, e := range episodes {
		for _, j := range e.Jobs {
			if f(j) {
				n++
			}
		}
	}
	return n
}
