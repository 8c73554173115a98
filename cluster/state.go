// Package cluster holds what a scheduler knows about a cluster, and carries out its plans.
//
// A [State] is told of events: a job is submitted, reports its progress or finishes, and a
// node goes down or comes up. In each round, the state gives a policy an [Observation], the
// policy fills in a [Plan], and the state places that plan on the nodes:
//
//	state.Advance(now)
//	handle := state.Submit(&spec)
//	policy.Decide(state.Observe(), state.Plan())
//	moves, err := state.Place()
//
// A state has no clock of its own, and does not know how fast or how long a job really is.
// Its events may come from the simulator in package env, from a [Snapshot] or from a live
// cluster, so a policy meets the same code in training as in use. An [Estimator] turns the
// events into the speeds and lengths that the policy sees, and [Rules] bind every plan.
//
// Times are in seconds. Work is counted in seconds too: a job does one second of work in each
// second that it runs at its request, at the speed that its first class gives.
package cluster

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/job"
)

// Settings describe a cluster and how it is scheduled.
type Settings struct {
	Nodes []Node

	// Slot is the time between decisions. Restart is the time that a job loses when it
	// starts, resizes or moves.
	Slot, Restart float64

	Rules Rules

	// LengthsKnown tells that the length in each job's [Spec] is to be believed. Otherwise
	// lengths are learned from the jobs, starting from Prior. If Prior is nil, they are
	// guessed in the simpler way that policies of format version 1 were trained with.
	LengthsKnown bool
	Prior        *Prior

	// Estimation says whether the speeds in each job's [Spec] are to be believed.
	Estimation

	// Estimator, if set, returns the estimator to use. It is given the built-in one, to
	// which it may leave whatever it does not estimate itself.
	Estimator func(builtin Estimator) Estimator

	// KeepPlacements is for clusters that choose nodes themselves, as Kubernetes
	// does. A job is then not restarted only to move it to better nodes.
	KeepPlacements bool
}

// Boundary returns the number of the first slot boundary at or after a time, forgiving rounding.
func Boundary(time, slot float64) int64 {
	const never = 1 << 62
	return int64(math.Ceil(min(time/slot-1e-9, never)))
}

// A State is a cluster's nodes and unfinished jobs. It serves one goroutine. Once its
// buffers have grown, a round allocates nothing.
type State struct {
	settings  Settings
	estimator Estimator
	speeds    speeds.Estimator
	report    speeds.Report // This is scratch memory.
	now       float64
	uncharged float64 // The jobs have not yet been charged for this much time. Observe does that.
	arrivals  int     // This counts the jobs that have been submitted.
	round     int     // This counts the plans that have been placed.

	nodes   nodeTable
	classes classCache

	jobs      []*entry // These are the unfinished jobs, in order of arrival.
	changed   []*entry // The policy's copies of these jobs are out of date.
	byHandle  []*entry
	unused    []*entry // These entries are free for the next jobs.
	withTerms int      // This counts the unfinished jobs that are pinned or have a time limit.
	anyHidden bool     // This tells that the last observation left out a job.
	untidy    bool     // This tells that jobs still holds entries that have finished.

	// No job has to stay where it is after staysEnd, unless it is pinned. No job last worked before earliestProgress.
	staysEnd, earliestProgress float64

	quotas    quotaLedger
	evictions []eviction // Each pool has one.

	obs      Observation
	plan     Plan
	observed bool // This tells that the state has not changed since the observation.

	moving []*entry // These jobs have let go of their placements while a plan is placed.
	moves  []Move

	hasSpareRoom bool // This tells that some job could not have its grant. See [State.useSpareRoom].

	setAside []Assignment // These are the jobs of a snapshot that [Restore] could not take in.
}

// A Handle identifies a job from its submission to its finish. Handles are small
// numbers, so they can index a slice, and a later job may get the same one.
type Handle int

// A Spec is what the scheduler is told of a job when it is submitted.
type Spec struct {
	Description
	Terms  job.Terms
	Submit float64

	// Classes has the job's class in each pool where it may run, the preferred one first.
	Classes []*job.Class

	// Length is the work that the job is said to have. It is used only if lengths are known.
	Length float64
}

// A Description is what a job's owner says about it, apart from its length.
type Description struct {
	ID, User, Model  string
	Request          job.Shape
	MinGPUs, MaxGPUs int32

	// Name and TimeLimit only inform the guess of the job's length. [job.Terms] has the limit that is enforced.
	Name      string
	TimeLimit float64

	// Partition, GPUType and Weight are those of the job's [job.Record].
	Partition, GPUType string
	Weight             float32
}

// Describe returns the description in a job's record.
func Describe(r *job.Record) Description {
	return Description{
		ID: r.ID, User: r.User, Model: r.Model,
		Request: r.Request, MinGPUs: r.MinGPUs, MaxGPUs: r.MaxGPUs,
		Name: r.Name, TimeLimit: r.TimeLimit,
		Partition: r.Partition, GPUType: r.GPUType, Weight: r.Weight,
	}
}

