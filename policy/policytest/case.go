package policytest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/traces"
)

// A Case is a small random cluster and its jobs.
type Case struct {
	Config env.Config
	Sizer  job.Sizer
	Jobs   []job.Job
}

// NewCase returns the case of a number. Cases mix PS, all-reduce and assumed models, and
// all the simulator's timings. Lengths are known in even cases, and unknown in odd ones.
func NewCase(number uint64) Case {
	return newCase(number, nil)
}

// NewMixedCase is like [NewCase], on a cluster of two or three GPU types. Some jobs may not use every type.
func NewMixedCase(number uint64) Case {
	rng := seed.Rand(number, 1)
	var pools []env.Pool
	for _, i := range rng.Perm(len(gpuSpeeds))[:pick(rng, 2, 3)] {
		node := job.Resources{GPUs: pick(rng, 2, 4, 8), CPUs: pick(rng, 8, 10, 32)}
		size := job.Cluster{Nodes: pick(rng, 1, 2, 3), Node: node}
		pools = append(pools, env.Pool{GPUType: gpuSpeeds[i].GPUType, Cluster: size})
	}
	return newCase(number, pools)
}

// gpuSpeeds lists the types of the mixed cases. Any two of the types include one of limitedTo.
var gpuSpeeds = []job.GPUSpeed{
	{GPUType: "t4", Factor: 0.5},
	{GPUType: "v100", Factor: 1},
	{GPUType: "a100", Factor: 2.3},
}

const limitedTo = "t4|v100"

func newCase(number uint64, pools []env.Pool) Case {
	rng := seed.Rand(number)
	config := env.Config{
		Nodes:       pick(rng, 1, 2, 3, 7),
		GPUsPerNode: pick(rng, 2, 4, 8),
		CPUsPerNode: pick(rng, 8, 10, 32),
		Slot:        60,
		Restart:     pick[job.Seconds](rng, 0, 30, 45),
		Hold:        pick(rng, 1, 10),
		Lengths:     env.Known,
		Pools:       pools,
	}
	if number%2 == 1 {
		config.Lengths = env.Unknown
	}
	psModels := []string{"vgg-16", "dssm", "wlm"}
	mixedModels := []string{"resnet50/256", "bert/128", "seq2seq-allreduce", "resnet-50"}
	generator := traces.Generator{
		Jobs:     pick(rng, 1, 8, 25),
		Arrivals: "bursty",
		Gap:      120,
		Sizes:    "heavy",
		Typical:  200,
		Requests: []int{1, 1, 2},
		Models:   pick(rng, nil, psModels, mixedModels),
	}
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: config.Cluster()}
	if len(pools) > 0 {
		sizer.Pools = pools
		sizer.GPUSpeeds = gpuSpeeds
	}
	c := Case{Config: config, Sizer: sizer}

	// Every case is valid, so an error here is a bug.
	records, err := generator.Generate(sizer.Models, rng)
	if err != nil {
		panic(err)
	}
	for i := 3; i < len(records) && len(pools) > 0; i += 4 {
		records[i].AllowedGPUTypes = limitedTo
	}
	trace := traces.Trace{Records: records}
	episode, err := trace.Episode(&sizer)
	if err != nil {
		panic(err)
	}
	c.Jobs = episode.Jobs
	return c
}

func pick[T any](rng *rand.Rand, values ...T) T {
	return values[rng.IntN(len(values))]
}

// Play returns the results and the allocations of a policy.
func (c Case) Play(p policy.Policy) ([]env.Result, []env.Allocation, error) {
	var allocations []env.Allocation
	e := env.New(c.Config)
	e.OnAllocation = func(a env.Allocation) {
		allocations = append(allocations, a)
	}
	_, err := policy.Play(e, p, c.Jobs)
	return e.Results(), allocations, err
}

// CheckCapacity reports a moment at which a node was over capacity, or a job had nodes of two GPU types.
func (c Case) CheckCapacity(allocations []env.Allocation) error {
	nodes := c.Config.Settings().Nodes
	for _, first := range allocations {
		moment := first.Start
		for _, part := range first.Placement {
			if nodes[part.Node].GPUType != nodes[first.Placement[0].Node].GPUType {
				return fmt.Errorf("at %g s a job has nodes of two GPU types", moment)
			}
		}
		used := make([]job.Resources, len(nodes))
		for _, a := range allocations {
			if moment < a.Start || a.End <= moment {
				continue
			}
			for _, part := range a.Placement {
				used[part.Node] = used[part.Node].Add(c.Jobs[a.Job].Class.Model.Demand(part.Shape))
			}
		}
		for i, node := range nodes {
			if !node.Holds(used[i]) {
				return fmt.Errorf("at %g s node %d holds %+v", moment, i, used[i])
			}
		}
	}
	return nil
}

// CheckWork reports a job that did not finish, or whose allocations do not add up to its work.
func (c Case) CheckWork(results []env.Result, allocations []env.Allocation) error {
	done := make([]float64, len(c.Jobs))
	for _, a := range allocations {
		j := c.Jobs[a.Job]
		pool := c.Config.PoolOf(a.Placement)
		class := j.ClassIn(pool)
		if class == nil {
			return fmt.Errorf("job %s ran on a GPU type that it may not use", j.Record.ID)
		}
		if class.Allows(a.Placement.Shape()) {
			working := max(a.End-a.Start-float64(c.Config.Restart), 0)
			done[a.Job] += working * j.CurveIn(pool).Speed(a.Placement)
		}
	}
	for i, j := range c.Jobs {
		if !results[i].Finished || math.Abs(done[i]-j.Work) > 1e-6*j.Work {
			return fmt.Errorf("job %s did %g of its work of %g (finished: %t)",
				j.Record.ID, done[i], j.Work, results[i].Finished)
		}
	}
	return nil
}
