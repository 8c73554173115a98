package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/tourney"
	"github.com/allot-sched/allot/policy"
)

// hullKnob names the switch that lets a job step over flat stretches of its frontier.
const hullKnob = "hull"

var drfKnobs = []Knob{
	{Name: hullKnob, Values: onOrOff},
	thriftyKnob,
}

// drf is dominant resource fairness (Ghodsi et al., 2011). A job's dominant share is
//
//	max(its CPUs / all CPUs, its GPUs / all GPUs)
//
// and the job with the smallest dominant share takes the next step along its frontier.
// What a step gains plays no part.
type drf struct {
	positions
	hull   bool
	shares tourney.Tree // holds the dominant share of each job that may still grow
}

func newDRF(c Constants, _ float64) policy.Policy {
	return &drf{positions: newPositions(c), hull: c.on(hullKnob)}
}

func (d *drf) Decide(obs *env.Observation, plan *env.Plan) {
	if grantPeaks(obs, plan) {
		return
	}
	d.reset(obs)
	d.shares.Reset(len(obs.Jobs))
	for i, j := range obs.Jobs {
		if d.start(plan, j) {
			d.shares.SetLowWins(i, d.share(j))
		}
	}
	for i := d.shares.Winner(); i >= 0; i = d.shares.Winner() {
		if j := obs.Jobs[i]; d.grow(plan, j) {
			d.shares.SetLowWins(i, d.share(j))
		} else {
			d.shares.Remove(i)
		}
	}
}

// share returns a job's dominant share so far, counted in GPUs.
func (d *drf) share(j *env.Job) float64 {
	return j.Class.Frontier[d.at[j.Index]].Cost
}

// grow grants a job its next step, and reports whether there is one that fits.
func (d *drf) grow(plan *env.Plan, j *env.Job) bool {
	at := d.at[j.Index]
	if d.hull && d.move(plan, j, j.Class.Frontier[at].Next) {
		return true
	}
	return d.move(plan, j, at+1)
}
