package serve

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Health tells whether a service is scheduling.
type Health struct {
	Problem error     // Problem is what stopped the last step, or nil.
	Checked time.Time // Checked is when that step ended, by the real clock.
}

// Health returns the outcome of the last step. It never waits for a step.
func (s *Service) Health() Health {
	return *s.health.Load()
}

// setHealth notes the outcome of a step, and says so if it differs from the one before.
func (s *Service) setHealth(problem error) {
	before := s.health.Swap(&Health{Problem: problem, Checked: time.Now()}).Problem
	if problem == nil {
		s.metrics.scheduling.Set(1)
	} else {
		s.metrics.scheduling.Set(0)
	}
	switch {
	case problem == nil && before != nil:
		s.sayf("Scheduling %d jobs on %d nodes.", len(s.jobs), len(s.view.Nodes))
	case problem != nil && (before == nil || before.Error() != problem.Error()):
		s.sayf("Not scheduling: %v.", problem)
	}
}

// An Action is something that the service did, or would have done.
type Action struct {
	Time float64
	Job  string // Job is empty if the action is about the policy.
	Event

	// Proposed tells that nothing was done, since the service may not change jobs.
	Proposed bool
}

func (a Action) String() string {
	switch {
	case a.Job == "":
		return fmt.Sprintf("%s: %s", a.Reason, a.Message)
	case a.Proposed:
		return fmt.Sprintf("%s would be %s: %s", a.Job, a.Reason, a.Message)
	}
	return fmt.Sprintf("%s %s: %s", a.Job, a.Reason, a.Message)
}

// keptActions is the length of [Status.Recent].
const keptActions = 100

// note says what was done, and keeps it for the status.
func (s *Service) note(a Action) {
	a.Time = s.options.Now()
	s.options.Say(a.String())
	s.recent = append(s.recent[max(len(s.recent)+1-keptActions, 0):], a)
}

// A Status is a copy of what a service knows, for people to read.
type Status struct {
	Time     float64
	Policy   string
	Applying bool
	Problem  string // Problem is empty if the service is scheduling.

	GPUs   GPUs
	Jobs   []JobStatus // Jobs has the unfinished jobs, the oldest first.
	Recent []Action    // Recent has the latest actions, the newest first.
}

// GPUs counts a cluster's GPUs.
type GPUs struct {
	Total  int
	Jobs   int // Jobs counts those that the jobs which opted in hold.
	Others int // Others counts those that other pods hold.
}

// A JobStatus is one job of a [Status].
type JobStatus struct {
	Name, Kind, Model string
	Phase             Phase
	Problem           string // Problem says why the job is left alone, if it is.

	MinGPUs, MaxGPUs int
	Has              Allocation
	Next             *Allocation // Next is the job's target, or what would be its target. It may be nil.
	Starts           int

	Submit            float64
	Steps, TotalSteps float64
	Heard             float64 // Heard is when the job last reported, or 0.
	StepSeconds       float64 // StepSeconds is the last time of a step that the job measured, or 0.

	// Done is the job's work so far, and Remaining is what is left of a length that the job has stated, or 0.
	Done, Remaining float64
}

// A Phase says what is happening to a job.
type Phase string

// The values of [Phase].
const (
	Waiting   Phase = "waiting"
	Changing  Phase = "changing" // The job is on its way to its target, or its pods are not all running yet.
	Running   Phase = "running"
	Unmanaged Phase = "left alone"
)

// Phases lists every phase.
var Phases = []Phase{Waiting, Changing, Running, Unmanaged}

// Status returns what the service knew at the end of its last step.
func (s *Service) Status() Status {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	status := Status{
		Time: s.now, Policy: s.policy.Entrant.Name, Applying: s.options.Apply, Recent: slices.Clone(s.recent),
	}
	slices.Reverse(status.Recent)
	if problem := s.Health().Problem; problem != nil {
		status.Problem = problem.Error()
	}
	if s.layout == nil {
		return status
	}
	status.GPUs = s.countGPUs()
	for _, j := range s.jobs {
		status.Jobs = append(status.Jobs, s.statusOf(j))
	}
	return status
}

func (s *Service) statusOf(j *trackedJob) JobStatus {
	status := JobStatus{
		Name: j.Record.ID, Kind: j.Kind, Model: j.Record.Model,
		Phase: j.phase(), Problem: j.problem,
		Has: s.current(j), Starts: j.Past.Starts,
		Submit: j.Submit, Heard: j.Progress.Heard,
		Steps: j.Progress.Steps, TotalSteps: cmp.Or(j.Progress.TotalSteps, j.TotalSteps),
		Done: j.Done, Remaining: max(j.statedLength()-j.Done, 0),
	}
	status.MinGPUs, status.MaxGPUs = j.Range()
	if j.admitted {
		status.Starts = s.state.Job(j.handle).Starts
	} else {
		status.Has.Shape = j.site.shape // The job's object may not have been readable.
	}
	if last := len(j.Measurements) - 1; last >= 0 {
		status.StepSeconds = j.Measurements[last].Seconds
	}
	if j.Target != nil {
		status.Next = new(j.Target.Allocation)
	} else if j.admitted && j.hasProposal && !same(j.proposed, status.Has) {
		status.Next = new(j.proposed)
	}
	return status
}

func (j *trackedJob) phase() Phase {
	switch {
	case j.problem != "":
		return Unmanaged
	case !j.settled() || !j.site.running || j.failing():
		return Changing
	case j.Wanted.Workers == 0:
		return Waiting
	}
	return Running
}

func (s *Service) countGPUs() GPUs {
	var gpus GPUs
	for _, node := range s.view.Nodes {
		gpus.Total += node.GPUs
	}
	for _, pod := range s.view.Others {
		gpus.Others += pod.Needs.GPUs
	}
	for _, j := range s.jobs {
		for _, pod := range j.Pods {
			if pod.Node != "" {
				gpus.Jobs += pod.Needs.GPUs
			}
		}
	}
	return gpus
}
