package explain

import (
	"fmt"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/human"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/bid"
)

// A Reason says in one word why a job got no more. It is one of these constants, or else a [cluster.Rule].
type Reason string

// These are the reasons that lie with the policy.
const (
	Fastest Reason = "fastest" // No shape in the job's pool is faster.
	Rigid   Reason = "rigid"   // The job may run at only one size.
	Price   Reason = "price"   // More GPUs are not worth the price in the job's bid.
	Inertia Reason = "inertia" // More GPUs are not worth a restart.
	Outbid  Reason = "outbid"  // Other jobs bid more for the room.
	NoRoom  Reason = "no-room" // A policy that does not bid gave the room to other jobs.
	Choice  Reason = "choice"  // A policy that does not bid could have given more.
)

// These are the reasons for which a job does not get what the policy granted.
const (
	Quota     Reason = "quota"
	Placement Reason = "placement"
	Faulty    Reason = "error"
)

// A cause is a reason with its sentence.
type cause struct {
	reason   Reason
	sentence string
}

var ruleSentences = map[cluster.Rule]string{
	cluster.PinnedRule:    "it is pinned, so it keeps what it holds",
	cluster.TimeLimitRule: "it has reached its time limit",
	cluster.TurnRule:      "it had waited for `max-wait`, so it has a turn at this size",
	cluster.RestartsRule:  "it has used up its `restarts-per-day`, so it keeps what it holds",
	cluster.NoGPUsRule:    "jobs that may not be stopped hold every GPU, or had to make way for an overdue job",
}

// causeOfBid says why the allocator stopped where it did.
func causeOfBid(j *env.Job, a bid.Appraisal, obs *env.Observation, plan *env.Plan) cause {
	class := classIn(j, a.Pool)
	switch a.Stop {
	case bid.AtPeak:
		return atPeak(j, class, obs)
	case bid.NotWorthPrice:
		return cause{Price, "more GPUs would add too little speed for the price in its bid"}
	case bid.NotWorthResize:
		return cause{Inertia, "more GPUs would add too little speed to make up for a restart"}
	}
	return cause{Outbid, "steeper steps came first: " + shortfall(j, class, a.Next, obs, plan)}
}

// causeOfGrant says what can be told from the grant of a policy that does not bid.
func causeOfGrant(j *env.Job, obs *env.Observation, plan *env.Plan) cause {
	class := classIn(j, plan.GrantedPool(j))
	speed := class.Speed(plan.Granted(j))
	next := slices.IndexFunc(class.Frontier, func(p job.Point) bool { return p.Speed > speed })
	if next < 0 {
		return atPeak(j, class, obs)
	}
	shape := class.Frontier[next].Shape
	if plan.Accepts(j, shape) {
		return cause{Choice, "the policy chose so, although there was room for " + describe(class, shape)}
	}
	return cause{NoRoom, "the policy put other jobs first: " + shortfall(j, class, shape, obs, plan)}
}

// atPeak is the cause for a job that has the fastest shape of one of its classes.
func atPeak(j *env.Job, class *job.Class, obs *env.Observation) cause {
	c := cause{Fastest, "no shape that it may take is faster"}
	if j.Terms.Elasticity != job.Elastic {
		c = cause{Rigid, "it runs only at its request"}
	}
	if preferred := j.Menu.Classes[0]; class != preferred {
		c.sentence += fmt.Sprintf("; the policy chose %s for it, and not %s",
			obs.Pools[class.Pool].GPUType, obs.Pools[preferred.Pool].GPUType)
	}
	return c
}

// shortfall says what a job lacks for a larger shape, once the plan is complete.
func shortfall(j *env.Job, class *job.Class, shape job.Shape, obs *env.Observation, plan *env.Plan) string {
	more := class.Model.Demand(shape).Sub(class.Model.Demand(plan.Granted(j)))
	free := plan.FreeIn(class.Pool)
	if free.Holds(more) {
		return "the CPUs ran out, which ends the allocation"
	}
	needed, left, unit := more.GPUs, free.GPUs, "GPU"
	if more.GPUs <= free.GPUs {
		needed, left, unit = more.CPUs, free.CPUs, "CPU"
	}
	text := fmt.Sprintf("%s would take %s", describe(class, shape), human.Plural(needed, "more "+unit))
	if len(obs.Pools) > 1 {
		text += " on " + obs.Pools[class.Pool].GPUType
	}
	return fmt.Sprintf("%s, with %d free", text, left)
}

// causeAfterPlacing returns the policy's cause, unless the job did not get what the policy granted.
// The argument anyTurn tells that some overdue job was started in the round.
func (g *grant) causeAfterPlacing(a cluster.Assignment, plan *env.Plan, anyTurn bool) cause {
	class := g.job.Class
	granted := "it was granted " + describe(class, g.shape)
	withinQuotas := plan.Granted(g.job) // Placing has changed the plan's grants where quotas call for that.
	switch {
	case a.Shape != class.Model.FromPods(withinQuotas) && anyTurn:
		return cause{Placement, granted + ", but no nodes had room for that once overdue jobs were started"}
	case a.Shape != class.Model.FromPods(withinQuotas):
		return cause{Placement, granted + ", but no nodes had room for that"}
	case withinQuotas == g.shape:
		return g.cause
	case withinQuotas.Workers < g.shape.Workers:
		return cause{Quota, granted + ", but its account was over its `quota` and other jobs had a claim"}
	}
	return cause{Quota, granted + ", and claimed more from accounts that were over their `quota`"}
}

// classIn returns a job's class in a pool, or its present class if it cannot run there.
func classIn(j *env.Job, pool int) *job.Class {
	if i := job.IndexOfPool(j.Menu.Classes, pool); i >= 0 {
		return j.Menu.Classes[i]
	}
	return j.Class
}

// describe puts a shape of a class into words, with each GPU of a pod counted as a worker.
func describe(class *job.Class, s job.Shape) string {
	return class.Model.FromPods(s).String()
}
