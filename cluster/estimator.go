package cluster

import "github.com/allot-sched/allot/job"

// An Estimator turns the events of a cluster into what policies believe about its jobs.
// Every policy in a comparison gets the same kind of estimator. An estimator serves one state.
//
// The built-in estimators are [Oracle] and [LengthLearner]. To add to one of them, embed it
// in a struct and override some methods. See [Settings.Estimator].
type Estimator interface {
	// Reset forgets every job, and all that was learned from the jobs.
	Reset()

	// Submitted is told of a new job. The spec is valid only during the call.
	Submitted(h Handle, spec *Spec)

	// Measured is told the speed that a job got. The placement is valid only during the call.
	Measured(h Handle, c job.Configuration, p job.Placement, speed float64)

	// Finished is told that a job has ended after so much work.
	Finished(h Handle, length float64)

	// Estimate updates the belief about a job that has done so much work. It is called for every
	// job in every round, in order of arrival. A new job's belief starts as the zero value.
	Estimate(h Handle, done float64, b *Belief)
}

// A Belief is what an estimator says about a job. See [Job] for the fields other than Classes.
type Belief struct {
	Remaining float64
	Expected  float64 // An estimator that leaves Expected at 0 makes it equal to Remaining.
	Stated    bool
	Similar   History

	// Classes, if the estimator sets it, becomes the next version of the job's [Menu], and is
	// nil again in the next round. The classes must have the same pools, order, ranges and
	// demands as those of the job's spec.
	Classes []*job.Class
}

// An Oracle is the estimator that believes the speeds and the length in each job's spec.
// It is a noisy oracle if those have been given errors, as [job.Sizing] can do.
type Oracle struct {
	// Slot is the least work that is expected of a job that has overrun its length.
	Slot float64

	lengths []float64 // This is indexed by handle.
}

// Reset implements [Estimator].
func (o *Oracle) Reset() {}

// Submitted implements [Estimator].
func (o *Oracle) Submitted(h Handle, spec *Spec) {
	o.lengths = setAt(o.lengths, h, spec.Length)
}

// Measured implements [Estimator].
func (o *Oracle) Measured(Handle, job.Configuration, job.Placement, float64) {}

// Finished implements [Estimator].
func (o *Oracle) Finished(Handle, float64) {}

// Estimate believes what is left of the job's length. A job that has overrun that length
// is expected to go on for as long as it has overrun, and for one slot more.
func (o *Oracle) Estimate(h Handle, done float64, b *Belief) {
	b.Remaining = o.lengths[h] - done
	if b.Remaining <= 0 {
		b.Remaining = o.Slot - b.Remaining
	}
}

// setAt stores a value in a slice that is indexed by handle, and grows the slice if it must.
func setAt[T any](values []T, h Handle, value T) []T {
	for len(values) <= int(h) {
		var zero T
		values = append(values, zero)
	}
	values[h] = value
	return values
}
