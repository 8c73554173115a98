package policy

import (
	"math"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
)

// moveGain is the factor by which another pool must promise to shorten a running job before the
// job is moved there. The promise is only an estimate, and the margin keeps jobs from going to and fro.
const moveGain = 1.1

// InEachPool lets a policy that knows nothing of pools schedule a cluster of several.
//
// Each job, the shortest first, joins the pool where it would finish soonest on an equal share
// of that pool, the restart of a move included. The policy then divides each pool among that
// pool's jobs. A job that gets nothing takes what any pool has left. On a cluster of one pool,
// the policy decides as it would by itself.
func InEachPool(p Policy) Policy {
	return &inEachPool{policy: p}
}

type inEachPool struct {
	policy Policy

	// The remaining fields are memory that is reused from round to round.
	view    cluster.PoolView
	crowds  []crowd      // Each pool has one.
	chosen  []*job.Class // This has each job's class in the pool that it has joined, or nil.
	members []*env.Job
}

// A crowd sums up the jobs that have joined a pool.
type crowd struct {
	jobs     float64
	peakCost float64 // This is the most that the jobs could use, in GPUs.
}

func (p *inEachPool) Decide(obs *env.Observation, plan *env.Plan) {
	if len(obs.Pools) == 1 {
		p.policy.Decide(obs, plan)
		return
	}
	shortestFirst := obs.SortedBy(env.RemainingTime)
	p.choosePools(obs, shortestFirst)
	for pool := range obs.Pools {
		p.members = p.members[:0]
		for i, j := range obs.Jobs {
			if p.chosen[i].Pool == pool {
				p.members = append(p.members, j)
			}
		}
		p.view.Decide(obs, plan, pool, p.members, p.policy.Decide)
	}
	for _, j := range shortestFirst {
		if len(j.Menu.Classes) > 1 && plan.Granted(j) == (job.Shape{}) {
			grantLeftovers(plan, j, p.chosen[j.Index])
		}
	}
}

// choosePools has each job in turn join its best pool. The running jobs start in their own pools.
func (p *inEachPool) choosePools(obs *env.Observation, jobs []*env.Job) {
	p.crowds = scratch.Grow(p.crowds, len(obs.Pools))
	p.chosen = scratch.Grow(p.chosen, len(jobs))
	clear(p.crowds)
	for _, j := range jobs {
		if j.Running() {
			p.count(j.Class, 1)
		}
	}
	for _, j := range jobs {
		if j.Running() {
			p.count(j.Class, -1)
		}
		p.chosen[j.Index] = p.bestClass(obs, j)
		p.count(p.chosen[j.Index], 1)
	}
}

// count adds some jobs of a class to the crowd of the class's pool.
func (p *inEachPool) count(c *job.Class, jobs float64) {
	p.crowds[c.Pool].jobs += jobs
	p.crowds[c.Pool].peakCost += jobs * c.Peak().Cost
}

// bestClass returns a job's class in the pool where the job would finish soonest.
func (p *inEachPool) bestClass(obs *env.Observation, j *env.Job) *job.Class {
	best := j.Class
	bestTime := math.Inf(1)
	for _, c := range j.Menu.Classes {
		capacity := obs.Pools[c.Pool].Capacity
		if !capacity.Holds(c.Frontier[0].Demand) {
			continue
		}
		// The job can count on an equal share, or on all that the other jobs cannot use.
		gpus := float64(capacity.GPUs)
		others := p.crowds[c.Pool]
		time := j.TimeAt(c.SpeedOnShare(max(gpus/(others.jobs+1), gpus-others.peakCost)))
		if j.Running() && c.Pool != j.Pool {
			time = moveGain*time + j.Restart
		}
		if time < bestTime {
			best = c
			bestTime = time
		}
	}
	return best
}

// grantLeftovers gives a job the fastest shape that fits in any pool but the one that refused it.
func grantLeftovers(plan *env.Plan, j *env.Job, refused *job.Class) {
	var best job.Configuration
	bestSpeed := 0.0
	for _, c := range j.Menu.Classes {
		free := plan.FreeIn(c.Pool)
		for i := 0; c != refused && i < len(c.Frontier) && free.Holds(c.Frontier[i].Demand); i++ {
			if point := &c.Frontier[i]; point.Speed > bestSpeed {
				best = job.Configuration{Shape: point.Shape, Pool: c.Pool}
				bestSpeed = point.Speed
			}
		}
	}
	if bestSpeed > 0 {
		plan.GrantConfiguration(j, best)
	}
}
