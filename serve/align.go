package serve

import (
	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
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
	s.state.CountSetAside(s.gpusLeftAlone())
	reserved := s.reserved()
	s.memory.Rounds.noteCapacity(s.layout.nodes, reserved)
	misfits := map[cluster.Handle]bool{}
	for _, h := range s.state.Align(reserved, holdings) {
		misfits[h] = true
	}
	for _, j := range s.jobs {
		switch {
		case !j.admitted || !misfits[j.handle]:
		case j.settled() && !j.failing():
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

// gpusLeftAlone returns, by account, the GPUs of the jobs that are left alone.
func (s *Service) gpusLeftAlone() map[string]int {
	gpus := map[string]int{}
	for _, j := range s.jobs {
		if !j.admitted {
			gpus[j.Record.Account] += j.site.shape.Workers
		}
	}
	return gpus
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
