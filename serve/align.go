package serve

import (
	"fmt"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
)

const (
	// startSeconds is how long a job may go without its target, or without nodes for its pods.
	startSeconds = 10 * 60

	// restSeconds is how long a job is left alone after it could not be given what the policy chose.
	restSeconds = 15 * 60
)

// current returns what a job's operator is told to run, on the type of GPU where its pods are.
func (s *Service) current(j *trackedJob) Allocation {
	switch {
	case j.Wanted.Workers == 0:
		return Allocation{}
	case j.site.pool >= 0:
		return Allocation{Shape: j.Wanted.Shape, GPUType: s.layout.typeOf(j.site.pool)}
	}
	return j.Wanted
}

// intended returns what a job has, or will have once it has reached its target.
func (s *Service) intended(j *trackedJob) Allocation {
	if j.Target != nil {
		return j.Target.Allocation
	}
	return s.current(j)
}

// same reports whether two allocations have one shape, and do not name different types of GPU.
func same(a, b Allocation) bool {
	return a.Shape == b.Shape && !a.OnOtherType(b)
}

// settled reports whether a job has no change ahead, and has a node for each pod that it should have.
func (j *trackedJob) settled() bool {
	return j.Target == nil && j.site.shape == j.Wanted.Shape
}

// align tells the state what each job holds, and what is left of each node for the jobs.
func (s *Service) align() {
	for _, j := range s.jobs {
		if j.Target != nil && j.Wanted.Workers == 0 {
			j.Target.Vacate = false
		}
		if j.Target != nil && !j.Target.Vacate && same(j.Target.Allocation, s.current(j)) {
			j.Target = nil
		}
		if s.options.Apply {
			s.giveUpIfStuck(j)
		}
	}
	for s.alignOnce() {
	}
}

// alignOnce is like align, and reports whether it had to leave a job alone, which changes what is left for the others.
func (s *Service) alignOnce() (again bool) {
	holdings := make([]cluster.Holding, 0, len(s.jobs))
	for _, j := range s.jobs {
		if intended := s.intended(j); j.admitted && intended.Workers > 0 {
			holdings = append(holdings, s.holding(j, intended))
		}
	}
	reserved := s.reserved()
	s.memory.Rounds.noteCapacity(s.layout.nodes, reserved)
	misfits := map[cluster.Handle]bool{}
	for _, h := range s.state.Align(reserved, holdings) {
		misfits[h] = true
	}
	for _, j := range s.jobs {
		switch {
		case !j.admitted || !misfits[j.handle]:
		case j.settled():
			s.rest(j, "its pods need less of their nodes than Allot takes its model to need")
			again = true
		case s.options.Apply:
			s.memory.Rounds.request("a job's pods have no room")
		}
	}
	return again
}

// holding returns an allocation of a job as the state counts it.
func (s *Service) holding(j *trackedJob, a Allocation) cluster.Holding {
	h := cluster.Holding{Job: j.handle, Pool: j.classes[0].Pool, Shape: a.Shape}
	h.Shape.Workers /= j.classes[0].Model.WorkersPerPod()
	if a.GPUType != "" {
		h.Pool = s.layout.poolOf(a.GPUType)
	}
	if j.settled() {
		h.Placement = j.site.placement
	}
	return h
}

// reserved returns, for each node, what the policy may not give out. That is what other pods hold, and what
// is free on a closed node. A pod that is leaving reserves nothing, since [Service.act] waits for it to go.
func (s *Service) reserved() []job.Resources {
	reserved := make([]job.Resources, len(s.layout.nodes))
	reserve := func(pods []Pod) {
		for _, pod := range pods {
			if node, ok := s.layout.index[pod.Node]; ok && !pod.Leaving {
				reserved[node] = reserved[node].Add(pod.Needs)
			}
		}
	}
	reserve(s.view.Others)
	scheduled := make([]job.Resources, len(reserved))
	for _, j := range s.jobs {
		if !j.admitted {
			reserve(j.Pods)
			continue
		}
		for _, part := range j.site.placement {
			scheduled[part.Node] = scheduled[part.Node].Add(j.classes[0].Model.Demand(part.Shape))
		}
	}
	for i, node := range s.layout.nodes {
		if s.layout.closed[i] {
			reserved[i] = node.Sub(scheduled[i])
		}
	}
	return reserved
}

// giveUpIfStuck takes back what a job has been promised, if the job has long been unable to use it. The cause is
// then something that Allot does not see, such as a node's memory. An elastic job keeps the pods that have nodes.
func (s *Service) giveUpIfStuck(j *trackedJob) {
	if !j.admitted || j.settled() {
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
	if j.site.shape == j.Wanted.Shape || j.Elastic && j.site.shape.PS == j.Wanted.PS && j.Allows(j.site.shape) {
		kept = Allocation{Shape: j.site.shape, GPUType: s.current(j).GPUType}
	}
	s.rest(j, reason)
	if !same(kept, s.current(j)) {
		j.Target = &target{Allocation: kept, Why: reason}
	}
}

// rest leaves a job alone for a while.
func (s *Service) rest(j *trackedJob, reason string) {
	j.Target = nil
	j.Rest = rest{Until: s.now + restSeconds, Reason: fmt.Sprintf("%s; it is tried again after %d minutes",
		reason, restSeconds/60)}
	s.leaveAlone(j, j.Rest.Reason)
	s.memory.Rounds.request("a job could not use what it was given")
	s.unsaved = true
}
