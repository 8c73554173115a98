package cluster

import "math"

// A quotaLedger enforces the quotas in one round.
//
// Each account has a claim, which is the GPUs that its jobs ask for within its quota. An account
// borrows when it is granted more than its quota. The ledger accepts a grant only if afterwards
//
//	no account borrows, or the free GPUs cover every claim that has not been granted.
//
// So a borrowed GPU is always one that would have been idle.
type quotaLedger struct {
	accounts map[string]*account
	borrowed int // This is the sum over the accounts of the GPUs granted beyond the quota.
	unmet    int // This is the sum over the accounts of the GPUs claimed but not granted.
}

// An account counts GPUs. It leaves out the jobs that are not in the observation.
type account struct {
	quota   int // This is less what the account's other jobs hold.
	claim   int
	granted int
}

// open sets each account's quota and claim for a round, and links each visible job to its account.
func (l *quotaLedger) open(quotas map[string]int, jobs []*entry) {
	if len(quotas) == 0 && l.accounts == nil {
		return
	}
	if l.accounts == nil {
		l.accounts = map[string]*account{}
	}
	for name, a := range l.accounts {
		*a = account{quota: quotaOf(quotas, name)}
	}
	for _, e := range jobs {
		name := e.Terms.Account
		if l.accounts[name] == nil {
			l.accounts[name] = &account{quota: quotaOf(quotas, name)}
		}
		a := l.accounts[name]
		if e.visible {
			e.grant.account = a
		} else {
			a.quota = max(a.quota-e.grant.demand.GPUs, 0)
		}
	}
	for _, e := range jobs {
		if e.visible {
			e.grant.account.addClaim(e)
		}
	}
}

func quotaOf(quotas map[string]int, name string) int {
	if quotas[name] == 0 {
		return math.MaxInt
	}
	return quotas[name]
}

// addClaim claims a job's request, or as much of it as the quota has left. A job that
// could not run on that much claims nothing. Otherwise two accounts that each had to
// borrow could block each other for ever.
func (a *account) addClaim(e *entry) {
	class := e.class
	gpus := min(class.Request.Demand.GPUs, a.quota-a.claim)
	if gpus >= class.Model.Demand(class.Min).GPUs {
		a.claim += gpus
	}
}

// clearGrants takes back every grant.
func (l *quotaLedger) clearGrants() {
	l.borrowed = 0
	l.unmet = 0
	for _, a := range l.accounts {
		a.granted = 0
		l.unmet += a.claim
	}
}

// allows reports whether an account may be granted more GPUs, which may be a negative
// number. The cluster would then have so many GPUs free.
func (l *quotaLedger) allows(a *account, gpus, free int) bool {
	borrowed, unmet := l.totalsAfter(a, gpus)
	return borrowed == 0 || free >= unmet
}

// charge adds GPUs to an account's grants.
func (l *quotaLedger) charge(a *account, gpus int) {
	l.borrowed, l.unmet = l.totalsAfter(a, gpus)
	a.granted += gpus
}

// totalsAfter returns what the ledger's totals would be if an account were granted more GPUs.
func (l *quotaLedger) totalsAfter(a *account, gpus int) (borrowed, unmet int) {
	granted := a.granted + gpus
	borrowed = l.borrowed - max(a.granted-a.quota, 0) + max(granted-a.quota, 0)
	unmet = l.unmet - max(a.claim-a.granted, 0) + max(a.claim-granted, 0)
	return borrowed, unmet
}
