package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allot-sched/allot/decide/kube"
)

const (
	// A step makes this many calls to the cluster at once, and waits this long for them all.
	// What is not done by then is tried again, so a slow call holds up no other job for long.
	concurrentCalls = 16
	callsTimeout    = 10 * time.Second
)

var errPutOff = errors.New("there was no time left for the call")

// A call is one change to a job, or one warning to its owner.
type call struct {
	job   *trackedJob
	to    *Allocation // This is nil for a warning.
	event Event

	changeErr, recordErr error
}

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
	for _, j := range growing {
		pool := max(s.layout.poolOf(j.Target.GPUType), 0)
		if free.take(pool, j, j.Target.Workers-j.Wanted.Workers) {
			calls = append(calls, s.change(j, j.Target.Allocation))
		}
	}
	return calls
}

// change returns the call that gives a job an allocation on the way to its target.
func (s *Service) change(j *trackedJob, to Allocation) *call {
	current := s.current(j)
	event := Event{Reason: reasonFor(j, current, to), Message: explain(j, current, j.Target.Allocation, j.Target.Why)}
	if s.layout.isUniform() && !j.SelectsType {
		to.GPUType = "" // There is nothing to select, and parameter servers may as well use nodes without GPUs.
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

// makeCalls makes some calls side by side, and notes their errors in them.
func (s *Service) makeCalls(ctx context.Context, calls []*call) {
	changeCtx, cancel := context.WithTimeout(ctx, callsTimeout)
	defer cancel()

	// A change that has been made is recorded even if the time for changes is up, or the service is stopping.
	recordCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callsTimeout)
	defer cancel()

	var group errgroup.Group
	group.SetLimit(concurrentCalls)
	for _, c := range calls {
		group.Go(func() error {
			if changeCtx.Err() != nil {
				c.changeErr = errPutOff
			} else if c.to != nil {
				c.changeErr = s.options.Cluster.Change(changeCtx, c.job.Object, *c.to)
			}
			if c.changeErr == nil {
				c.recordErr = s.options.Cluster.Record(recordCtx, c.job.Object, c.event)
			}
			return nil
		})
	}
	_ = group.Wait() // The calls keep their own errors.
}

// conclude notes how a call went.
func (s *Service) conclude(c *call) {
	j := c.job
	if c.recordErr != nil {
		s.metrics.failures.WithLabelValues("event").Inc()
		s.sayf("The event of %s could not be recorded: %v", j.Record.ID, c.recordErr)
	}
	switch {
	case c.changeErr == nil && c.to == nil:
		j.warned = c.event.Message
	case c.changeErr == nil:
		j.failures = 0
		if c.event.Reason == Resized && c.to.Workers < j.Wanted.Workers {
			j.shrinkingFrom = max(j.shrinkingFrom, j.Wanted.Workers)
		}
		s.metrics.actions.WithLabelValues(string(c.event.Reason)).Inc()
		s.note(Action{Job: j.Record.ID, Event: c.event})
	case errors.Is(c.changeErr, ErrOutdated) || errors.Is(c.changeErr, errPutOff):
		// The next step tries again.
	case errors.Is(c.changeErr, ErrRefused):
		s.metrics.failures.WithLabelValues("change").Inc()
		s.rest(j, c.changeErr.Error())
	default:
		s.metrics.failures.WithLabelValues("change").Inc()
		if j.failures == 0 {
			s.sayf("%s could not be changed, and will be tried again: %v", j.Record.ID, c.changeErr)
		}
		j.failures++
	}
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
