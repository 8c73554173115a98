// Package marginal finds, for each job of an episode that has been played, the marginal value of its work:
// how far the total JCT would fall if the job had one second less to do at its peak speed. That is the
// costate of optimal control, and one backward pass over the episode gives it for every job.
//
// Let r(k) be a job's share of its peak speed at a cost of k GPUs. At some moment, let H(c) be the greatest
// sum of value * r that the other jobs can get from c GPUs, and let C be the whole cluster. To hold k GPUs for
// a second then costs the other jobs
//
//	rent(k) = H(C) - H(C-k)
//
// A job with less to do finishes sooner, which saves its own time and its rent. So when it finishes,
//
//	value = the least (1 + rent(k)) / r(k) of any k
//
// Every other job that is present finishes later, so the pass has already found its value.
//
// The values know nothing of restarts, nor of what running a job reveals about its length.
package marginal

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// Price returns the rent of one GPU-second at which the work of a class's jobs has a value. That is the λ for which
//
//	value = the least (1 + λ*k) / r(k) of any k
func Price(c *job.Class, value float64) float64 {
	price := 0.0
	for k := c.Thriftiest; k < len(c.Frontier); k = c.Frontier[k].Next {
		point := &c.Frontier[k]
		price = max(price, (value*point.Rate-1)/point.Cost)
	}
	return price
}

// Values returns the marginal value of each job of an episode, on a cluster of so many GPUs.
// With several pools, every job is taken to run in its preferred one, in whose GPUs the cluster is counted.
func Values(jobs []job.Job, results []env.Result, gpus float64) []float64 {
	order := make([]int, len(jobs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(results[b].Finish, results[a].Finish), b-a)
	})

	values := make([]float64, len(jobs))
	m := market{capacity: gpus}
	for _, i := range order {
		m.clear(results[i].Finish)
		values[i] = m.valueAtFinish(jobs[i].Class)
		m.offer(&jobs[i], values[i])
	}
	return values
}

// valueAtFinish returns the value of the work of a job that finishes now.
func (m *market) valueAtFinish(c *job.Class) float64 {
	value := math.Inf(1)
	for k := c.Thriftiest; k < len(c.Frontier); k = c.Frontier[k].Next {
		point := &c.Frontier[k]
		value = min(value, (1+m.rent(point.Cost))/point.Rate)
	}
	return value
}
