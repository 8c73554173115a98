package cluster

import (
	"math"
	"slices"

	"github.com/allot-sched/allot/job"
)

// This file enforces [Rules.Quotas]. An account borrows when its jobs are granted more GPUs than its quota. A job
// has a claim when it is granted less than its request, and its account has not reached its quota. Before a plan
// is placed, borrowed GPUs go to the jobs that have claims. So a policy need not know of quotas to keep them.

// An account is one that has a quota. The counts are of the GPUs that the plan grants.
type account struct {
	quota    int
	granted  int
	setAside int // See [State.CountSetAside].

	// movable has, for each pool, the GPUs of the account's jobs that are the policy's to change.
	movable []int
}

// A quotaLedger holds the accounts, and the memory that enforcing their quotas reuses from round to round.
type quotaLedger struct {
	accounts map[string]*account

	borrowers []*account
	debtors   []debtors // Each pool has one.
	cuts      []cut
}

// debtors lists the jobs of borrowing accounts in one pool. GPUs are taken from them in two passes: first
// what they have beyond their requests, and then the rest. The field next counts the steps of both passes.
type debtors struct {
	jobs []*entry
	next int

	gaveWay bool // This tells that GPUs have been taken from one of the jobs.
}

// A cut records what a job had been granted before GPUs were taken from it.
type cut struct {
	job  *entry
	pool int
	gpus int
}

// open starts the accounts of some quotas, on a cluster of so many pools.
func (l *quotaLedger) open(quotas map[string]int, pools int) {
	l.accounts = nil
	if len(quotas) == 0 {
		return
	}
	l.accounts = map[string]*account{}
	for name, quota := range quotas {
		if quota > 0 {
			l.accounts[name] = &account{quota: quota, movable: make([]int, pools)}
		}
	}
	l.debtors = make([]debtors, pools)
}

// CountSetAside gives, by account, the GPUs of the jobs that are not in the state because they cannot
// be scheduled. Until the next call, these GPUs count against the accounts' quotas.
func (s *State) CountSetAside(gpus map[string]int) {
	for name, a := range s.quotas.accounts {
		a.setAside = gpus[name]
	}
}

// room returns how many more GPUs an account may have without borrowing. A nil account has no quota.
func (a *account) room() int {
	if a == nil {
		return math.MaxInt32
	}
	return a.quota - a.granted
}

// count adds a job's grant to its account if sign is 1, and takes it away if sign is -1.
func (e *entry) count(sign int) {
	if e.account == nil {
		return
	}
	gpus := sign * e.grant.demand.GPUs
	e.account.granted += gpus
	if e.visible {
		e.account.movable[e.grant.pool] += gpus
	}
}

// enforceQuotas changes the plan so that no account borrows a GPU that another job has a claim to.
func (s *State) enforceQuotas() {
	l := &s.quotas
	if len(l.accounts) == 0 || !l.findBorrowers(s.jobs) {
		return
	}
	// Running jobs claim first, which saves restarts.
	for _, running := range [...]bool{true, false} {
		for _, e := range s.jobs {
			if e.visible && e.Running() == running {
				s.serveClaim(e)
			}
		}
	}
	// A job that gave way may have freed more than was needed.
	for _, c := range l.cuts {
		if g := &c.job.grant; g.demand.GPUs == 0 || g.pool == c.pool {
			free := s.plan.poolFree[c.pool].GPUs
			s.growGrant(c.job, c.pool, min(c.gpus, g.demand.GPUs+free))
		}
	}
}

// findBorrowers sums up the plan by account, lists the jobs that borrow, and reports whether there are any.
func (l *quotaLedger) findBorrowers(jobs []*entry) bool {
	for _, a := range l.accounts {
		a.granted = a.setAside
		clear(a.movable)
	}
	for _, e := range jobs {
		e.count(1)
	}
	l.borrowers = l.borrowers[:0]
	for _, a := range l.accounts {
		if a.room() < 0 {
			l.borrowers = append(l.borrowers, a)
		}
	}
	if len(l.borrowers) == 0 {
		return false
	}

	l.cuts = l.cuts[:0]
	for pool, old := range l.debtors {
		l.debtors[pool] = debtors{jobs: old.jobs[:0]}
	}
	// Jobs that have not started give way first, and then the latest jobs.
	for _, running := range [...]bool{false, true} {
		for _, e := range slices.Backward(jobs) {
			if e.visible && e.Running() == running && e.grant.demand.GPUs > 0 && e.account.room() < 0 {
				d := &l.debtors[e.grant.pool]
				d.jobs = append(d.jobs, e)
			}
		}
	}
	return true
}

