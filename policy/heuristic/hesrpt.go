package heuristic

import (
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

var heSRPTKnobs = []Knob{
	{Name: "exponent", Values: []float64{0, 0.2, 0.4, 0.6, 0.75, 0.9}}, // 0 fits it to the jobs' curves
	thriftyKnob,
}

// heSRPT (Berg, Vesilo and Harchol-Balter, 2020) is optimal when every job's
// speed is its resources to one power and no job is still to come. Shares depend
// only on rank by remaining size.
type heSRPT struct {
	ladder
	exponent float64
}

func newHeSRPT(c Constants, _ float64) policy.Policy {
	return &heSRPT{newLadder(c), c["exponent"]}
}

func (h *heSRPT) Decide(obs *env.Observation, plan *env.Plan) {
	if grantPeaks(obs, plan) {
		return
	}
	h.reset(obs)
	power := 1 / (1 - h.exponent)
	if h.exponent == 0 {
		power = 1 / (1 - fitExponent(obs.Jobs))
	}
	jobs := obs.SortedBy(func(j *env.Job) float64 {
		first := &j.Class.Frontier[h.first(j.Class)]
		return j.TimeAt(first.Speed) * first.Cost
	})
	// Each job takes its share of what the smaller ones left, which passes on
	// any surplus from rounding or from a job at its peak.
	for rank, j := range jobs {
		share := 1 - math.Pow(1-1/float64(len(jobs)-rank), power)
		part := func(free, task int) int { return int(share*float64(free) + float64(task)/2) }
		free, m := plan.Free(), j.Class.Model
		budget := job.Resources{CPUs: part(free.CPUs, m.Worker.CPUs), GPUs: part(free.GPUs, m.Worker.GPUs)}
		point := len(j.Class.Frontier) - 1
		for point > h.first(j.Class) && !budget.Holds(j.Class.Frontier[point].Demand) {
			point--
		}
		h.move(plan, j, point)
	}
	for _, j := range jobs {
		for moved := true; moved; {
			moved = h.move(plan, j, h.at[j.Index]+1)
		}
	}
}

// fitExponent returns the slope of log speed over log cost, up to the jobs' knees.
func fitExponent(jobs []*env.Job) float64 {
	rise, run := 0.0, 1e-9
	for _, j := range jobs {
		first, knee := &j.Class.Frontier[0], &j.Class.Frontier[j.Class.Knee]
		rise, run = rise+knee.LogRate-first.LogRate, run+approx.Log2(knee.Cost/first.Cost)
	}
	return min(rise/run, 0.95)
}
