package heuristic

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy"
)

// The defaults are those of Pollux's evaluation.
var tiresiasKnobs = []Knob{
	// A job leaves the first queue when it has had this many GPU-seconds.
	{
		Name:    "threshold",
		Default: 57600,
		Values:  []float64{1, 10, 50, 200, 900, 3250, 14400, 57600, 180e3, 720e3, 2880e3, 12e6, 1e9},
	},
	{Name: "queues", Default: 2, Values: []float64{1, 2, 3, 6, 10, 20}},
	// Within a queue, running jobs go before waiting ones.
	{Name: "running-first", Values: onOrOff},
	// Within a queue, jobs go in order of remaining service, and not of arrival.
	{Name: "by-remaining", Values: onOrOff},
}

// thresholdGrowth is the ratio of each queue's threshold to that of the queue before.
const thresholdGrowth = 4

// tiresias is discretised least attained service (Gu et al., 2019). A job moves from
// queue k to queue k+1 when the GPU-seconds that it has had reach
//
//	threshold * 4**(k-1)
//
// The queues are served in order, and each job at its request.
type tiresias struct {
	threshold    float64
	queues       float64
	runningFirst float64 // 0 or 1
	byRemaining  float64 // 0 or 1
}

func newTiresias(c Constants, _ float64) policy.Policy {
	return &tiresias{
		threshold:    c["threshold"],
		queues:       c["queues"],
		runningFirst: c["running-first"],
		byRemaining:  c["by-remaining"],
	}
}

func (t *tiresias) Decide(obs *env.Observation, plan *env.Plan) {
	grantRequests(obs, plan, obs.SortedBy(t.place))
}

// place returns a job's place in the order of service. A queue counts 2, waiting counts 1
// and remaining service counts less than 1, so that each term only breaks the ties of the
// one before.
func (t *tiresias) place(j *env.Job) float64 {
	queue := 1.0
	for threshold := t.threshold; queue < t.queues && j.Service >= threshold; threshold *= thresholdGrowth {
		queue++
	}
	remaining := remainingService(j)
	place := 2*queue + t.byRemaining*remaining/(remaining+t.threshold)
	if !j.Running() {
		place += t.runningFirst
	}
	return place
}
