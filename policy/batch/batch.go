// Package batch is a scheduler like Slurm, which stands in for a cluster as it is run today.
//
// A job runs at its request on the type of GPU that its log names, and is never stopped or moved. Waiting
// jobs start in order of a priority that rests on their partition, their owner's recent use and their age.
// [Fit] finds those priorities from the times at which the jobs of a log started.
package batch

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

const secondsPerDay = 24 * 3600

// Settings describe a batch scheduler. The zero value starts any job that fits, in order of submission.
//
//	priority = Partitions[partition] + Age * days waited - FairShare * the owner's share of recent use
type Settings struct {
	Partitions map[string]float64
	Age        float64
	FairShare  float64

	// HalfLife is the time, in seconds, after which use counts half.
	HalfLife float64

	// ByUser makes a job's owner its user. Otherwise the owner is its account.
	ByUser bool

	Backfill Backfill
}

// Backfill says which jobs may start while a job of higher priority waits in the same pool.
type Backfill int

// The values of [Backfill].
const (
	AnyThatFits Backfill = iota

	// WithinTimeLimits is EASY backfill. A job may start if, by the jobs' time
	// limits, it cannot delay the waiting job of the highest priority.
	WithinTimeLimits

	NoBackfill
)

func (s *Settings) ownerOf(account, user string) string {
	if s.ByUser {
		return user
	}
	return account
}

// A Scheduler is a [policy.Policy] that serves one episode, since it remembers what each owner has used.
// It must see every running job, so play it with [env.Config.BatchScheduler].
type Scheduler struct {
	settings Settings
	usage    usage
	tickets  []ticket // Each job of the last observation has one.

	// The remaining fields are memory that is reused from round to round.
	releases     []release
	reservations []reservation // Each pool has one.
	spareTickets []ticket
}

// New returns a scheduler whose owners have used nothing so far.
func New(settings Settings) *Scheduler {
	return &Scheduler{settings: settings, usage: newUsage(settings.HalfLife)}
}

// Recall tells the scheduler what some jobs had used on the real cluster by a time.
func (s *Scheduler) Recall(past []job.Job, until float64) {
	for _, e := range loggedEvents(past) {
		if e.time < until {
			owner := s.settings.ownerOf(e.record.Account, e.record.User)
			s.usage.change(s.usage.meterOf(owner), e.time, e.gpus)
		}
	}
}

// Decide implements [policy.Policy].
func (s *Scheduler) Decide(obs *env.Observation, plan *env.Plan) {
	s.updateTickets(obs)
	s.usage.releaseAll(obs.Now)
	s.releases = s.releases[:0]
	anyWaits := false
	for i, j := range obs.Jobs {
		if !j.Running() {
			anyWaits = true
		} else if plan.Grant(j, j.Held.Shape) {
			s.noteRunning(&s.tickets[i], j.Pool, j.Held.Demand.GPUs, obs.Now)
		}
	}
	if !anyWaits || plan.Free() == (job.Resources{}) {
		return
	}
	s.reservations = append(s.reservations[:0], make([]reservation, len(obs.Pools))...)
	for _, j := range obs.SortedBy(func(j *env.Job) float64 { return -s.priority(j, obs.Now) }) {
		if !j.Running() {
			s.tryToStart(&s.tickets[j.Index], obs.Now, plan)
		}
	}
}

// noteRunning charges a job's owner for the job's GPUs from now on, and notes when the job must have ended.
func (s *Scheduler) noteRunning(t *ticket, pool, gpus int, now float64) {
	s.usage.change(t.owner, now, float64(gpus))
	if s.settings.Backfill == WithinTimeLimits {
		s.releases = append(s.releases, release{pool: pool, gpus: gpus, time: t.latestEnd(now)})
	}
}

// priority returns the priority of a waiting job. A running job is above them all.
func (s *Scheduler) priority(j *env.Job, now float64) float64 {
	if j.Running() {
		return math.Inf(1)
	}
	t := &s.tickets[j.Index]
	days := (now - j.Submit) / secondsPerDay
	return t.partitionPriority + s.settings.Age*days - s.settings.FairShare*s.usage.share(t.owner, now)
}

// tryToStart starts a job if it fits and may go ahead of the jobs that wait. If
// not, and it is the first to wait in its pool, it gets that pool's reservation.
func (s *Scheduler) tryToStart(t *ticket, now float64, plan *env.Plan) {
	classes := t.classes()
	for _, c := range classes {
		if !plan.FreeIn(c.Pool).Holds(c.Request.Demand) {
			continue
		}
		r := &s.reservations[c.Pool]
		gpus := c.Request.Demand.GPUs
		end := t.latestEnd(now)
		request := job.Configuration{Shape: c.Request.Shape, Pool: c.Pool}
		if r.admits(gpus, end) && plan.GrantConfiguration(t.job, request) {
			r.take(gpus, end)
			s.noteRunning(t, c.Pool, gpus, now)
			return
		}
	}
	if c := classes[0]; !s.reservations[c.Pool].held {
		s.reservations[c.Pool] = s.reserve(c, plan.FreeIn(c.Pool).GPUs)
	}
}
