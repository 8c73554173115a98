package experiments

import (
	"strconv"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/job"
)

// hasTrainedOnTwin reports whether a policy learned from a job that differs from j only in its request and its
// batch size. Sia's Philly workloads are Pollux's with those two tuned anew, so neither is a fair test after the other.
//
// A policy keeps only hashes of its jobs, so each likely request and batch size is tried.
// That is done only for jobs like Pollux's, which have a batch size and no length of their own.
func hasTrainedOnTwin(p *agent.Policy, j job.Job) bool {
	const mostGPUs, mostBatch = 64, 1 << 16
	twin := *j.Record
	network, size, _ := strings.Cut(twin.Model, "/")
	batch, err := strconv.Atoi(size)
	if err != nil || batch < 1 || twin.Work != 0 || twin.Duration != 0 {
		return false
	}
	for batch%2 == 0 {
		batch /= 2
	}
	for ; batch <= mostBatch; batch *= 2 {
		twin.Model = job.BatchName(network, batch)
		for twin.Request.Workers = 1; twin.Request.Workers <= mostGPUs; twin.Request.Workers++ {
			if p.TrainedOn(job.Job{Record: &twin}) {
				return true
			}
		}
	}
	return false
}
