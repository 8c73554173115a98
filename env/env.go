// Package env simulates a cluster that runs elastic deep-learning jobs.
//
// Decisions fall on slot boundaries. A job is first seen at the first boundary
// at or after its submission, and finishes at its exact moment inside a slot. In
// each round a policy reads an [Observation] and fills in a [Plan]; the simulator
// places it on nodes and runs until the next arrival or finish, or for as many
// slots as a decision may be held. A job that starts, resizes or moves holds its
// resources without progress for the restart time.
//
// The loop is that of Gymnasium:
//
//	obs := e.Reset(jobs)
//	for done := false; !done; {
//		p.Decide(obs, e.Plan())
//		step, err := e.Step()
//		done = err != nil || step.Done()
//	}
package env

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
)

// An Env is one simulator. Once its buffers have grown, stepping allocates nothing.
type Env struct {
	// OnAllocation, if set, is told of each stretch for which a job held one placement.
	OnAllocation func(Allocation)

	// OnPlaced, if set, is called when a plan has been placed, before time moves on.
	OnPlaced func(*Observation)

	config  Config
	obs     Observation
	plan    Plan
	pool    pool
	archive archive

	jobs       []job.Job
	results    []Result
	arrived    int   // jobs before this one have been seen
	slot       int64 // the present boundary
	progressed float64

	moving, spare []*Job

	keepPlacements bool // See [Snapshot.KeepPlacements].
}

// truth is the part of a job that only the simulator knows.
type truth struct {
	source *job.Job
	seq    int // in the episode
	career career

	length     float64 // in the unit of Done
	pace       float64 // Done a second
	finish     float64 // if the placement lasts
	finishSlot int64

	placedAt, waitingSince float64
	movedIn                int // a round

	scattered, moving bool
	next              job.Placement
}

// A Step says how one round went.
type Step struct {
	// Reward is minus the seconds that all jobs spent in the cluster during
	// the round. An episode's rewards sum to minus its total JCT.
	Reward float64

	Terminated bool // every job has finished

	// Truncated tells that the policy stopped making progress. The simulator has
	// then run the jobs that were left in order of arrival, and Reward includes that.
	Truncated bool
}

// Done reports whether the episode is over.
func (s Step) Done() bool { return s.Terminated || s.Truncated }

// New returns a simulator. The settings must pass [Config.Validate].
func New(c Config) *Env { return newEnv(c, slices.Repeat([]job.Resources{c.Cluster().Node}, c.Nodes)) }

func newEnv(c Config, nodes []job.Resources) *Env {
	e := &Env{config: c, pool: newPool(nodes), archive: archive{prior: c.Prior, lookup: map[uint64]int{}}}
	e.obs = Observation{
		Slot: float64(c.Slot), Restart: float64(c.Restart), LengthsKnown: c.Lengths == Known,
		Nodes: nodes, Capacity: e.pool.total,
	}
	e.plan.obs = &e.obs
	e.archive.reset()
	e.plan.Clear()
	return e
}

// Reset starts an episode of jobs, which are in order of submission, and runs
// to the first decision. The observation is the same one for every round.
func (e *Env) Reset(jobs []job.Job) *Observation {
	for _, j := range e.obs.Jobs {
		e.pool.release(j.Class.Model, j.Placement)
	}
	e.spare = append(e.spare, e.obs.Jobs...)
	e.obs.Jobs, e.obs.sorted = e.obs.Jobs[:0], e.obs.sorted[:0]
	e.jobs, e.results = jobs, slices.Grow(e.results[:0], len(jobs))[:len(jobs)]
	e.arrived, e.slot, e.plan.err = 0, 0, nil
	e.archive.reset()
	e.plan.Clear()
	e.admit()
	e.observe()
	return &e.obs
}

// Plan returns the plan for a policy to fill in before each step.
func (e *Env) Plan() *Plan { return &e.plan }

// Results returns what became of each job, once the episode is done. The slice
// is valid until the next reset.
func (e *Env) Results() []Result { return e.results }

// Place carries out the plan and lets no time pass. It is the first half of a step.
func (e *Env) Place() error {
	if e.plan.err != nil {
		return e.plan.err
	}
	e.obs.round++
	e.place()
	if e.OnPlaced != nil {
		e.OnPlaced(&e.obs)
	}
	e.plan.Clear()
	return nil
}

// Step carries out the plan and runs to the next decision.
func (e *Env) Step() (Step, error) {
	if err := e.Place(); err != nil {
		return Step{}, err
	}
	step := Step{Reward: -e.advance(e.nextDecision()) - e.admit()}
	e.observe()

	step.Terminated = len(e.obs.Jobs) == 0
	if !step.Terminated && e.stuck() {
		step.Truncated = true
		step.Reward -= e.finishInOrder()
	}
	return step, nil
}

// boundary returns the first slot boundary at or after a time, forgiving rounding.
func (e *Env) boundary(t float64) int64 { return int64(math.Ceil(min(t/e.obs.Slot-1e-9, 1<<62))) }

