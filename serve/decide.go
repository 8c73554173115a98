package serve

import (
	"cmp"
	"fmt"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve/reports"
)

// A target is an allocation that the policy has given a job, and that the job's object does not have yet.
type target struct {
	Allocation
	Why string `json:"why"`

	// Vacate tells that the job has the allocation already, but must first leave its nodes to another job.
	Vacate bool `json:"vacate,omitempty"`
}

// rounds says when the policy is asked next. As in the simulator, that is at the first slot boundary after
// an arrival or a finish, or else when the last decision has stood for as long as the setting hold allows.
type rounds struct {
	Checked float64 `json:"checked_s"` // Checked is the last slot boundary at which a decision could have been due.
	Expires float64 `json:"expires_s"`
	Cause   string  `json:"cause,omitempty"` // Cause is the first thing that has happened since the last decision.
	GPUs    int     `json:"gpus"`            // GPUs is how many the policy had to give out in the last step.
}

// request asks for a decision at the next slot boundary.
func (r *rounds) request(cause string) {
	r.Cause = cmp.Or(r.Cause, cause)
}

// noteCapacity asks for a decision if the GPUs that are not reserved have changed in number.
func (r *rounds) noteCapacity(nodes []cluster.Node, reserved []job.Resources) {
	gpus := 0
	for i, node := range nodes {
		gpus += max(node.GPUs-reserved[i].GPUs, 0)
	}
	if gpus != r.GPUs {
		r.GPUs = gpus
		r.request("the GPUs on offer changed")
	}
}

// decideIfDue asks the policy if that is due, and reports whether it was.
func (s *Service) decideIfDue() bool {
	r := &s.memory.Rounds
	slot := float64(s.policy.Config.Slot)
	boundary := float64(int64(s.now/slot)) * slot
	if boundary <= r.Checked {
		return false
	}
	r.Checked = boundary
	if r.Cause == "" && boundary < r.Expires {
		return false
	}
	if err := s.decide(cmp.Or(r.Cause, "the last decision expired")); err != nil {
		s.metrics.failures.WithLabelValues("decision").Inc()
		s.note(Action{Event: Event{Reason: "PolicyFailed", Message: "every job stays as it is: " + err.Error()}})
		s.dropState()        // A plan that failed may have left the state half changed.
		_ = s.policy.Close() // A scheduler in another process is then started anew.
		return true
	}
	r.Cause = ""
	r.Expires = s.expiry(boundary, slot)
	return true
}

// expiry returns the boundary until which a new decision stands if nothing happens. A decision that
// restarted a job stands until that job has run for as long as the restart took.
func (s *Service) expiry(boundary, slot float64) float64 {
	lag := s.now - boundary // The simulator would have decided this much earlier.
	expires := cluster.Boundary(boundary, slot) + int64(s.policy.Config.Hold)
	for _, j := range s.jobs {
		if j.admitted {
			held := s.state.Job(j.handle)
			expires = max(expires, cluster.Boundary(held.Ready+held.Restart-lag, slot))
		}
	}
	return float64(s.state.NextOverdue(expires)) * slot
}

// decide asks the policy, and turns its plan into targets or, without Options.Apply, into proposals.
func (s *Service) decide(cause string) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the policy panicked: %v", failure)
		}
	}()
	if obs := s.state.Observe(); len(obs.Jobs) > 0 {
		s.policy.Policy.Decide(obs, s.state.Plan())
	}
	if !s.options.Apply {
		s.notePasts()
	}
	moves, err := s.state.Place()
	if err != nil {
		return err
	}
	displaced := s.displaced(moves)
	why := fmt.Sprintf("the policy %s decided so after %s", s.policy.Entrant.Name, cause)
	for _, j := range s.jobs {
		switch {
		case !j.admitted:
		case s.options.Apply:
			s.setTarget(j, why, displaced[j.handle])
		default:
			s.propose(j, why)
		}
	}
	return nil
}

// displaced returns the jobs that a plan has moved, if the plan has placed pods of several GPUs. Only such pods
// need room on particular nodes. Without them it does not matter where the cluster has put a job.
func (s *Service) displaced(moves []cluster.Move) map[cluster.Handle]bool {
	moved := make(map[cluster.Handle]bool, len(moves))
	anyLargePods := false
	for _, m := range moves {
		if held := s.state.Job(m.Job); held.Running() && !m.BatchOnly {
			moved[m.Job] = true
			anyLargePods = anyLargePods || held.Class.Model.WorkersPerPod() > 1
		}
	}
	if !anyLargePods {
		return nil
	}
	return moved
}

// granted returns what a job holds in the state.
func (s *Service) granted(j *trackedJob) Allocation {
	held := s.state.Job(j.handle)
	if !held.Running() {
		return Allocation{}
	}
	return Allocation{Shape: held.Class.Model.FromPods(held.Held.Shape), GPUType: s.layout.typeOf(held.Pool)}
}

// setTarget makes what a job was granted its target, unless the job has that or is on its way there.
// A job that is displaced gets a target even if it keeps its allocation.
func (s *Service) setTarget(j *trackedJob, why string, displaced bool) {
	granted := s.granted(j)
	switch {
	case displaced && j.settled() && same(granted, s.current(j)):
		j.Target = &target{Allocation: granted, Why: why, Vacate: true}
	case same(granted, s.intended(j)):
		return
	case same(granted, s.current(j)):
		j.Target = nil
	default:
		j.Target = &target{Allocation: granted, Why: why}
	}
	s.unsaved = true
}

// propose says what would be done to a job, unless that has been said, and takes back the restart that was counted.
func (s *Service) propose(j *trackedJob, why string) {
	granted := s.granted(j)
	current := s.current(j)
	s.state.SetPast(j.handle, j.Past)
	if !same(granted, current) && (!j.hasProposal || granted != j.proposed) {
		event := Event{Reason: reasonFor(j, current, granted), Message: explain(j, current, granted, why)}
		s.note(Action{Job: j.Record.ID, Event: event, Proposed: true})
	}
	j.proposed = granted
	j.hasProposal = true
}

// answerJobs sets what each job is told when it next reports.
func (s *Service) answerJobs() {
	for _, j := range s.jobs {
		a := s.intended(j)
		answer := reports.Answer{Shape: a.Shape, GPUType: a.GPUType}
		if s.options.Apply && j.admitted {
			answer.Batch = s.state.Job(j.handle).Batch
		}
		j.log.SetAnswer(answer)
	}
}
