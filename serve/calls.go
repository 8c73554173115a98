package serve

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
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
