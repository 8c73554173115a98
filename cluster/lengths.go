package cluster

import "github.com/allot-sched/allot/job"

// History sums up the finished jobs that are like some job, which are those with the same user,
// model and request. While there are none, it sums up all finished jobs. Recent jobs count most.
type History struct {
	Jobs    int     `json:"jobs"`      // Jobs counts the like jobs. It is 0 if the figures are of all jobs.
	Typical float64 `json:"typical_s"` // Typical is the geometric mean of the jobs' lengths.
	Spread  float64 `json:"spread"`    // Spread is the standard deviation of the logarithms of the lengths.
}

// The estimates follow about this many of the latest jobs, of one group and of all groups together.
const (
	groupMemory = 12
	allMemory   = 100
)

// A group's indices are computed again when one of its jobs finishes, or after jobs of
// any group have left this many stages.
const maxIndexAge = 32

// A LengthLearner is the estimator for unknown lengths. It believes the speeds in each job's
// spec, and learns a distribution of lengths for each group of like jobs as the jobs run.
//
// In place of a job's remaining work it gives the inverse of the job's Gittins index. That
// is the least work that has to be spent on such jobs for each one that finishes. To serve
// jobs in that order is optimal on one server, and for a length that is certain it is that length.
type LengthLearner struct {
	prior   *Prior
	all     distribution
	groups  []distribution
	groupOf map[uint64]int
	jobs    []trackedJob // This is indexed by handle.

	// version starts at 1, and rises whenever a job leaves a stage.
	version int
}

// A trackedJob is the group of a job, and the stage of work that the job has reached.
type trackedJob struct {
	group, stage int
}

// NewLengthLearner returns a learner that starts from a prior, which may be nil.
func NewLengthLearner(prior *Prior) *LengthLearner {
	l := &LengthLearner{prior: prior, groupOf: map[uint64]int{}}
	l.Reset()
	return l
}

// Reset implements [Estimator].
func (l *LengthLearner) Reset() {
	l.all = distribution{}
	if l.prior != nil {
		l.all = l.prior.All.distribution(allMemory)
	}
	l.groups = l.groups[:0]
	clear(l.groupOf)
	l.version = 1
}

// Submitted implements [Estimator].
func (l *LengthLearner) Submitted(h Handle, spec *Spec) {
	l.jobs = setAt(l.jobs, h, l.track(spec.Description))
}

// Measured implements [Estimator].
func (l *LengthLearner) Measured(Handle, job.Configuration, job.Placement, float64) {}

// Finished implements [Estimator].
func (l *LengthLearner) Finished(h Handle, length float64) {
	l.finish(&l.jobs[h], length)
}

// Estimate implements [Estimator].
func (l *LengthLearner) Estimate(h Handle, done float64, b *Belief) {
	j := &l.jobs[h]
	l.progress(j, done)
	group := &l.groups[j.group]
	if group.indexVersion == 0 || l.version-group.indexVersion > maxIndexAge {
		group.computeIndices(&l.all)
		group.indexVersion = l.version
	}
	// The index holds at the start of a stage. Work within the stage lowers it, by half at most.
	index := group.index[j.stage]
	b.Remaining = max(index-(done-stageStart[j.stage]), index/2)
	b.Similar = group.History
	if group.Jobs == 0 {
		b.Similar = l.all.History
		b.Similar.Jobs = 0
	}
	b.Expected = max(b.Similar.Typical-done, b.Remaining)
}

// track returns a new job of the group that a description belongs to.
func (l *LengthLearner) track(d Description) trackedJob {
	key := d.groupKey()
	group, ok := l.groupOf[key]
	if !ok {
		group = len(l.groups)
		l.groupOf[key] = group
		l.groups = append(l.groups, distribution{})
		if l.prior != nil {
			l.groups[group] = l.prior.Groups[key].distribution(groupMemory)
		}
	}
	return trackedJob{group: group}
}

// progress counts the stages that a job has outlived.
func (l *LengthLearner) progress(j *trackedJob, done float64) {
	for done >= stageStart[j.stage+1] && j.stage < stages-1 {
		l.leaveStage(j, false)
		j.stage++
	}
}

func (l *LengthLearner) finish(j *trackedJob, length float64) {
	l.progress(j, length)
	l.leaveStage(j, true)
	l.groups[j.group].addLength(length, groupMemory)
	l.all.addLength(length, allMemory)
}

func (l *LengthLearner) leaveStage(j *trackedJob, finished bool) {
	l.groups[j.group].leaveStage(j.stage, finished, groupMemory)
	l.all.leaveStage(j.stage, finished, allMemory)
	l.version++
}
