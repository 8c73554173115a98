// Package policytest checks that a policy keeps to the rules.
package policytest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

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

// NewCase returns the case of a number. Cases mix PS, all-reduce and assumed
// models, known and unknown lengths, and all the simulator's timings.
func NewCase(number uint64) Case {
	rng := seed.Rand(number)
	pick := func(values ...int) int { return values[rng.IntN(len(values))] }
	c := Case{Config: env.Config{
		Nodes: pick(1, 2, 3, 7), GPUsPerNode: pick(2, 4, 8), CPUsPerNode: pick(8, 10, 32), Slot: 60, Restart: job.Seconds(pick(0, 30, 45)), Hold: pick(1, 10),
		Lengths: []env.Lengths{env.Known, env.Unknown}[number%2],
	}}
	c.Sizer = job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: c.Config.Cluster()}
	g := traces.Generator{Jobs: pick(1, 8, 25), Arrivals: "bursty", Gap: 120, Sizes: "heavy", Typical: 200, Requests: []int{1, 1, 2}}
	g.Models = [][]string{nil, {"vgg-16", "dssm", "wlm"}, {"resnet50/256", "bert/128", "seq2seq-allreduce", "resnet-50"}}[rng.IntN(3)]
	records, err := g.Generate(c.Sizer.Models, rng)
	z := c.Sizer
	e, sizing := (&traces.Trace{Records: records}).Episode(&z)
	if err = cmp.Or(err, sizing); err != nil {
		panic(err) // every case is valid
	}
	c.Jobs = e.Jobs
	return c
}

// Play returns the results and the allocations of a policy.
func (c Case) Play(p policy.Policy) (results []env.Result, allocations []env.Allocation, err error) {
	e := env.New(c.Config)
	e.OnAllocation = func(a env.Allocation) { allocations = append(allocations, a) }
	_, err = policy.Play(e, p, c.Jobs)
	return e.Results(), allocations, err
}

// Test plays new policies on a few dozen cases. It reports the first in which a
// node is over capacity, a job is unfinished or did other work than its own, the
// observation is changed, or a second play goes differently.
func Test(newPolicy func() policy.Policy) error {
	for number := range uint64(24) {
		if err := NewCase(number).test(newPolicy); err != nil {
			return fmt.Errorf("case %d: %w", number, err)
		}
	}
	return nil
}

func (c Case) test(newPolicy func() policy.Policy) error {
	p := newPolicy()
	results, allocations, err := c.Play(policy.Func(func(obs *env.Observation, plan *env.Plan) {
		before := obs.Snapshot()
		if p.Decide(obs, plan); !reflect.DeepEqual(before, obs.Snapshot()) {
			plan.Abort(errors.New("the policy changed its observation"))
		}
	}))
	if err != nil {
		return err
	}
	for _, p := range []policy.Policy{p, newPolicy()} {
		if again, _, err := c.Play(p); err != nil || !slices.Equal(results, again) {
			return errors.Join(errors.New("a second play gave other results"), err)
		}
	}
	return errors.Join(c.CheckCapacity(allocations), c.CheckWork(results, allocations))
}

// CheckCapacity reports a moment at which a node was over capacity.
func (c Case) CheckCapacity(allocations []env.Allocation) error {
	for _, moment := range allocations {
		used := make([]job.Resources, c.Config.Nodes)
		for _, a := range allocations {
			for _, part := range a.Placement {
				if a.Start <= moment.Start && moment.Start < a.End {
					used[part.Node] = used[part.Node].Add(c.Jobs[a.Job].Class.Model.Demand(part.Shape))
				}
			}
		}
		if i := slices.IndexFunc(used, func(r job.Resources) bool { return !c.Config.Cluster().Node.Holds(r) }); i >= 0 {
			return fmt.Errorf("at %g s node %d holds %+v", moment.Start, i, used[i])
		}
	}
	return nil
}

// CheckWork reports a job that did not finish, or whose allocations do not add up to its work.
func (c Case) CheckWork(results []env.Result, allocations []env.Allocation) error {
	done := make([]float64, len(c.Jobs))
	for _, a := range allocations {
		if j := c.Jobs[a.Job]; j.Class.Allows(a.Placement.Shape()) {
			done[a.Job] += max(a.End-a.Start-float64(c.Config.Restart), 0) * j.Curve.Speed(a.Placement)
		}
	}
	for i, j := range c.Jobs {
		if !results[i].Finished || math.Abs(done[i]-j.Work) > 1e-6*j.Work {
			return fmt.Errorf("job %s did %g of its work of %g (finished: %t)", j.Record.ID, done[i], j.Work, results[i].Finished)
		}
	}
	return nil
}

// Random returns a policy that asks for random shapes, some on named nodes, and changes its mind now and then.
func Random(key uint64) policy.Func {
	return func(obs *env.Observation, plan *env.Plan) {
		rng := seed.Rand(key, uint64(obs.Now/300))
		for _, i := range rng.Perm(len(obs.Jobs)) {
			j := obs.Jobs[i]
			shape := j.Class.Min.Add(job.Shape{Workers: rng.IntN(6), PS: rng.IntN(4) * j.Class.Min.PS})
			switch rng.IntN(4) {
			case 0:
				plan.GrantOn(j, rng.IntN(len(obs.Nodes)), shape)
				plan.GrantOn(j, rng.IntN(len(obs.Nodes)), job.Shape{Workers: 1})
			case 1:
				plan.Grant(j, j.Class.Min)
			default:
				plan.Grant(j, shape)
			}
		}
	}
}
