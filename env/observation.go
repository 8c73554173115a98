package env

import (
	"cmp"
	"slices"

	"github.com/allot-sched/allot/job"
)

// An Observation is all that a policy may know. It is read-only, and valid until
// the next step.
type Observation struct {
	Now           float64
	Slot, Restart float64
	LengthsKnown  bool

	Nodes    []job.Resources // the capacity of each
	Capacity job.Resources   // of all

	Jobs []*Job // submitted and unfinished, in order of arrival

	sorted []*Job   // Jobs in the last order asked for, which is usually close to the next
	names  []string // of the nodes, if they are not just numbered
	round  int

	setAside []Assignment // These are the jobs of a snapshot that the policy does not see.
}

// A Job is what a policy sees of an unfinished job.
type Job struct {
	Class *job.Class

	// Remaining and Done are work, counted in seconds at the job's request.
	// With unknown lengths, Remaining is a guess, from Done and from how
	// long other jobs have lasted so far: the inverse of the Gittins index.
	Remaining, Done float64

	// Stated tells that a real job's snapshot gave Remaining, so that it is no guess.
	Stated bool

	Submit     float64
	Service    float64 // seconds of holding resources, times their cost in GPUs
	RunTime    float64 // seconds of holding resources
	Progressed float64 // when it last did any work, or else Submit
	Ready      float64 // when its latest restart ends
	Starts     int     // times it was started, resized or moved

	// Held is what the job has now, at the speed that it really gets. Its Next
	// is the first frontier point that costs more.
	Held        job.Point
	Placement   job.Placement
	Luck        float64 // Held's speed over its shape's planned speed, up to 2
	MostWorkers int     // that it has ever held

	Similar  History // with unknown lengths only
	ID, User string

	Index int // in [Observation.Jobs]

	key float64 // SortedBy's
	grant
	truth
}

// Running reports whether the job holds enough to make progress.
func (j *Job) Running() bool { return j.Held.Speed > 0 }

// TimeAt returns how long the job would still need at a speed.
func (j *Job) TimeAt(speed float64) float64 { return j.Remaining * j.Class.Request.Speed / speed }

// RemainingTime returns how long a job would still need at its request.
func RemainingTime(j *Job) float64 { return j.Remaining }

// PeakTime returns how long a job would still need at its peak speed.
func PeakTime(j *Job) float64 { return j.Remaining * j.Class.Request.Rate }

// SortedBy returns the jobs by rising key, and by arrival where keys are equal.
// The slice is valid until the next call.
func (o *Observation) SortedBy(key func(*Job) float64) []*Job {
	jobs := o.sorted
	for _, j := range jobs {
		j.key = key(j)
	}
	// Insertion takes linear time on last round's order. Give up if it does not.
	budget := 8*len(jobs) + 64
	for i := 1; i < len(jobs) && budget > 0; i++ {
		j, k := jobs[i], i
		for ; k > 0 && (j.key < jobs[k-1].key || j.key == jobs[k-1].key && j.Index < jobs[k-1].Index); k-- {
			jobs[k] = jobs[k-1]
		}
		jobs[k] = j
		budget -= i - k
	}
	if budget <= 0 {
		slices.SortFunc(jobs, func(a, b *Job) int { return cmp.Or(cmp.Compare(a.key, b.key), a.Index-b.Index) })
	}
	return jobs
}
