package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/allocate"
)

// optimusPools is the memory that Optimus reuses on a cluster of several pools.
type optimusPools struct {
	free    []job.Resources
	menus   []allocate.Menu
	options []allocate.Option
	shapes  [][]job.Shape // This has the shape of each option of each job.
}

// decideAcrossPools is Optimus on several pools. Each job in turn gets its minimum, in its own pool
// if that has room, and otherwise in the fastest that has. A step may then lead to any point of the
// job's path in any pool, and its gain is the time that it saves, less the restart of a move.
func (o *optimus) decideAcrossPools(obs *env.Observation, plan *env.Plan, jobs []*env.Job) {
	m := &o.pools
	m.free = freeByPool(m.free, obs, plan)
	m.menus = scratch.Grow(m.menus, len(jobs))
	m.shapes = scratch.Grow(m.shapes, len(jobs))
	for _, j := range jobs {
		o.claims[j.Index] = allocate.Job{Menu: &o.idle}
		home := o.firstClass(j)
		if home == nil {
			continue
		}
		minimum := o.pathOf(home).points[:1]
		m.free[home.Pool] = m.free[home.Pool].Sub(minimum[0].Demand)
		m.options = m.options[:0]
		m.shapes[j.Index] = m.shapes[j.Index][:0]
		m.addOptions(j, home.Pool, minimum)
		for _, c := range j.Menu.Classes {
			m.addOptions(j, c.Pool, o.pathOf(c).points)
		}
		m.menus[j.Index].Set(m.options, allocate.Exhaustive)
		o.claims[j.Index] = allocate.Job{Menu: &m.menus[j.Index], Weight: 1}
		o.started = append(o.started, j)
	}
	o.allocator.Allocate(o.claims, m.free)
	for _, j := range o.started {
		choice := o.claims[j.Index].Choice()
		pool := m.menus[j.Index].Option(choice).Pool
		plan.GrantConfiguration(j, job.Configuration{Shape: m.shapes[j.Index][choice], Pool: pool})
	}
}

// firstClass returns the class in which a job gets its minimum, or nil if no pool has room.
func (o *optimus) firstClass(j *env.Job) *job.Class {
	fits := func(c *job.Class) bool { return o.pools.free[c.Pool].Holds(o.pathOf(c).points[0].Demand) }
	if fits(j.Class) {
		return j.Class
	}
	for _, c := range j.Menu.Classes {
		if fits(c) {
			return c
		}
	}
	return nil
}

// addOptions adds an option for each of some points of a pool. Its value is minus the time until the job's finish.
func (m *optimusPools) addOptions(j *env.Job, pool int, points []job.Point) {
	for i := range points {
		p := &points[i]
		time := j.TimeAt(p.Speed) + moveDelay(j, pool)
		m.options = append(m.options, allocate.Option{Pool: pool, Demand: p.Demand, Cost: p.Cost, Value: -time})
		m.shapes[j.Index] = append(m.shapes[j.Index], p.Shape)
	}
}

// moveDelay returns the seconds that a job loses by running in a pool, if the job is running in another.
func moveDelay(j *env.Job, pool int) float64 {
	if j.Running() && pool != j.Pool {
		return j.Restart
	}
	return 0
}

// freeByPool returns what a plan has left in each pool, in the memory of dst.
func freeByPool(dst []job.Resources, obs *env.Observation, plan *env.Plan) []job.Resources {
	dst = dst[:0]
	for pool := range obs.Pools {
		dst = append(dst, plan.FreeIn(pool))
	}
	return dst
}
