// Package serve puts a policy in charge of the jobs of a live cluster. The command allotd runs it.
//
// A [Service] keeps the same [cluster.State] as the simulator does, and shows the policy the same
// observations. [Service.Step] reads as a list of what it does, with a file for each part:
//
//	jobs.go       notes the jobs that have come and gone
//	estimates.go  turns the jobs' reports into speeds and lengths
//	state.go      builds the state, at the start and whenever the nodes or the policy change
//	align.go      tells the state what each job really holds
//	stuck.go      takes GPUs back from a job that cannot use them
//	decide.go     asks the policy, when the simulator would, and so sets the jobs' targets
//	act.go        moves each job toward its target, freeing GPUs before it gives them away
//	calls.go      makes those changes side by side, and notes how each went
//	store.go      saves what must outlive the process; history.go writes the files to learn from
//
// The packages below it connect a service to the world:
//
//	kubernetes, simulated  are the two kinds of [Cluster]
//	reports, rpc, api      hear from the jobs
//	web                    shows the page, the health and the metrics
//	access                 decides who may connect
//
// Times are Unix seconds. Work is counted as in package cluster, in seconds at a job's request.
package serve

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/serve/reports"
)

// Options say how a service works.
type Options struct {
	Cluster Cluster
	Policy  *Policy

	// Apply lets the service change jobs. Without it, the service only says what it would do.
	Apply bool

	// Dir is the folder for the saved state and the files to learn from. If it is empty, nothing is written.
	Dir string

	// JobsPerFile is the number of finished jobs in each trace file.
	JobsPerFile int

	// Now returns the time. It is called from many goroutines. The default is the real time.
	Now func() float64

	// Say, if it is set, is told of each action and each problem.
	Say func(string)
}

// A Service schedules the jobs of one cluster. One goroutine calls [Service.Step] or
// [Service.Run], and any goroutine may call the other methods.
type Service struct {
	options Options
	board   reports.Board
	metrics *metrics
	health  atomic.Pointer[Health]

	// mutex guards the remaining fields. A step holds it, except while the step waits for the cluster.
	mutex  sync.Mutex
	policy *Policy
	memory *memory // This is nil until the service is in charge.
	recent []Action

	now     float64
	view    *View
	jobs    []*trackedJob // These are the view's unfinished jobs, the oldest first.
	layout  *layout
	state   *cluster.State // This is nil if it must be built again.
	lengths *lengthEstimator

	saved   time.Time // This is when the memory was last saved, by the real clock.
	unsaved bool      // This tells that the memory has changed in a way that should be saved at once.
}

// New returns a service that has done nothing yet.
func New(o Options) *Service {
	if o.Now == nil {
		start := time.Now() // Time is counted from here, so that it goes on evenly if the machine's clock is set.
		o.Now = func() float64 { return float64(start.UnixMicro())/1e6 + time.Since(start).Seconds() }
	}
	if o.Say == nil {
		o.Say = func(string) {}
	}
	s := &Service{options: o, policy: o.Policy, metrics: newMetrics()}
	s.health.Store(&Health{Problem: errors.New("it is starting"), Checked: time.Now()})
	return s
}

// Now returns the time on the service's clock.
func (s *Service) Now() float64 {
	return s.options.Now()
}

// Board returns the place where the jobs' reports go.
func (s *Service) Board() *reports.Board {
	return &s.board
}

// Metrics returns the registry of the service's metrics, to which its servers add their own.
func (s *Service) Metrics() *prometheus.Registry {
	return s.metrics.registry
}

func (s *Service) sayf(format string, args ...any) {
	s.options.Say(fmt.Sprintf(format, args...))
}

// Run takes a step at each interval, until the context ends.
func (s *Service) Run(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		s.Step(ctx)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// Close saves the service's memory, and ends its policy. No step may follow.
func (s *Service) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var err error
	if s.Health().Problem == nil {
		err = s.save(min(s.options.JobsPerFile, fewestJobsToLearnFrom))
	}
	return errors.Join(err, s.policy.Close())
}

// Step looks at the cluster, decides if a decision is due, and makes the changes that can be made now.
// A problem of the whole cluster ends the step, and shows in [Service.Health]. A problem of one job does not.
func (s *Service) Step(ctx context.Context) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.setHealth(s.step(ctx))
}

func (s *Service) step(ctx context.Context) error {
	began := time.Now()
	s.reloadPolicy()
	if err := s.look(); err != nil {
		return err
	}
	s.followJobs()
	if err := s.prepareState(); err != nil {
		return err
	}
	s.align()
	s.readReports()
	decided := s.decideIfDue()
	if s.state == nil {
		return nil // The policy failed, and the next step builds the state again.
	}
	s.answerJobs()
	s.saveIfDue()
	s.measure(began, decided)
	if s.options.Apply {
		s.act(ctx)
	}
	return nil
}

// look gets a view of the cluster. A copy that takes charge goes on from what the last leader saved.
func (s *Service) look() error {
	s.now = s.options.Now()
	view, err := s.options.Cluster.Look()
	if errors.Is(err, ErrStandby) {
		s.forget()
	}
	if err != nil {
		return err
	}
	s.view = view
	if s.Health().Problem != nil {
		for _, j := range s.jobs {
			j.incompleteSince = 0 // No job is to blame for the time in which nothing could be done.
		}
	}
	if s.memory == nil {
		s.memory = s.load()
	}
	s.now = max(s.now, s.memory.Time) // The last leader's clock may have been a little ahead.
	return nil
}

// forget drops all that the service knows, since another copy now hears the reports and makes the decisions.
func (s *Service) forget() {
	s.board.Close()
	s.metrics.jobs.Reset() // A sum over the copies must not count this copy's last figures.
	s.metrics.gpus.Reset()
	s.memory = nil
	s.jobs = nil
	s.layout = nil
	s.state = nil
}
