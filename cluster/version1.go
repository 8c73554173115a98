package cluster

import (
	"math"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// A version1Learner is the estimator for unknown lengths when there is no prior. Policies of
// format version 1 were trained on its guesses, so its arithmetic must never change.
// It learns one distribution for each group of jobs with the same user, model and request.
type version1Learner struct {
	all     distribution
	groups  []distribution
	groupOf map[uint64]int
	jobs    []version1Job // This is indexed by handle.

	// version starts at 1, and rises whenever a job leaves a stage.
	version int
}

// A version1Job is the group of a job, and the stage of work that the job has reached.
type version1Job struct {
	group, stage int
}

// The estimates follow about this many of the latest jobs, of one group and of all groups together.
const (
	groupMemory = 12
	allMemory   = 100
)

// A group's indices are computed again when one of its jobs finishes, or after jobs of
// any group have left this many stages.
const maxIndexAge = 32

func (l *version1Learner) Reset() {
	l.all = distribution{}
	l.groups = l.groups[:0]
	clear(l.groupOf)
	l.version = 1
}

func (l *version1Learner) Submitted(h Handle, spec *Spec) {
	key := seed.Mix(seed.Text(spec.User), seed.Text(spec.Model), uint64(spec.Request.Workers), uint64(spec.Request.PS))
	group, ok := l.groupOf[key]
	if !ok {
		group = len(l.groups)
		l.groupOf[key] = group
		l.groups = append(l.groups, distribution{})
	}
	l.jobs = setAt(l.jobs, h, version1Job{group: group})
}

func (l *version1Learner) Measured(Handle, job.Configuration, job.Placement, float64) {}

func (l *version1Learner) Finished(h Handle, length float64) {
	j := &l.jobs[h]
	l.progress(h, length)
	l.leaveStage(j, true)
	l.groups[j.group].addLength(length, groupMemory)
	l.all.addLength(length, allMemory)
}

func (l *version1Learner) Estimate(h Handle, done float64, b *Belief) {
	j := &l.jobs[h]
	l.progress(h, done)
	group := &l.groups[j.group]
	if group.indexVersion == 0 || l.version-group.indexVersion > maxIndexAge {
		group.computeIndices(&l.all)
		group.indexVersion = l.version
	}
	b.Remaining = withinStage(group.index[j.stage], j.stage, done)
	b.Similar = group.History
	if group.Jobs == 0 {
		b.Similar = l.all.History
		b.Similar.Jobs = 0
	}
	b.Expected = max(b.Similar.Typical-done, b.Remaining)
}

func (l *version1Learner) progress(h Handle, done float64) {
	for j := &l.jobs[h]; outlived(j.stage, done); j.stage++ {
		l.leaveStage(j, false)
	}
}

func (l *version1Learner) leaveStage(j *version1Job, finished bool) {
	l.groups[j.group].tallies[j.stage].count(finished, keepFor(groupMemory))
	l.all.tallies[j.stage].count(finished, keepFor(allMemory))
	l.version++
}

// A distribution is an online estimate of the lengths of some jobs.
type distribution struct {
	History
	logMean, logVariance float64
	tallies              [stages]tally

	// index has the inverse Gittins index at the start of each stage. indexVersion is the
	// learner's version when they were computed, or 0 if they are out of date.
	index        [stages]float64
	indexVersion int
}

// addLength adds a finished job to the moments. They are plain averages over the first
// memory/2 jobs, and moving averages from then on. A few samples understate the
// variance, so 1/n² is added to the variance of n samples.
func (d *distribution) addLength(length, memory float64) {
	d.Jobs++
	weight := 1 / min(float64(d.Jobs), memory/2)
	deviation := math.Log(length) - d.logMean
	d.logMean += weight * deviation
	d.logVariance = (1 - weight) * (d.logVariance + weight*deviation*deviation)
	d.Typical = math.Exp(d.logMean)
	d.Spread = math.Sqrt(d.logVariance + 1/float64(d.Jobs*d.Jobs))
	d.indexVersion = 0
}

// computeIndices sets the index of each stage, which is
//
//	the least work / chance of any span that starts with the stage.
//
// To lengthen a span lowers its ratio exactly when the added span has a lower ratio. So the
// best spans are found from the last stage back, on a stack, as for a convex hull.
// The hazards are smoothed toward those of all jobs.
func (d *distribution) computeIndices(all *distribution) {
	var later [stages]span // The stack's top is the best span of the next stage.
	depth := 0
	for stage := stages - 1; stage >= 0; stage-- {
		best := spanOf(stage, d.tallies[stage].hazard(all.tallies[stage].hazard(priorHazard, 1), 1))
		for depth > 0 && later[depth-1].cheaperThan(best) {
			depth--
			best = best.then(later[depth])
		}
		later[depth] = best
		depth++
		d.index[stage] = best.work / best.chance
	}
}
