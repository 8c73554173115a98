package cluster

import "github.com/allot-sched/allot/job"

// History sums up what the jobs that are like some job tell of that job's whole length, before the job has run.
type History struct {
	// Jobs counts the finished jobs that have the same user, model and request.
	Jobs int `json:"jobs"`

	Typical float64 `json:"typical_s"` // Typical is the geometric mean of the predicted length.
	Spread  float64 `json:"spread"`    // Spread is the standard deviation of that length's logarithm.
}

// A LengthLearner is the estimator for unknown lengths. It believes the speeds in each job's spec,
// and forecasts each job's length from the jobs that have the same user, name, time limit, model or
// request, and from the jobs that were submitted close to it. A [Prior] says how much each of these counts.
//
// In place of a job's remaining work it gives the inverse of the job's Gittins index. That
// is the least work that has to be spent on such jobs for each one that finishes. To serve
// jobs in that order is optimal on one server, and for a length that is certain it is that length.
type LengthLearner struct {
	weights     weights
	groups      groupTable
	submissions []submission  // These are in order of submission, with gaps where none is needed.
	jobs        []*trackedJob // This is indexed by handle.
	evidence    evidence
}

// A trackedJob is what the learner keeps of an unfinished job.
type trackedJob struct {
	stage int

	// These hold at the start of the stage.
	index, expected float64

	similar History

	roundsLeft int // The forecast is made again after this many more rounds.

	limit      float64 // This is the job's time limit, or 0.
	limitStage int

	number   int // This is the job's place in the learner's submissions.
	groups   []*group
	forecast Forecast

	neighbourWeights neighbourWeights
}

// A lengthEstimator is an estimator that can be told of a job's progress without being asked for a belief.
type lengthEstimator interface {
	Estimator

	// progress counts the stages that a job has outlived.
	progress(h Handle, done float64)
}

// newLengthEstimator returns the estimator for unknown lengths that goes with a prior, which may be nil.
func newLengthEstimator(prior *Prior) lengthEstimator {
	if prior == nil {
		return &version1Learner{groupOf: map[uint64]int{}, version: 1}
	}
	return NewLengthLearner(prior)
}

// NewLengthLearner returns a learner that starts from a prior. Nil means a prior that has seen no jobs.
func NewLengthLearner(prior *Prior) *LengthLearner {
	if prior == nil {
		prior = &Prior{}
	}
	return &LengthLearner{
		weights: prior.weights(),
		groups:  groupTable{prior: prior, byKey: map[uint64]*group{}},
	}
}

// Reset implements [Estimator].
func (l *LengthLearner) Reset() {
	l.groups.reset()
	l.submissions = l.submissions[:0]
	for _, j := range l.jobs {
		j.groups = j.groups[:0]
	}
}

// Submitted implements [Estimator].
func (l *LengthLearner) Submitted(h Handle, spec *Spec) {
	l.forgetSubmissions()
	for len(l.jobs) <= int(h) {
		l.jobs = append(l.jobs, &trackedJob{})
	}
	j := l.jobs[h]
	j.leaveGroups() // The job that last had the handle may have been withdrawn, and so never have finished.
	j.stage = 0
	j.roundsLeft = 0
	j.similar = History{}
	j.limit = spec.TimeLimit
	if j.limit > 0 {
		j.limitStage = stageOf(j.limit)
	}
	j.number = len(l.submissions)
	l.submissions = append(l.submissions, submission{traits: traitsOf(&spec.Description), time: spec.Submit, handle: h})
	j.groups = l.groups.join(j.groups, &l.submissions[j.number])
	l.meetNeighbours(j)
}

// Measured implements [Estimator].
func (l *LengthLearner) Measured(Handle, job.Configuration, job.Placement, float64) {}

// Finished implements [Estimator].
func (l *LengthLearner) Finished(h Handle, length float64) {
	l.progress(h, length)
	j := l.jobs[h]
	for _, g := range j.groups {
		g.finish(j.stage)
	}
	j.leaveGroups()
	l.submissions[j.number].finished = true
}

// Estimate implements [Estimator].
func (l *LengthLearner) Estimate(h Handle, done float64, b *Belief) {
	j := l.jobs[h]
	j.roundsLeft--
	if outlived(j.stage, done) || j.roundsLeft <= 0 {
		l.revise(h, done)
	}
	b.Remaining = withinStage(j.index, j.stage, done)
	b.Expected = withinStage(j.expected, j.stage, done)
	b.Similar = j.similar
}

// A forecast takes far longer than a look-up, so it serves for this many rounds. To keep it much
// longer harms a queue of like jobs, whose forecasts would not follow the jobs ahead of them.
const roundsPerForecast = 12

// revise brings a job's estimates up to date with its stage, and makes a new forecast if one is due.
func (l *LengthLearner) revise(h Handle, done float64) {
	l.progress(h, done)
	j := l.jobs[h]
	if j.roundsLeft <= 0 {
		l.forecast(j)
	}
	j.index = j.forecast.index(j.stage)
	j.expected = j.similar.Typical
	if j.stage > 0 {
		j.expected, _ = j.forecast.workLeft(j.stage)
	}
}

// forecast renews a job's forecast for the stages ahead. The job's whole length is forecast only until the
// job leaves its first stage, or else once, for a job that was already running when the learner heard of it.
func (l *LengthLearner) forecast(j *trackedJob) {
	first := j.stage
	if j.similar.Typical == 0 {
		first = 0
	}
	l.evidence.forecast(j, first, l.submissions, &l.weights)
	if first == 0 {
		j.similar.Typical, j.similar.Spread = j.forecast.workLeft(0)
	}
	j.similar.Jobs = j.groups[similarLevel].finished
	j.roundsLeft = roundsPerForecast
}

func (l *LengthLearner) progress(h Handle, done float64) {
	j := l.jobs[h]
	from := j.stage
	for outlived(j.stage, done) {
		j.stage++
	}
	if j.stage == from {
		return
	}
	for _, g := range j.groups {
		g.outlive(from, j.stage)
	}
	l.submissions[j.number].stage = j.stage
}

// leaveGroups lets the job's groups be forgotten, once the job has nothing more to tell them.
func (j *trackedJob) leaveGroups() {
	for _, g := range j.groups {
		g.unfinished--
	}
	j.groups = j.groups[:0]
}
