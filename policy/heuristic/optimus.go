package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

var optimusKnobs = []Knob{
	{Name: "fitted", Default: 1, Values: onOrOff}, // else it climbs the frontier that learned policies see
	{Name: "shortest-first", Values: onOrOff},     // for the first tasks, when not all jobs fit
	thriftyKnob,
}

// optimus (Peng et al., 2018) gives each job its minimum, and then adds the task
// that saves the most remaining time for its dominant share.
type optimus struct {
	ladder
	fitted, shortestFirst bool
	paths                 map[*job.Class][]job.Point
	path                  [][]job.Point // by job
}

func newOptimus(c Constants, _ float64) policy.Policy {
	return &optimus{ladder: newLadder(c), fitted: c["fitted"] > 0, shortestFirst: c["shortest-first"] > 0, paths: map[*job.Class][]job.Point{}}
}

func (o *optimus) Decide(obs *env.Observation, plan *env.Plan) {
	o.reset(obs)
	o.path = scratch.Grow(o.path, len(obs.Jobs))
	jobs := obs.Jobs
	if o.shortestFirst {
		jobs = obs.SortedBy(env.RemainingTime)
	}
	for _, j := range jobs {
		o.path[j.Index] = o.pathOf(j.Class)
		o.step(plan, j)
	}
	for i := o.best.Winner(); i >= 0; i = o.best.Winner() {
		o.step(plan, obs.Jobs[i])
	}
}

// step grants a job the next shape of its path, and offers the one after.
func (o *optimus) step(plan *env.Plan, j *env.Job) {
	o.at[j.Index]++
	rest := o.path[j.Index][o.at[j.Index]:]
	if plan.Grant(j, rest[0].Shape) && len(rest) > 1 {
		o.best.Highest(j.Index, (j.TimeAt(rest[0].Speed)-j.TimeAt(rest[1].Speed))/taskCost(j.Class, rest[0], rest[1]))
	} else {
		o.best.Remove(j.Index)
	}
}

func taskCost(c *job.Class, from, to job.Point) float64 { return c.Cost(to.Demand.Sub(from.Demand)) }

// pathOf returns the shapes that a job goes through. Which task it prefers does
// not depend on its remaining work, so they are the same for its whole class.
func (o *optimus) pathOf(c *job.Class) []job.Point {
	path, ok := o.paths[c]
	if ok {
		return path
	}
	if o.fitted {
		path = fittedPath(c, o.first(c))
	} else {
		for i := o.first(c); i < len(c.Frontier); i = c.Frontier[i].Next {
			path = append(path, c.Frontier[i])
		}
	}
	o.paths[c] = path
	return path
}

// fittedPath profiles eight shapes, fits the speed model to them, and adds one
// task at a time while the fit promises a gain.
func fittedPath(c *job.Class, first int) []job.Point {
	var samples []job.Measurement
	for _, eighths := range [][2]int{{0, 0}, {1, 1}, {2, 1}, {1, 4}, {4, 2}, {3, 8}, {6, 4}, {8, 8}} {
		span := c.Max.Sub(c.Min)
		s := c.Min.Add(job.Shape{Workers: span.Workers * eighths[0] / 8, PS: span.PS * eighths[1] / 8})
		samples = append(samples, job.Measurement{Workers: s.Workers, PS: s.PS, Speed: c.Speed(s)})
	}
	samples, _ = job.Clean(samples)
	path := []job.Point{c.Frontier[first]}
	if len(samples) < 2 {
		return path
	}
	fit := job.NewFit(samples)
	believe := func(s job.Shape) job.Point {
		p := c.At(s)
		if p.Speed > 0 {
			p.Speed = fit.Speed(s)
		}
		return p
	}
	for path[0] = believe(path[0].Shape); ; {
		at, gain := path[len(path)-1], 0.0
		next := at
		for _, task := range []job.Shape{{PS: 1}, {Workers: 1}} {
			if p := believe(at.Add(task)); p.Speed > 0 && (1/at.Speed-1/p.Speed)/taskCost(c, at, p) > gain {
				next, gain = p, (1/at.Speed-1/p.Speed)/taskCost(c, at, p)
			}
		}
		if gain == 0 {
			return path
		}
		path = append(path, next)
	}
}
