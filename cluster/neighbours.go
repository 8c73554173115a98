package cluster

import (
	"iter"
	"math"

	"github.com/allot-sched/allot/internal/approx"
)

// A job's neighbours are this many jobs on each side of it, in order of submission.
// Users submit series of like jobs, so the first jobs of a series tell of the others.
const neighboursEachSide = 8

// neighbourWeights says how much each neighbour tells of a job, which is also how much the job tells of that neighbour.
// The neighbours are in order of submission, and the job's own place in the middle is not used.
type neighbourWeights [2*neighboursEachSide + 1]float64

// logLag has the logarithm of each distance between neighbours in the order of submission.
var logLag = func() (logs [neighboursEachSide + 1]float64) {
	for lag := 1; lag < len(logs); lag++ {
		logs[lag] = approx.Log2(float64(lag))
	}
	return logs
}()

// logGap returns the logarithm of the distance in time between two submissions.
func logGap(a, b *submission) float64 {
	const shortGap = 10 // Gaps much below this many seconds are all alike.
	return approx.Log2(1 + math.Abs(a.time-b.time)/shortGap)
}

// meetNeighbours sets the weights between the latest job and the neighbours before it.
// Short loops let the processor work on several neighbours at once.
func (l *LengthLearner) meetNeighbours(j *trackedJob) {
	w := &l.weights
	own := &l.submissions[j.number]
	earlier := l.submissions[max(j.number-neighboursEachSide, 0):j.number]
	weights := j.neighbourWeights[neighboursEachSide-len(earlier):][:len(earlier)]
	for i := range earlier {
		weights[i] = logGap(own, &earlier[i])
	}
	for i := range earlier {
		logWeight := w[weightNeighbour] + w[weightLag]*logLag[len(earlier)-i] + w[weightGap]*weights[i]
		for t := range own.traits {
			logWeight += w[weightDiffers+t] * oneIf(own.traits[t] != earlier[i].traits[t])
		}
		weights[i] = logWeight
	}
	for i := range earlier {
		weights[i] = approx.Exp2(weights[i])

		// If the neighbour has finished, a later job may have its handle.
		lag := len(earlier) - i
		if other := l.jobs[earlier[i].handle]; other.number == j.number-lag {
			other.neighbourWeights[neighboursEachSide+lag] = weights[i]
		}
	}
}

// oneIf returns 1 if a condition holds, and otherwise 0. It compiles to no branch.
func oneIf(condition bool) float64 {
	one := 0
	if condition {
		one = 1
	}
	return float64(one)
}

// neighbours yields the number and the weight of each of a job's neighbours that has left a stage.
func (j *trackedJob) neighbours(all []submission) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		first := j.number - neighboursEachSide
		for i := max(first, 0); i < min(first+len(j.neighbourWeights), len(all)); i++ {
			if i != j.number && all[i].lastLeft() >= 0 && !yield(i, j.neighbourWeights[i-first]) {
				return
			}
		}
	}
}

// forgetSubmissions drops the submissions that no forecast can need again, if they are the majority. It keeps the
// latest job of each handle and that job's neighbours, so the learner of a service that runs for years stays small.
func (l *LengthLearner) forgetSubmissions() {
	all := l.submissions
	if len(all) <= 2*len(neighbourWeights{})*len(l.jobs) {
		return
	}
	kept := all[:0]
	next := 0       // The submissions before this one have been kept or dropped.
	keepUntil := -1 // This is the last neighbour of the jobs so far.
	for i := range all {
		if j := l.jobs[all[i].handle]; j.number == i {
			kept = append(kept, all[max(next, i-neighboursEachSide):i+1]...)
			j.number = len(kept) - 1
			keepUntil = i + neighboursEachSide
			next = i + 1
		} else if i <= keepUntil {
			kept = append(kept, all[i])
			next = i + 1
		}
	}
	l.submissions = kept
}
