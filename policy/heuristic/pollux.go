package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

var polluxKnobs = []Knob{
	{Name: "power", Default: -1, Values: []float64{-1, -0.3, 0.3, 0.6, 1}}, // of the mean of speed-ups
	{Name: "doubling", Default: 1, Values: onOrOff},                        // a job may at most double what it has held
	{Name: "flat-penalty", Values: onOrOff},                                // 10% for a restart, as in later releases
}

// pollux (Qiao et al., 2021), at a fixed batch size, maximises a power mean of
// the jobs' speed-ups over a fair share. The objective separates by job, so
// steepest steps along each job's values take the place of a genetic search.
type pollux struct {
	ladder
	power          float64
	doubling, flat bool
	options        []option // of all jobs
	jobs           []choice
}

type option struct {
	*job.Point
	value float64
}

// A choice is a job's options, of which it has one and wants the next.
type choice struct{ first, end, at, next int }

func newPollux(c Constants, _ float64) policy.Policy {
	return &pollux{power: c["power"], doubling: c["doubling"] > 0, flat: c["flat-penalty"] > 0}
}

var noShape job.Point

func (p *pollux) Decide(obs *env.Observation, plan *env.Plan) {
	p.reset(obs)
	p.options, p.jobs = p.options[:0], scratch.Grow(p.jobs, len(obs.Jobs))
	for i, j := range obs.Jobs {
		first := len(p.options)
		p.addOptions(obs, j)
		p.jobs[i] = choice{first: first, end: len(p.options), at: first}
		p.propose(i, plan)
	}
	for i := p.best.Winner(); i >= 0; i = p.best.Winner() {
		if c := &p.jobs[i]; plan.Grant(obs.Jobs[i], p.options[c.next].Shape) {
			c.at = c.next
		}
		p.propose(i, plan)
	}
}

func (p *pollux) addOptions(obs *env.Observation, j *env.Job) {
	share := float64(obs.Capacity.GPUs) / float64(len(obs.Jobs))
	fair := &j.Class.Frontier[j.Class.Within(share)]
	perFair := 1 / (fair.Speed * min(share/fair.Cost, 1))
	value := func(speed float64) float64 {
		logSpeedup := approx.Log2(speed*perFair + 0.001)
		if p.power == 0 {
			return logSpeedup
		}
		return approx.Exp2(p.power*logSpeedup) / p.power
	}
	moved := 1.0
	if age := obs.Now - j.Submit; j.Starts > 0 && obs.Restart > 0 && p.flat {
		moved = 0.9
	} else if j.Starts > 0 && obs.Restart > 0 {
		moved = max(age-float64(j.Starts-1)*obs.Restart, obs.Restart) / (age + obs.Restart)
	}
	p.options = append(p.options, option{&noShape, value(0)})
	if j.Running() {
		p.options = append(p.options, option{&j.Held, value(j.Held.Speed)})
	}
	// The least step up is always allowed, or a job could never cross a gap in its frontier.
	for i, last := 0, false; i < len(j.Class.Frontier) && !last; i++ {
		point := &j.Class.Frontier[i]
		p.options = append(p.options, option{point, value(moved * point.Speed)})
		last = p.doubling && point.Workers >= 2*j.MostWorkers
	}
}

// propose enters a job's steepest affordable step.
func (p *pollux) propose(i int, plan *env.Plan) {
	c, slope := &p.jobs[i], 0.0
	at := p.options[c.at]
	budget := plan.Free().Add(at.Demand)
	for k := c.first; k < c.end; k++ {
		if o := &p.options[k]; o.value-at.value > slope*(o.Cost-at.Cost) && o.Cost > at.Cost && budget.Holds(o.Demand) {
			c.next, slope = k, (o.value-at.value)/(o.Cost-at.Cost)
		}
	}
	if slope > 0 {
		p.best.Highest(i, slope)
	} else {
		p.best.Remove(i)
	}
}