// New returns the state of a cluster that has no jobs, at time 0.
func New(settings Settings) *State {
	var estimator Estimator = newLengthEstimator(settings.Prior)
	if settings.LengthsKnown {
		estimator = &Oracle{Slot: settings.Slot}
	}
	return newState(settings, estimator)
}

func newState(settings Settings, estimator Estimator) *State {
	if settings.Estimator != nil {
		estimator = settings.Estimator(estimator)
	}
	s := &State{
		settings:  settings,
		estimator: estimator,
		speeds:    settings.estimator(settings.Prior),
		nodes:     newNodeTable(settings.Nodes),
		classes:   classCache{},
	}
	s.obs.state = s
	s.plan.state = s
	s.SetRules(settings.Rules)
	return s
}

// Reset removes every job, forgets what was learned from the jobs, and sets the time to 0.
func (s *State) Reset() {
	s.tidy()
	for _, e := range s.jobs {
		s.remove(e)
	}
	s.tidy()
	s.estimator.Reset()
	s.now = 0
	s.staysEnd = 0
	s.arrivals = 0
	s.uncharged = 0
	s.plan.err = nil
}

// Now returns the state's time.
func (s *State) Now() float64 {
	return s.now
}

// Job returns what the state knows of a job, for the source of the events to read.
// It has what the job holds, but neither estimates nor the work done.
func (s *State) Job(h Handle) *Job {
	return &s.byHandle[h].Job
}

// Advance moves the time forward. Jobs are charged for what they held meanwhile.
func (s *State) Advance(now float64) {
	s.uncharged += now - s.now
	s.now = now
	s.observed = false
}

// Submit adds a job, which holds nothing until a plan gives it something.
// The state keeps no reference to the spec.
func (s *State) Submit(spec *Spec) Handle {
	s.tidy()
	e := s.newEntry()
	e.description = spec.Description
	e.Arrival = s.arrivals
	s.arrivals++
	e.ID = spec.ID
	e.User = spec.User
	e.Terms = spec.Terms
	e.Submit = spec.Submit
	e.Progressed = spec.Submit
	s.earliestProgress = min(s.earliestProgress, spec.Submit)
	e.account = s.quotas.accounts[spec.Terms.Account]
	e.Restart = cmp.Or(spec.Classes[0].Model.Restart, s.settings.Restart)
	e.track(spec.Classes)

	if e.hasTerms() {
		s.withTerms++
	}
	s.reveal(e)
	s.jobs = append(s.jobs, e)
	s.observed = false
	s.estimator.Submitted(e.handle, spec)
	return e.handle
}

// ReportProgress notes that a job was working at a time, and had then done so much work in all.
// A report that is late, repeated or absurd changes nothing.
func (s *State) ReportProgress(h Handle, time, done float64) {
	e := s.byHandle[h]
	if time >= e.Progressed && done >= e.workDone && done <= math.MaxFloat64 {
		e.Progressed = time
		e.workDone = done
	}
}

// ReportSpeed notes the speed that a job gets from what it holds, in its model's unit of
// work a second. Until such a report, the job is taken to run as fast as its class says.
func (s *State) ReportSpeed(h Handle, speed float64) {
	e := s.byHandle[h]
	if !e.Running() || !(speed > 0) || math.IsInf(speed, 1) {
		return
	}
	if e.tracker != nil {
		s.report = speeds.Report{Speed: speed}
		e.tellTracker(&s.report)
	} else {
		e.measured = true
		if speed != e.Held.Speed {
			e.setSpeed(speed)
		}
	}
	s.estimator.Measured(h, e.Configuration(), e.Placement, speed)
}

// Finish removes a job that has ended after so much work, and frees what the job held.
func (s *State) Finish(h Handle, length float64) {
	s.estimator.Finished(h, length)
	s.remove(s.byHandle[h])
}

func (s *State) remove(e *entry) {
	s.nodes.release(e.class, e.Placement)
	if e.hasTerms() {
		s.withTerms--
	}
	e.finished = true
	e.visible = false
	s.unused = append(s.unused, e)
	s.untidy = true
	s.observed = false
}

// tidy drops the finished jobs from the lists. It is put off so that many jobs can finish in linear time.
func (s *State) tidy() {
	if !s.untidy {
		return
	}
	unfinished := s.jobs[:0]
	for _, e := range s.jobs {
		if !e.finished {
			unfinished = append(unfinished, e)
		}
	}
	s.jobs = unfinished
	s.obs.dropInvisible()
	s.untidy = false
}

// newEntry returns a blank entry, reusing that of a finished job if there is one.
func (s *State) newEntry() *entry {
	if len(s.unused) == 0 {
		// Entries are made in blocks, since neighbours in memory are read faster.
		block := make([]entry, 16)
		for i := range block {
			block[i].state = s
			block[i].handle = Handle(len(s.byHandle))
			s.byHandle = append(s.byHandle, &block[i])
		}
		for i := range slices.Backward(block) {
			s.unused = append(s.unused, &block[i])
		}
	}
	e := s.unused[len(s.unused)-1]
	s.unused = s.unused[:len(s.unused)-1]
	e.reset()
	return e
}
