package serve

import "fmt"

const (
	// startSeconds is how long a job may go without its target, without nodes for its pods, or with pods that fail.
	startSeconds = 10 * 60

	// restSeconds is how long a job is left alone after it could not be given what the policy chose.
	restSeconds = 15 * 60
)

// giveUpIfStuck takes back what a job has been promised, if the job has long been unable to use it. The cause is
// then something that Allot does not see, such as a node's memory or a wrong image.
func (s *Service) giveUpIfStuck(j *trackedJob) {
	if !j.admitted || j.settled() && !j.failing() {
		j.incompleteSince = 0
		return
	}
	if j.incompleteSince == 0 {
		j.incompleteSince = s.now
	}
	if s.now-j.incompleteSince < startSeconds {
		return
	}
	reason := fmt.Sprintf("it has not reached %s within %d minutes", s.intended(j), startSeconds/60)
	var kept Allocation
	if j.failing() {
		reason = "its containers keep crashing or cannot be started"
	} else if j.canRunAsItIs() {
		kept = Allocation{Shape: j.site.shape, GPUType: s.current(j).GPUType}
	}
	s.rest(j, reason)
	if !same(kept, s.current(j)) {
		j.Target = &target{Allocation: kept, Why: reason}
	}
}

// failing reports whether so many of a job's pods fail that the job cannot be training.
// An elastic job may do without some of its workers.
func (j *trackedJob) failing() bool {
	if j.Elastic && j.site.failing.PS == 0 {
		return j.site.failing.Workers > 0 && j.site.failing.Workers == j.site.shape.Workers
	}
	return j.site.failing.Tasks() > 0
}

// canRunAsItIs reports whether those of a job's pods that have nodes are enough for the job.
func (j *trackedJob) canRunAsItIs() bool {
	return j.site.shape == j.Wanted.Shape || j.Elastic && j.site.shape.PS == j.Wanted.PS && j.Allows(j.site.shape)
}

// rest leaves a job alone for a while. The job has had its chance, so its wait begins anew.
// Otherwise a job that can never run would stay overdue, and would stop other jobs at each try.
func (s *Service) rest(j *trackedJob, reason string) {
	j.Target = nil
	j.Rest = rest{Until: s.now + restSeconds, Reason: fmt.Sprintf("%s; it is tried again after %d minutes",
		reason, restSeconds/60)}
	s.leaveAlone(j, j.Rest.Reason)
	j.Past.Progressed = s.now
	j.Past.TurnEnds = 0
	s.memory.Rounds.request("a job could not use what it was given")
	s.unsaved = true
}
