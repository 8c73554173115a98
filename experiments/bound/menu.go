package bound

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// The logarithm of a CPU's price over a GPU's is rounded to a multiple of
// logRatioStep. At either end the cheaper one is free.
const (
	maxLogRatio  = 8
	logRatioStep = 0.125
)

var directions = func() (all []amount) {
	for x := float64(-maxLogRatio); x <= maxLogRatio; x += logRatioStep {
		all = append(all, amount{min(math.Exp(x), 1), min(math.Exp(-x), 1)})
	}
	all[0][0], all[len(all)-1][1] = 0, 0
	return all
}()

func nearestDirection(logRatio float64) int {
	return min(max(int(math.Round((logRatio+maxLogRatio)/logRatioStep)), 0), len(directions)-1)
}

// A buyer is a job.
type buyer struct {
	submit, start, work float64
	menu                *menu
	interval            int // the one that holds start, once it is known
}

// A menu is what a class of jobs can buy.
type menu struct {
	options []option // those that no smaller shape matches
	peak    float64
	hulls   [][]step // by direction, made when needed
}

type option struct {
	demand amount
	speed  float64
}

// A step leads from one corner of the hull of speed over price to the next.
type step struct {
	speed     float64 // gained
	unitPrice float64 // of the work that it adds, at a scale of 1
	unitUse   amount  // resource-seconds for that unit

	toSpeed, toPrice float64 // of the corner that it reaches
}

func newBuyers(c env.Config, jobs []job.Job) []buyer {
	menus, buyers, slot := map[*job.Class]*menu{}, make([]buyer, len(jobs)), float64(c.Slot)
	for i, j := range jobs {
		if menus[j.Class] == nil {
			menus[j.Class] = newMenu(j, c.Cluster())
		}
		seen := math.Ceil(j.Submit/slot-1e-9) * slot
		buyers[i] = buyer{submit: j.Submit, start: seen + float64(c.Restart), work: j.Work, menu: menus[j.Class]}
	}
	return buyers
}

func newMenu(j job.Job, cluster job.Cluster) *menu {
	c, m := j.Class, &menu{hulls: make([][]step, len(directions))}
	perNode := c.Model.Fill(cluster.Node, job.Shape{Workers: c.Max.Workers}).Workers
	fastest := make([]float64, c.Max.PS+1) // of the shapes so far with at most so many PS
	for s := c.Min; s.Workers <= c.Max.Workers; s.Workers++ {
		for s.PS = c.Min.PS; s.PS <= c.Max.PS && cluster.Capacity().Holds(c.Model.Demand(s)); s.PS++ {
			fastest[s.PS] = max(fastest[s.PS], fastest[max(s.PS-1, 0)])
			if speed := j.Curve.Ceiling(s, perNode); speed > fastest[s.PS] {
				fastest[s.PS], m.peak = speed, max(m.peak, speed)
				m.options = append(m.options, option{amountOf(c.Model.Demand(s)), speed})
			}
		}
	}
	return m
}

// hull returns the steps in order of rising unit price.
func (m *menu) hull(direction int) []step {
	if m.hulls[direction] != nil {
		return m.hulls[direction]
	}
	var steps []step
	for at, price := (option{}), directions[direction]; at.speed < m.peak; {
		next, cheapest := at, math.Inf(1)
		for _, o := range m.options {
			if unit := (price.dot(o.demand) - price.dot(at.demand)) / (o.speed - at.speed); o.speed > at.speed && unit <= cheapest {
				next, cheapest = o, unit
			}
		}
		gain := next.speed - at.speed
		use := amount{(next.demand[0] - at.demand[0]) / gain, (next.demand[1] - at.demand[1]) / gain}
		steps, at = append(steps, step{gain, cheapest, use, next.speed, price.dot(next.demand)}), next
	}
	m.hulls[direction] = steps
	return steps
}
