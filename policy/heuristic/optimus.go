package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/allocate"
)

var optimusKnobs = []Knob{
	// Speeds come from a model fitted to a few shapes. Otherwise a job follows the hull of
	// the frontier that learned policies see.
	{Name: "fitted", Default: 1, Values: onOrOff},
	// Short jobs get their first tasks before long ones, which matters when not all jobs fit.
	{Name: "shortest-first", Values: onOrOff},
	thriftyKnob,
}

// optimus is Optimus (Peng et al., 2018). It gives each job its minimum, and then again
// and again adds the worker or PS with the highest marginal gain:
//
//	(remaining time without the task - remaining time with it) / the task's dominant share
type optimus struct {
	fitted        bool
	shortestFirst bool
	thrifty       bool
	paths         map[*job.Class]*optimusPath

	// The remaining fields are memory that is reused from round to round.
	allocator allocate.Allocator
	claims    []allocate.Job // one for each job of the observation
	started   []*env.Job
	idle      allocate.Menu // the menu of a job whose minimum does not fit
	pools     optimusPools
}

// An optimusPath lists the shapes that a job goes through. Which task a job prefers does
// not depend on its remaining work, so a whole class has the same path.
type optimusPath struct {
	points []job.Point
	menu   allocate.Menu // has an option for each point
}

// maxPaths bounds the memory of a long-lived policy, which meets new classes in every snapshot.
const maxPaths = 4096

func newOptimus(c Constants, _ float64) policy.Policy {
	o := &optimus{
		fitted:        c.on("fitted"),
		shortestFirst: c.on("shortest-first"),
		thrifty:       c.on(thriftyKnob.Name),
		paths:         map[*job.Class]*optimusPath{},
	}
	o.idle.Set([]allocate.Option{{}}, allocate.InOrder)
	return o
}

func (o *optimus) Decide(obs *env.Observation, plan *env.Plan) {
	if len(o.paths) > maxPaths {
		clear(o.paths)
	}
	jobs := obs.Jobs
	if o.shortestFirst {
		jobs = obs.SortedBy(env.RemainingTime)
	}
	o.claims = scratch.Grow(o.claims, len(jobs))
	o.started = o.started[:0]
	if len(obs.Pools) > 1 {
		o.decideAcrossPools(obs, plan, jobs)
		return
	}
	free := plan.Free()
	for _, j := range jobs {
		claim, path := &o.claims[j.Index], o.pathOf(j.Class)
		claim.Menu = &o.idle
		if minimum := path.points[0].Demand; free.Holds(minimum) {
			free = free.Sub(minimum)
			claim.Menu = &path.menu
			claim.Weight = j.TimeAt(1)
			o.started = append(o.started, j)
		}
	}
	o.allocator.Allocate(o.claims, []job.Resources{free})
	for _, j := range o.started {
		plan.Grant(j, o.pathOf(j.Class).points[o.claims[j.Index].Choice()].Shape)
	}
}

// pathOf returns the path of a class. The value of a point is -1/speed and a job's weight is
// its remaining time at a speed of 1, so a step's weighted value is the time that it saves.
func (o *optimus) pathOf(c *job.Class) *optimusPath {
	if path, ok := o.paths[c]; ok {
		return path
	}
	path := &optimusPath{}
	if first := firstPoint(c, o.thrifty); o.fitted {
		path.points = fittedPath(c, first)
	} else {
		path.points = hullPath(c, first)
	}
	options := make([]allocate.Option, len(path.points))
	cost := path.points[0].Cost
	for i, p := range path.points {
		if i > 0 {
			cost += taskCost(c, path.points[i-1], p)
		}
		options[i] = allocate.Option{Demand: p.Demand, Cost: cost, Value: -1 / p.Speed}
	}
	path.menu.Set(options, allocate.InOrder)
	o.paths[c] = path
	return path
}

// taskCost returns the dominant share of the tasks that a step adds.
func taskCost(c *job.Class, from, to job.Point) float64 {
	return c.Cost(to.Demand.Sub(from.Demand))
}

// hullPath returns the points of the frontier's concave hull, from a first point on.
func hullPath(c *job.Class, first int) []job.Point {
	var path []job.Point
	for i := first; i < len(c.Frontier); i = c.Frontier[i].Next {
		path = append(path, c.Frontier[i])
	}
	return path
}

// fittedPath profiles a few shapes and fits the speed model to them. From a first frontier
// point, it then adds one task at a time while the fit promises a gain.
func fittedPath(c *job.Class, first int) []job.Point {
	samples := profile(c)
	if len(samples) < 2 {
		return []job.Point{c.Frontier[first]}
	}
	fit := job.NewFit(samples)
	at := fittedPoint(c, fit, c.Frontier[first].Shape)
	var path []job.Point
	for more := true; more; at, more = addBestTask(c, fit, at) {
		path = append(path, at)
	}
	return path
}

// addBestTask returns the point with one more PS or worker, whichever has the higher
// marginal gain. It reports whether either has any gain.
func addBestTask(c *job.Class, fit job.Fit, at job.Point) (best job.Point, ok bool) {
	bestGain := 0.0
	for _, task := range []job.Shape{{PS: 1}, {Workers: 1}} {
		p := fittedPoint(c, fit, at.Add(task))
		if gain := (1/at.Speed - 1/p.Speed) / taskCost(c, at, p); p.Speed > 0 && gain > bestGain {
			best = p
			bestGain = gain
		}
	}
	return best, bestGain > 0
}

// fittedPoint returns the point of a shape with the speed that a fit predicts, or with no
// speed if the class cannot run the shape.
func fittedPoint(c *job.Class, fit job.Fit, s job.Shape) job.Point {
	p := c.At(s)
	if p.Speed > 0 {
		p.Speed = fit.Speed(s)
	}
	return p
}

// profiledShapes are the shapes that Optimus measures. Each gives workers and then PS, in
// eighths of the way from a class's least to its most.
var profiledShapes = [][2]int{{0, 0}, {1, 1}, {2, 1}, {1, 4}, {4, 2}, {3, 8}, {6, 4}, {8, 8}}

// profile returns a class's speeds at the profiled shapes that it can run.
func profile(c *job.Class) []job.Measurement {
	span := c.Max.Sub(c.Min)
	var samples []job.Measurement
	for _, eighths := range profiledShapes {
		s := c.Min.Add(job.Shape{Workers: span.Workers * eighths[0] / 8, PS: span.PS * eighths[1] / 8})
		samples = append(samples, job.Measurement{Workers: s.Workers, PS: s.PS, Speed: c.Speed(s)})
	}
	samples, _ = job.Clean(samples)
	return samples
}
