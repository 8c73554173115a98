// Package speeds estimates how fast jobs run, and which batch sizes suit them, from the jobs' own reports.
//
// An [Estimator] gives each job a [Tracker], which turns the job's reports into its menu of classes.
// [Oracle] knows the true speeds. [Online] learns them, starting from a [Prior] on the training jobs.
// [Pollux] learns them as the schedulers Pollux and Sia do. Trackers share their classes
// between jobs and goroutines wherever the estimates agree, since a new class is dear to a policy.
package speeds

import (
	"sort"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// An Estimator makes trackers. It is called from many goroutines.
type Estimator interface {
	// Track returns the tracker of a new job, or nil if the job's classes hold for good. The slice is valid
	// only during the call. Spare is nil, or a tracker whose job has ended and whose memory may be reused.
	Track(classes []*job.Class, spare Tracker) Tracker
}

// A Tracker follows one job. An option is an index into the job's classes, and so names a pool.
type Tracker interface {
	// Report is told what the job has measured. The report is valid only during the call, and may be absurd.
	Report(r *Report)

	// Menu returns the job's classes with the speeds that are believed now, when the job has done so much
	// work. They have the pools, order, ranges and demands of the first classes. The slice may be reused.
	Menu(done float64) []*job.Class

	// Batch returns the batch size that a job of an adaptive model should want on a placement.
	Batch(option int, p job.Placement) int

	// Uncertainty returns the standard deviation of the natural logarithm of a shape's speed.
	Uncertainty(option int, s job.Shape) float64
}

// A Report is what a running job has measured.
type Report struct {
	Option    int
	Placement job.Placement

	// Speed is the work a second of a job whose batch size is fixed.
	Speed float64

	// A job of an adaptive model reports the remaining fields. Epoch counts the epochs that have ended.
	Local    int
	Times    goodput.Times
	Gradient goodput.Gradient
	Epoch    int
}

// Oracle is the estimator that knows the true speeds. It gives a job of an adaptive model the classes of its stage.
type Oracle struct{}

// Track implements [Estimator].
func (Oracle) Track(classes []*job.Class, spare Tracker) Tracker {
	first, ok := classes[0].Model.Curve.(*job.AdaptiveCurve)
	if !ok {
		return nil
	}
	t, ok := spare.(*stageTracker)
	if !ok {
		t = &stageTracker{}
	}
	*t = stageTracker{stages: first.Stages, courses: t.courses[:0], menu: t.menu}
	for _, class := range classes {
		curve, ok := class.Model.Curve.(*job.AdaptiveCurve)
		if !ok {
			return nil
		}
		t.courses = append(t.courses, curve.Course(class))
	}
	return t
}

// A stageTracker follows a job through the stages of its training.
type stageTracker struct {
	stages   []goodput.Stage
	courses  []*job.Course
	menu     []*job.Class
	stage    int
	reported bool
}

func (t *stageTracker) Report(r *Report) {
	t.reported = true
	t.reach(r.Epoch)
}

func (t *stageTracker) reach(epoch int) {
	for t.stage < len(t.stages)-1 && t.stages[t.stage].To <= epoch {
		t.stage++
	}
}

// Menu judges the stage of a job that has sent no report, as in a snapshot, by the work that it has done.
func (t *stageTracker) Menu(done float64) []*job.Class {
	if !t.reported && done > 0 {
		t.reach(sort.SearchFloat64s(t.courses[0].Ends, done))
	}
	t.menu = t.menu[:0]
	for _, course := range t.courses {
		t.menu = append(t.menu, course.Classes[t.stage])
	}
	return t.menu
}

func (t *stageTracker) Batch(option int, p job.Placement) int {
	return t.courses[option].Classes[t.stage].Configuration(p.Shape()).Batch
}

func (t *stageTracker) Uncertainty(int, job.Shape) float64 { return 0 }

// validTimes reports whether a report's times could have been measured.
func (r *Report) validTimes() bool {
	const longestStep = 1e9
	return r.Local > 0 && r.Times.Sync >= 0 && r.Times.Step > r.Times.Sync && r.Times.Step < longestStep
}

// validGradient reports whether a report's gradient could have been measured.
func (r *Report) validGradient() bool {
	share := r.Gradient.Share()
	return r.Gradient.Sqr >= 0 && r.Gradient.Var >= 0 && share >= 0 && share <= 1
}
