package serve

import (
	"cmp"
	"maps"
	"math"
	"reflect"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve/reports"
)

// A trackedJob is what the service knows of an unfinished job.
type trackedJob struct {
	Job // This is the job in the last view.
	*jobMemory
	log *reports.Log

	// The job is in the state if admitted is true, and is otherwise left alone for the reason in problem.
	admitted bool
	handle   cluster.Handle
	classes  []*job.Class
	problem  string
	warned   string // This is the last problem of which the job's owner was told.

	site      site          // This is where the job's pods are.
	trainedOn job.Placement // This is where the job trained in the last step, or empty.

	incompleteSince float64    // This is since when the job has lacked its target or working pods, or 0.
	yieldingSince   float64    // This is since when the job has let larger pods go first, or 0.
	shrinkingFrom   int        // These are the workers that the job had, until the pods that it gave up have gone.
	failures        int        // This counts the changes that have failed since the last one that was made.
	proposed        Allocation // Without Options.Apply, this is what the policy last gave the job.
	hasProposal     bool
}

// followJobs counts the work that was done since the last step, and notes the jobs that have come and gone.
func (s *Service) followJobs() {
	unseen := make(map[string]*trackedJob, len(s.jobs))
	for _, j := range s.jobs {
		unseen[j.UID] = j
	}
	listChanged := s.jobs == nil
	s.jobs = make([]*trackedJob, 0, len(s.view.Jobs))
	for _, seen := range s.view.Jobs {
		if seen.Outcome != "" && s.memory.Jobs[seen.UID] == nil {
			continue // The job ended before the service knew of it, or has been recorded.
		}
		j := unseen[seen.UID]
		delete(unseen, seen.UID)
		listChanged = listChanged || j == nil || seen.Outcome != "" || !sameNumber(j.TGSID, seen.TGSID)
		if j == nil {
			j = s.track(seen)
		}
		s.update(j, seen)
		if seen.Outcome != "" {
			s.finish(j, seen.Outcome, min(cmp.Or(seen.Ended, s.now), s.now))
			continue
		}
		s.countWork(j, s.now)
		s.jobs = append(s.jobs, j)
	}
	for _, j := range unseen {
		s.finish(j, Cancelled, s.now)
	}
	s.memory.Time = s.now
	if listChanged || len(unseen) > 0 {
		s.listJobs()
	}
}

func sameNumber(a, b *uint32) bool {
	return a == b || a != nil && b != nil && *a == *b
}

// track starts to follow a job, which the service may remember from before a restart.
func (s *Service) track(seen Job) *trackedJob {
	remembered := s.memory.Jobs[seen.UID]
	if remembered == nil {
		remembered = &jobMemory{Submit: min(seen.Record.Submit, s.now)}
		if start := firstStart(seen.Pods); start < s.now {
			// The job ran before the service knew of it, and is taken to have had its request.
			remembered.Start = start
			remembered.Done = s.now - start
			remembered.chargeUnscheduled(s.now, s.now-start, seen.Record.Request.Workers)
		}
		s.memory.Jobs[seen.UID] = remembered
		s.memory.Rounds.request("a job arrived")
	}
	return &trackedJob{Job: seen, jobMemory: remembered, log: reports.NewLog(remembered.Progress)}
}

// firstStart returns the earliest time at which one of the working pods is known to have started, or infinity.
func firstStart(pods []Pod) float64 {
	start := math.Inf(1)
	for _, pod := range pods {
		if pod.Running && !pod.Failing && pod.Started > 0 {
			start = min(start, pod.Started)
		}
	}
	return start
}

// update takes a job as it is in a new view. If its owner has changed its range, its terms or
// its labels, it leaves the state, and is admitted again as it is now later in the same step.
func (s *Service) update(j *trackedJob, seen Job) {
	if seen.Object != j.Object && !sameTerms(seen.Object, j.Object) {
		s.withdraw(j)
		j.Target = nil
		s.memory.Rounds.request("a job was edited")
	}
	j.Job = seen
}

// sameTerms reports whether two versions of an object let the policy give the job the same things.
func sameTerms(a, b *Object) bool {
	return a.Record == b.Record && maps.Equal(a.Labels, b.Labels) && reflect.DeepEqual(a.Affinity, b.Affinity)
}

// finish records a job that has ended, and forgets it.
func (s *Service) finish(j *trackedJob, outcome Outcome, at float64) {
	s.countWork(j, at)
	if j.Done > 0 && j.Fault == nil {
		record := s.recordOf(j, outcome)
		s.memory.History.add(j, record)
		if j.admitted {
			s.state.Finish(j.handle, j.Done)
			j.admitted = false
		} else if s.state != nil {
			s.recall(&record)
		}
	}
	s.withdraw(j)
	delete(s.memory.Jobs, j.UID)
	s.memory.Rounds.request("a job ended")
	s.unsaved = true
	s.metrics.completion.WithLabelValues(string(outcome)).Observe(max(at-j.Submit, 0))
}

// listJobs lets the present jobs report, and drops the memories of jobs that went while the service was down.
func (s *Service) listJobs() {
	entries := make([]reports.Entry, len(s.jobs))
	remembered := make(map[string]*jobMemory, len(s.jobs))
	for i, j := range s.jobs {
		remembered[j.UID] = j.jobMemory
		entries[i] = reports.Entry{Name: j.Record.ID, Log: j.log}
		if j.TGSID != nil {
			entries[i].Number = *j.TGSID
			entries[i].HasNumber = true
		}
	}
	s.board.Open(entries)
	if len(remembered) < len(s.memory.Jobs) {
		s.memory.Rounds.request("a job ended")
	}
	s.memory.Jobs = remembered
}
