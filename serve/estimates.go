package serve

import (
	"cmp"
	"slices"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
	"github.com/allot-sched/allot/serve/reports"
)

// A measurement is how fast a job ran on one placement.
type measurement struct {
	GPUType string      `json:"gpu_type,omitempty"`
	Shape   job.Shape   `json:"shape"` // Shape counts each GPU as a worker.
	Nodes   []job.Shape `json:"nodes"` // Nodes has the job's pods on each of its nodes.
	reports.Timing
}

const (
	keptMeasurements = 8

	// A speed that differs from the believed one by more than this factor is taken for a change
	// in the job's unit of work, or for an error, and tells nothing of how the job scales.
	mostSurprise = 8
)

// countWork adds the work that a job has done since the last step. The work follows from the time for which the
// job ran, and from the believed speed of its placement. So it needs no reports, and no report can falsify it.
func (s *Service) countWork(j *trackedJob, until float64) {
	ready := j.Past.Ready
	if j.admitted {
		ready = s.state.Job(j.handle).Ready
	}
	if seconds := until - max(s.memory.Time, ready); seconds > 0 && j.Pace > 0 {
		j.Done += seconds * j.Pace
		if j.admitted {
			s.state.ReportProgress(j.handle, until, j.Done)
		} else {
			j.chargeUnscheduled(until, seconds, j.Wanted.Workers)
		}
	}
}

// chargeUnscheduled adds to a job's past some seconds, up to a time, in which the job ran but was in no state.
// Otherwise the job would seem to have waited for all that time, and could be overdue.
func (m *jobMemory) chargeUnscheduled(until, seconds float64, workers int) {
	m.Past.Progressed = until
	m.Past.RunTime += seconds
	m.Past.Service += seconds * float64(workers)
}

// readReports notes which jobs are training, and tells the estimators what those have reported.
func (s *Service) readReports() {
	for _, j := range s.jobs {
		s.notePlacement(j)
		progress, timing, isNew := j.log.Read()
		j.Progress = progress
		if !isNew || timing.Seconds == 0 || !j.admitted || j.Pace == 0 {
			continue
		}
		s.learnSpeed(j, timing)
		if stepsLeft := cmp.Or(progress.TotalSteps, j.TotalSteps) - progress.Steps; stepsLeft > 0 {
			j.Length = j.Done + min(stepsLeft*timing.Seconds*j.Pace, job.MaxSpan)
			s.lengths.state(j.handle, j.Length)
		}
	}
}

// notePlacement sets the pace of a job, and tells the job's log if the job has started, stopped or moved.
func (s *Service) notePlacement(j *trackedJob) {
	if !j.settled() || !j.site.running || j.failing() || j.site.shape.Workers == 0 {
		j.Pace = 0
		j.trainedOn = j.trainedOn[:0]
		j.log.Begin(job.Shape{})
		return
	}
	if !slices.Equal(j.trainedOn, j.site.placement) {
		j.trainedOn = append(j.trainedOn[:0], j.site.placement...)
		j.log.Begin(j.site.shape)
	}
	j.Start = cmp.Or(j.Start, s.now)
	if j.admitted {
		held := s.state.Job(j.handle)
		j.Pace = held.Held.Speed / held.Menu.Classes[0].Request.Speed
	} else {
		j.Pace = cmp.Or(j.Pace, 1)
	}
}

// learnSpeed tells the state of a timing that a job has measured on its present placement.
func (s *Service) learnSpeed(j *trackedJob, timing reports.Timing) {
	held := s.state.Job(j.handle)
	m := measurement{GPUType: s.layout.typeOf(held.Pool), Shape: j.site.shape, Timing: timing}
	for _, part := range held.Placement {
		m.Nodes = append(m.Nodes, part.Shape)
	}
	if held.Class.Model.Adaptive() {
		report := j.reportOf(m)
		s.state.ReportTraining(j.handle, &report)
		j.remember(m)
		return
	}

	// A job counts its work in a unit of its own, so its first speed only sets the scale. So does
	// a speed that is absurd, or that follows absurd ones, which thus never reach the estimator.
	surprise := timing.Speed() * j.Scale / held.Held.Speed
	if surprise < 1.0/mostSurprise || surprise > mostSurprise {
		j.Scale = held.Held.Speed / timing.Speed()
		j.Measurements = nil
	}
	if s.policy.learnsSpeeds() {
		s.state.ReportSpeed(j.handle, timing.Speed()*j.Scale)
	}
	j.remember(m)
}

// remember keeps a measurement in place of any on a like placement, or else of the oldest if there are too many.
func (j *trackedJob) remember(m measurement) {
	j.Measurements = slices.DeleteFunc(j.Measurements, func(old measurement) bool {
		return old.GPUType == m.GPUType && slices.Equal(old.Nodes, m.Nodes)
	})
	j.Measurements = append(j.Measurements, m)
	j.Measurements = j.Measurements[max(len(j.Measurements)-keptMeasurements, 0):]
}

// recallMeasurements tells a new state what a job has measured.
func (s *Service) recallMeasurements(j *trackedJob) {
	for _, m := range j.Measurements {
		s.state.RecallReport(j.handle, s.layout.poolOf(m.GPUType), j.reportOf(m))
	}
}

// reportOf returns one of a job's measurements as the estimators take it.
func (j *trackedJob) reportOf(m measurement) speeds.Report {
	passes := max(m.Passes, 1)
	r := speeds.Report{
		Speed:    m.Speed() * j.Scale,
		Local:    m.Batch / max(m.Shape.Workers*passes, 1),
		Gradient: j.Progress.Gradient,
		Epoch:    j.Progress.Epochs,

		// Only the last pass of a step synchronises, and the estimators want the time of that pass.
		Times: goodput.Times{Step: (m.Seconds-m.SyncSeconds)/float64(passes) + m.SyncSeconds, Sync: m.SyncSeconds},
	}
	for node, pods := range m.Nodes {
		r.Placement = append(r.Placement, job.Part{Node: node, Shape: pods})
	}
	return r
}

// statedLength returns the job's whole work as its reports or its owner give it, or 0 if neither does.
func (j *trackedJob) statedLength() float64 {
	return cmp.Or(j.Length, j.Record.Duration)
}