// borrowedIn returns the borrowed GPUs that can be taken back in a pool.
func (l *quotaLedger) borrowedIn(pool int) (gpus int) {
	for _, a := range l.borrowers {
		gpus += min(max(-a.room(), 0), a.movable[pool])
	}
	return gpus
}

// serveClaim gives a job its claim. A job that has a grant claims more in that pool. Any other job tries the pool
// where it is, and then the others.
func (s *State) serveClaim(e *entry) {
	switch {
	case e.account.room() <= 0:
	case e.grant.shape != job.Shape{}:
		s.claimIn(e, e.grant.pool)
	case !s.claimIn(e, e.Pool):
		for _, class := range e.classes {
			if s.claimIn(e, class.Pool) {
				return
			}
		}
	}
}

// claimIn raises a job's grant toward its request with GPUs that are borrowed in a pool, and reports whether it did.
func (s *State) claimIn(e *entry, pool int) bool {
	class := e.classes[e.optionIn(pool)]
	granted := e.grant.demand.GPUs
	if granted >= class.Request.Demand.GPUs {
		return false
	}
	borrowed := s.quotas.borrowedIn(pool)
	if borrowed == 0 && !s.quotas.debtors[pool].gaveWay {
		return false // Whatever is free here, the policy chose to leave free.
	}
	more := min(e.account.room(), s.plan.poolFree[pool].GPUs+borrowed)
	gpus := fastestWithin(class, min(granted+more, class.Request.Demand.GPUs)).Demand.GPUs
	if gpus <= granted {
		return false
	}
	s.reclaim(pool, gpus-granted)
	return s.growGrant(e, pool, gpus)
}

// reclaim takes borrowed GPUs back until so many are free in a pool.
func (s *State) reclaim(pool, gpus int) {
	d := &s.quotas.debtors[pool]
	for d.next < 2*len(d.jobs) && s.plan.poolFree[pool].GPUs < gpus {
		e := d.jobs[d.next%len(d.jobs)]
		class := e.classes[e.optionIn(pool)]
		kept := 0
		if d.next < len(d.jobs) {
			kept = class.Request.Demand.GPUs
		}
		granted := e.grant.demand.GPUs
		taken := min(gpus-s.plan.poolFree[pool].GPUs, -e.account.room(), granted-kept)
		if taken <= 0 || e.grant.pool != pool {
			d.next++
			continue
		}
		d.gaveWay = true
		s.hasSpareRoom = true
		s.quotas.cuts = append(s.quotas.cuts, cut{job: e, pool: pool, gpus: granted})
		if !s.regrant(e, class, fastestWithin(class, granted-taken).Shape) {
			s.regrant(e, class, job.Shape{}) // The smaller shape needs more CPUs than are free.
		}
	}
}

// growGrant gives a job its fastest shape of at most so many GPUs, if that is more than the job has and it fits.
func (s *State) growGrant(e *entry, pool, gpus int) bool {
	class := e.classes[e.optionIn(pool)]
	point := fastestWithin(class, gpus)
	return point.Demand.GPUs > e.grant.demand.GPUs && s.regrant(e, class, point.Shape)
}

// regrant replaces a job's grant, keeps its account up to date, and reports whether the shape fits.
func (s *State) regrant(e *entry, class *job.Class, shape job.Shape) bool {
	if s.plan.namesNodes() {
		s.plan.forgetNodes()
	}
	e.count(-1)
	defer e.count(1)
	return s.plan.grantIn(e, class, shape)
}

// fastestWithin returns the fastest point of a class's frontier that has at most so many GPUs, or else the zero point.
func fastestWithin(class *job.Class, gpus int) job.Point {
	for i := len(class.Frontier) - 1; i >= 0; i-- {
		if class.Frontier[i].Demand.GPUs <= gpus {
			return class.Frontier[i]
		}
	}
	return job.Point{}
}