// nextDecision returns the boundary of the next arrival, finish or overdue job,
// or else the one at which the decision expires. A decision that restarted a job
// stands until that job has run for as long as the restart took. Otherwise a
// policy could change its mind during every restart, and no job would ever finish.
func (e *Env) nextDecision() int64 {
	event, latestReady := int64(math.MaxInt64), math.Inf(-1)
	if e.arrived < len(e.jobs) {
		event = e.boundary(e.jobs[e.arrived].Submit)
	}
	for _, j := range e.obs.Jobs {
		event = min(event, j.finishSlot)
		if j.Running() {
			if j.Ready > latestReady {
				latestReady = j.Ready
			}
		} else if e.config.MaxWait > 0 && e.overdueAt(j) > e.slot {
			event = min(event, e.overdueAt(j))
		}
	}
	expiry := e.slot + int64(e.config.Hold)
	if settled := latestReady + e.obs.Restart; settled > e.obs.Now {
		expiry = max(expiry, e.boundary(settled))
	}
	return min(event, expiry)
}

// advance runs to a boundary and returns the job-seconds spent.
func (e *Env) advance(slot int64) (spent float64) {
	now, end, finished := e.obs.Now, float64(slot)*e.obs.Slot, false
	for _, j := range e.obs.Jobs {
		until := end
		if j.finishSlot <= slot {
			until = min(j.finish, end)
		}
		spent += until - now
		if len(j.Placement) == 0 {
			continue
		}
		j.RunTime += until - now
		j.Service += (until - now) * j.Held.Cost
		if j.Running() && until > j.Ready {
			j.Done += (until - max(now, j.Ready)) * j.pace
			j.Progressed, e.progressed = until, end
		}
		if j.finishSlot <= slot {
			e.retire(j, until)
			finished = true
		}
	}
	if finished {
		gone := func(j *Job) bool { return j.source == nil }
		e.obs.Jobs, e.obs.sorted = slices.DeleteFunc(e.obs.Jobs, gone), slices.DeleteFunc(e.obs.sorted, gone)
	}
	e.slot = slot
	return spent
}

func (e *Env) retire(j *Job, at float64) {
	r := &e.results[j.seq]
	r.Finish, r.Finished, r.Restarts = at, true, j.Starts-1
	e.logAllocation(j, at)
	e.pool.release(j.Class.Model, j.Placement)
	if !e.obs.LengthsKnown {
		e.archive.finish(&j.career, j.length)
	}
	j.source, e.spare = nil, append(e.spare, j)
}

// logAllocation closes the stretch for which a job has held its placement.
func (e *Env) logAllocation(j *Job, end float64) {
	e.results[j.seq].GPUSeconds += float64(j.Held.Demand.GPUs) * (end - j.placedAt)
	if e.OnAllocation != nil && len(j.Placement) > 0 {
		e.OnAllocation(Allocation{j.seq, j.placedAt, end, slices.Clone(j.Placement)})
	}
	j.placedAt = end
}

// admit takes in the jobs that have been submitted, skipping ahead if the
// cluster is idle. It returns the job-seconds that they waited to be seen.
func (e *Env) admit() (spent float64) {
	if len(e.obs.Jobs) == 0 && e.arrived < len(e.jobs) {
		e.slot = max(e.slot, e.boundary(e.jobs[e.arrived].Submit))
	}
	e.obs.Now = float64(e.slot) * e.obs.Slot
	for e.arrived < len(e.jobs) && e.boundary(e.jobs[e.arrived].Submit) <= e.slot {
		spent += e.obs.Now - e.admitNext().Submit
		e.progressed = e.obs.Now
	}
	return spent
}

func (e *Env) admitNext() *Job {
	if len(e.spare) == 0 {
		block := make([]Job, 16) // neighbours in memory are read faster
		for i := range block {
			e.spare = append(e.spare, &block[len(block)-1-i])
		}
	}
	j, source := e.spare[len(e.spare)-1], &e.jobs[e.arrived]
	e.spare = e.spare[:len(e.spare)-1]
	*j = Job{
		Class: source.Class, ID: source.Record.ID, User: source.Record.User, Submit: source.Submit, Progressed: source.Submit,
		Placement: j.Placement[:0], grant: grant{named: j.named[:0]},
		truth: truth{
			source: source, seq: e.arrived, length: source.Work / source.Class.Request.Speed,
			finishSlot: math.MaxInt64, waitingSince: source.Submit, next: j.next,
		},
	}
	if !e.obs.LengthsKnown {
		j.career = e.archive.enrol(source.Record)
	}
	e.results[e.arrived] = Result{Record: source.Record, Submit: source.Submit, Alone: max(source.Duration, e.obs.Slot)}
	e.obs.Jobs, e.obs.sorted = append(e.obs.Jobs, j), append(e.obs.sorted, j)
	e.arrived++
	return j
}

func (e *Env) observe() {
	for i, j := range e.obs.Jobs {
		if j.Index = i; e.obs.LengthsKnown {
			j.Remaining = e.statedRemaining(j)
		} else {
			e.archive.progress(&j.career, j.Done)
			j.Remaining, j.Similar = e.archive.guess(j.career, j.Done)
		}
	}
}

// statedRemaining returns what is left of a job's stated length. A job that has
// overrun that length is expected to go on for as long as it has overrun, and a slot more.
func (e *Env) statedRemaining(j *Job) float64 {
	left := j.length*(1+j.source.Misjudged) - j.Done
	if left <= 0 && j.source.Misjudged != 0 {
		return e.obs.Slot - left
	}
	return left
}
