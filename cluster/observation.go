package cluster

import "github.com/allot-sched/allot/job"

// An Observation is all that a policy may know. It is valid until the plan is placed.
// It is a copy of the state, so a policy that writes to it can mislead only itself.
//
// An observation shows only what is the policy's to decide. A job that the [Rules] or its
// terms keep where it is, such as a pinned job, is left out with the resources that it holds.
type Observation struct {
	Now           float64
	Slot, Restart float64 // See [Settings]. A job may have a restart time of its own.
	LengthsKnown  bool

	Nodes    []job.Resources // Nodes has the capacity of each node.
	Pools    []Pool
	Capacity job.Resources // Capacity is that of all nodes together.

	Jobs []*Job // Jobs lists the unfinished jobs in order of arrival.

	state   *State
	jobs    []*Job // This is the memory behind Jobs, which a policy may have replaced.
	sorted  []*Job // This is the order last asked for, which is usually close to the next.
	buckets bucketSort
}

// A Job is what a policy sees of an unfinished job.
type Job struct {
	// The fields that change in every round come first, so that a round writes to few cache lines.

	// Remaining and Done are work, counted in seconds at the request of Class. With unknown
	// lengths, Remaining is a guess from Done and from the lengths of other jobs. See [LengthLearner].
	Remaining, Done float64

	// Expected is the geometric mean of the remaining work, given the work done. It equals
	// Remaining if lengths are known, or if the job's length is stated.
	Expected float64

	// Stated tells that a real job's snapshot gave Remaining, so that it is no guess.
	Stated bool

	// Similar is set only with unknown lengths.
	Similar History

	// RestartsUsed is the share of [Rules.RestartsPerDay] that the job has used in the last day.
	// It is 0 if there is no limit.
	RestartsUsed float64

	// Index is the job's position in [Observation.Jobs].
	Index int

	// Arrival counts the jobs that were submitted before this one. In the simulator,
	// that is the job's position among the jobs and the results of its episode.
	Arrival int

	entry   *entry
	sortKey float64

	Service    float64 // Service is the seconds of holding resources, times their cost in GPUs.
	RunTime    float64 // RunTime is the seconds of holding resources.
	Progressed float64 // Progressed is when the job last did any work, or else Submit.

	// Class gives the job's shapes and speeds in the pool where the job is, or in its
	// preferred pool if it holds nothing. It is one of the classes of Menu.
	Class *job.Class
	Pool  int // Pool is that of Class.

	// Held is what the job has now, at the speed that the job really gets. With online estimates or an
	// adaptive batch size, that is the speed which the menu gives its placement. Held.Next is
	// the index of the first frontier point that costs more.
	Held job.Point

	// SpeedRatio is the speed that the job got when it last ran, over the speed that its
	// class gives for that shape. It is at most 2.
	SpeedRatio float64

	// Uncertainty is what [Job.UncertaintyAt] gives for the held shape, or else for the request of Class.
	Uncertainty float64

	Submit  float64
	Ready   float64 // Ready is when the job's latest restart ends.
	Restart float64 // Restart is the time that the job loses when it starts, resizes or moves.

	Menu  Menu
	Terms job.Terms

	Placement job.Placement
	Batch     int // Batch is 0 unless the job runs at a batch size that the scheduler chose.
	Starts    int // Starts counts the times that the job was started, resized or moved.

	// MostWorkers is the largest number of workers that the job has run with.
	MostWorkers int

	ID, User string
}

// A Menu lists the configurations that a job can be given, with their estimated speeds.
type Menu struct {
	// Classes has the job's class in each pool where it may run, the preferred one first.
	// [job.Class.Configuration] gives the configuration of each of a class's shapes.
	Classes []*job.Class

	// Version starts at 1, and rises whenever the estimator revises the speeds.
	Version int
}

// Running reports whether the job holds enough to make progress.
func (j *Job) Running() bool {
	return j.Held.Speed > 0
}

// Description returns what the job's owner said about it.
func (j *Job) Description() Description {
	return j.entry.description
}

// Configuration returns the configuration that the job holds.
func (j *Job) Configuration() job.Configuration {
	return job.Configuration{Shape: j.Held.Shape, Pool: j.Pool, Batch: j.Batch}
}

// TimeAt returns how long the job would still need at a speed.
func (j *Job) TimeAt(speed float64) float64 {
	return j.Remaining * j.Class.Request.Speed / speed
}

// Observe starts a round. It updates the estimates, empties the plan, and returns what the
// policy is to see. The observation is the same object in every round.
func (s *State) Observe() *Observation {
	s.tidy()
	s.plan.takeBack()
	s.applyRules()
	s.plan.Clear()
	s.observed = true

	o := s.showCluster()
	jobs := o.jobs[:0]
	for _, e := range s.jobs {
		e.charge(s.uncharged)
		if e.reported {
			e.followTracker()
		}
		s.estimator.Estimate(e.handle, e.workDone, &e.belief)
		if e.belief.Classes != nil {
			e.revise(e.belief.Classes, nil)
			e.belief.Classes = nil
		}
		if e.visible {
			jobs = append(jobs, e.show(len(jobs)))
		}
	}
	s.uncharged = 0
	o.jobs = jobs
	o.Jobs = jobs
	return o
}

// Peek returns the last observation with the placements that the jobs have now. It is
// for looking at a plan that has just been placed, and does not start a round.
func (s *State) Peek() *Observation {
	o := s.showCluster()
	o.jobs = o.jobs[:0]
	for _, e := range s.jobs {
		if e.visible {
			o.jobs = append(o.jobs, e.show(len(o.jobs)))
		}
	}
	o.Jobs = o.jobs
	return o
}

// showCluster brings all of the observation up to date but its list of jobs.
func (s *State) showCluster() *Observation {
	o := &s.obs
	o.Now = s.now
	o.Slot = s.settings.Slot
	o.Restart = s.settings.Restart
	o.LengthsKnown = s.settings.LengthsKnown
	o.Nodes, o.Pools = s.nodes.show()
	o.Capacity = s.nodes.offeredTotal
	for _, e := range s.changed {
		e.copyForPolicy()
	}
	s.changed = s.changed[:0]
	return o
}

// dropInvisible forgets the jobs that have left the observation.
func (o *Observation) dropInvisible() {
	kept := o.sorted[:0]
	for _, j := range o.sorted {
		if j.entry.visible {
			kept = append(kept, j)
		}
	}
	o.sorted = kept
}
