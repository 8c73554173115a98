package env

import "math"

// An episode is truncated when nothing has progressed for this many held
// decisions and no job is still to come, or when its clock passes maxClock.
const (
	maxIdleRounds = 100
	maxClock      = 100 * 365 * 86400
)

// stuck reports whether the policy has stopped getting the remaining jobs done.
func (e *Env) stuck() bool {
	patience := maxIdleRounds*float64(e.config.Hold)*e.obs.Slot + e.obs.Restart
	return e.arrived == len(e.jobs) && (e.obs.Now-e.progressed > patience || e.obs.Now > maxClock)
}

// finishInOrder takes the cluster from the policy, and runs the jobs that are left
// in order of arrival. Their results are thus those of a real schedule, so giving
// up gains a policy nothing. It returns the job-seconds spent.
func (e *Env) finishInOrder() (spent float64) {
	var unfinished []int
	for _, j := range e.obs.Jobs {
		unfinished = append(unfinished, j.seq)
	}
	config := e.config
	e.config.MaxWait = 0
	e.config.Hold = math.MaxInt32
	for len(e.obs.Jobs) > 0 {
		e.grantInOrder()
		e.place()
		e.plan.Clear()
		spent += e.advance(e.nextDecision())
		e.admit()
	}
	e.config = config
	for _, seq := range unfinished {
		e.results[seq].Finished = false
	}
	return spent
}

// grantInOrder lets running jobs keep what they hold, and gives waiting jobs their requests.
func (e *Env) grantInOrder() {
	for _, j := range e.obs.Jobs {
		if j.Running() {
			e.plan.Grant(j, j.Held.Shape)
		}
	}
	for _, j := range e.obs.Jobs {
		if !j.Running() {
			e.plan.Grant(j, j.Class.Request.Shape)
		}
	}
}
