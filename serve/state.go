package serve

import (
	"errors"
	"fmt"
	"math"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
)

// prepareState builds the state if there is none for the present nodes, and brings it up to the present time.
func (s *Service) prepareState() error {
	if s.layout != nil && !s.layout.describes(s.view.Nodes) {
		s.dropState()
	}
	if s.state != nil && !s.admitJobs() {
		s.dropState() // A state puts each job at the end of its queue, so only a new one gives an old job its place.
	}
	if s.state != nil {
		return nil
	}
	if err := s.buildState(); err != nil {
		return err
	}
	s.admitJobs()
	return nil
}

// admitJobs brings the state's time and its jobs up to date. It reports whether
// they are still in order of submission, give or take a slot.
func (s *Service) admitJobs() (inOrder bool) {
	s.state.Advance(s.now)
	s.layout.noteClosed(s.view)
	inOrder = true
	earliestNew := math.Inf(1)
	for _, j := range s.jobs {
		wasAdmitted := j.admitted
		j.site.locate(j, s.layout)
		s.admitOrLeaveAlone(j)
		switch {
		case j.admitted && !wasAdmitted:
			earliestNew = min(earliestNew, j.Submit)
		case j.admitted && j.Submit > earliestNew+float64(s.policy.Config.Slot):
			inOrder = false
		}
	}
	return inOrder
}

// dropState takes each job's past out of the state, which the next step then builds again.
func (s *Service) dropState() {
	for _, j := range s.jobs {
		s.withdraw(j)
	}
	s.layout = nil
	s.state = nil
}

// buildState makes a state that has no jobs, and tells it of the jobs that have finished.
func (s *Service) buildState() error {
	l, err := newLayout(s.view.Nodes, s.policy)
	if err != nil {
		return err
	}
	settings, lengths := s.policy.stateSettings()
	settings.Nodes = l.nodes
	s.lengths = lengths
	s.layout = l
	s.state = cluster.New(settings)
	s.state.Advance(s.now)
	for i := range s.memory.History.Finished {
		s.recall(&s.memory.History.Finished[i])
	}
	return nil
}

// recall tells the state of a finished job that it did not hold.
func (s *Service) recall(r *job.Record) {
	s.state.RecallFinished(cluster.Describe(r), r.Submit, r.Duration)
}

// admitOrLeaveAlone puts a job in the state if it can be scheduled, and otherwise takes it out.
func (s *Service) admitOrLeaveAlone(j *trackedJob) {
	err := s.obstacle(j)
	if err == nil && !j.admitted {
		err = s.admit(j)
	}
	if err != nil {
		s.leaveAlone(j, err.Error())
		return
	}
	if j.problem != "" {
		s.memory.Rounds.request("a job can be scheduled again")
	}
	j.problem = ""
}

var (
	errFinishing = errors.New("some of its pods have finished")
	errClosedIn  = errors.New("it runs on a node that takes no new pods, so no job could use its GPUs there")
)

// obstacle returns what keeps a job from being scheduled now, or nil.
func (s *Service) obstacle(j *trackedJob) error {
	switch {
	case j.Fault != nil:
		return j.Fault
	case j.Finishing && j.Wanted.Workers > 0:
		return errFinishing
	case s.now < j.Rest.Until:
		return errors.New(j.Rest.Reason)
	case j.site.stray:
		return errors.New("its pods are on several types of GPU, or on a node that has no type or is gone")
	case j.site.closed && j.settled() && !j.failing():
		return errClosedIn
	}
	return nil
}

// leaveAlone takes a job out of the policy's hands. What its pods hold is given to no other job.
func (s *Service) leaveAlone(j *trackedJob, problem string) {
	s.withdraw(j)
	if problem != j.Rest.Reason {
		j.Target = nil // Only a job that rests may still have to be stopped.
	}
	if problem != j.problem && j.Finishing {
		s.memory.Rounds.request("a job ended")
	} else if problem != j.problem {
		s.note(Action{Job: j.Record.ID, Event: Event{Reason: LeftAlone, Message: problem}})
	}
	j.problem = problem
}

// withdraw takes a job out of the state, if it is there.
func (s *Service) withdraw(j *trackedJob) {
	if !j.admitted {
		return
	}
	j.Past = s.state.Past(j.handle)
	s.state.Withdraw(j.handle)
	j.admitted = false
}

// admit submits a job to the state, with all that is remembered of it.
func (s *Service) admit(j *trackedJob) error {
	record := s.knownRecord(j)
	sized, classes, err := s.layout.pools.Size(&record, s.layout.sizer)
	if err == nil {
		j.classes, err = s.layout.reachable(j.Object, classes)
	}
	if err != nil {
		return err
	}
	if err := s.checkClasses(j, sized.Terms); err != nil {
		return err
	}
	j.handle = s.state.Submit(&cluster.Spec{
		Description: cluster.Describe(&record),
		Terms:       sized.Terms,
		Submit:      j.Submit,
		Classes:     j.classes,
		Length:      j.statedLength(),
	})
	j.admitted = true
	s.state.SetPast(j.handle, j.Past)
	s.state.ReportProgress(j.handle, max(j.Past.Progressed, j.Submit), j.Done)
	s.recallMeasurements(j)
	return nil
}

// knownRecord returns a job's record with the terms that the settings give it.
// A model for which there are no speeds is left out, so that the job gets a curve that is assumed.
func (s *Service) knownRecord(j *trackedJob) job.Record {
	record := j.Record
	if !j.HasFinalTerms {
		record.Elasticity = s.policy.Sizer.Selector.ElasticityOf(&record, j.Labels)
	}
	if record.Model == "" {
		return record
	}
	if _, err := s.policy.Sizer.Models.Find(record.Model); err != nil {
		record.Model = ""
	}
	return record
}

// checkClasses returns an error if the policy could give a job something that the job's object cannot carry out.
func (s *Service) checkClasses(j *trackedJob, terms job.Terms) error {
	model := j.classes[0].Model
	switch {
	case model.HasPS() != (j.Record.Request.PS > 0):
		return fmt.Errorf("its model %s trains with parameter servers, but the job has none", model.Name)
	case (model.Worker.GPUs > 0) != j.UsesGPUs:
		return fmt.Errorf("its model %s and its pods differ in whether they use GPUs", model.Name)
	case terms.Elasticity == job.Pinned && j.Wanted.Workers > 0 && j.Wanted.Shape != j.Record.Request:
		return errors.New("it is pinned, and runs at another size than it requested")
	case j.site.pool >= 0 && job.IndexOfPool(j.classes, j.site.pool) < 0:
		return fmt.Errorf("it runs on %s, which its types or its size rule out", s.layout.typeOf(j.site.pool))
	}
	return nil
}
