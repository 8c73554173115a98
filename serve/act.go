package serve

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/decide/kube"
)

// yieldSeconds is the longest time for which a job waits for the larger pods of other jobs. See [Service.yields].
const yieldSeconds = 60

// act moves each job one step toward its target. A job that must stop or shrink does so at
// once. A job that must start or grow waits until its old pods are gone and enough GPUs are free.
func (s *Service) act(ctx context.Context) {
	calls := slices.Concat(s.changes(), s.warnings())
	if len(calls) == 0 {
		return
	}
	// A call that has failed may hang again, so it must not keep the others from their turns.
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(a.job.failures, b.job.failures) })
	s.mutex.Unlock()
	s.makeCalls(ctx, calls)
	s.mutex.Lock()
	for _, c := range calls {
		s.conclude(c)
	}
}

// changes returns the changes that can be made now.
func (s *Service) changes() []*call {
	var calls []*call
	var growing []*trackedJob
	for _, j := range s.jobs {
		if !j.Settling && j.site.shape.Workers <= j.Wanted.Workers {
			j.shrinkingFrom = 0
		}
		if j.Target == nil {
			j.yieldingSince = 0
			continue
		}
		current := s.current(j)
		switch {
		case kube.RestartReason(current, j.Target.Allocation, j.Elastic) != "":
			calls = append(calls, s.change(j, Allocation{}))
		case j.Target.Workers < current.Workers:
			calls = append(calls, s.change(j, j.Target.Allocation))
		case !j.Settling && (current.Workers > 0 || len(j.Pods) == 0):
			growing = append(growing, j)
		}
	}
	if len(growing) == 0 {
		return calls
	}

	// Large pods go first, since small ones could leave them no node with enough room.
	slices.SortStableFunc(growing, func(a, b *trackedJob) int {
		return cmp.Compare(b.Record.PodSize, a.Record.PodSize)
	})
	free := s.freeGPUs()
	largest := s.largestAwaitedPods()
	for _, j := range growing {
		pool := s.intendedPool(j)
		if free.take(pool, j, j.Target.Workers-j.Wanted.Workers) && !s.yields(j, largest[pool]) {
			calls = append(calls, s.change(j, j.Target.Allocation))
		}
	}
	return calls
}

// intendedPool returns the pool in which a job is to run.
func (s *Service) intendedPool(j *trackedJob) int {
	return max(s.layout.poolOf(s.intended(j).GPUType), 0)
}

// largestAwaitedPods returns, for each pool, the GPUs of the largest pod that has yet to get a node there.
func (s *Service) largestAwaitedPods() []int32 {
	largest := make([]int32, len(s.layout.pools.List()))
	for _, j := range s.jobs {
		if j.admitted && !j.settled() && s.intended(j).Workers > 0 {
			pool := s.intendedPool(j)
			largest[pool] = max(largest[pool], j.Record.PodSize)
		}
	}
	return largest
}

// yields reports whether a job that could grow must first let larger pods get their nodes. Kubernetes
// places pods as they come, and may spread small ones over the very nodes that were cleared for large ones.
func (s *Service) yields(j *trackedJob, awaitedPodSize int32) bool {
	if max(j.Record.PodSize, 1) >= awaitedPodSize {
		return false
	}
	j.yieldingSince = cmp.Or(j.yieldingSince, s.now)
	return s.now-j.yieldingSince < yieldSeconds
}

// change returns the call that gives a job an allocation on the way to its target.
func (s *Service) change(j *trackedJob, to Allocation) *call {
	current := s.current(j)
	event := Event{Reason: reasonFor(j, current, to), Message: explain(j, current, j.Target.Allocation, j.Target.Why)}
	if s.layout.isUniform() && (j.SelectedType == "" || j.SelectedType == to.GPUType) {
		to.GPUType = "" // The workers cannot miss the type, and a selector would keep PS off the nodes without GPUs.
	}
	return &call{job: j, to: &to, event: event}
}

// warnings returns a call for each job whose owner has not been told why the job is left alone.
func (s *Service) warnings() []*call {
	var calls []*call
	for _, j := range s.jobs {
		if j.problem == "" || j.Finishing {
			j.warned = ""
		} else if j.problem != j.warned {
			calls = append(calls, &call{job: j, event: Event{Reason: LeftAlone, Message: j.problem}})
		}
	}
	return calls
}

// reasonFor returns the kind of a change.
func reasonFor(j *trackedJob, from, to Allocation) Reason {
	switch {
	case to.Workers == 0:
		return Suspended
	case from.Workers > 0:
		return Resized
	case j.Start == 0:
		return Started
	}
	return Resumed
}

// explain says where a job is going and why, and why that takes a restart if it does.
func explain(j *trackedJob, from, to Allocation, why string) string {
	message := fmt.Sprintf("from %s to %s: %s", from, to, why)
	if reason := kube.RestartReason(from, to, j.Elastic); reason != "" {
		message += "; " + reason
	}
	return message
}
