// Package simulated is a cluster that exists only in memory, for trying a service without Kubernetes.
//
// It is not the simulator of package env, which carries out a plan at once and as it stands. This cluster
// behaves as Kubernetes does: jobs are objects that must be suspended and resumed, the cluster chooses
// the nodes of their pods, and the service hears of a job's speed only from the job's reports.
package simulated

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

// namespace is that of every job.
const namespace = "simulated"

// A Cluster is some nodes, and the jobs that come to them. It implements [serve.Cluster].
type Cluster struct {
	config    env.Config
	suspended bool
	clock     atomic.Uint64 // This holds the bits of a float64.
	origin    float64       // This is the time 0 of the jobs' episode.

	nodes  []serve.Node
	poolOf []int
	free   []job.Resources

	coming []job.Job
	active []*activeJob
	jcts   []float64

	mutex   sync.Mutex // This guards the fields below, and the jobs, during the service's calls.
	byUID   map[string]*activeJob
	changed bool // This tells that a job has been changed since the cluster last reacted.
}

// An activeJob is a job that has arrived, and whose end the service has not seen yet.
type activeJob struct {
	serve.Job
	trainer Trainer
}

// New returns the cluster of an episode. Its clock starts at about a time.
// If suspended is true, jobs wait to be resumed, and otherwise they start once they fit.
func New(e *Episode, start float64, suspended bool) *Cluster {
	config, jobs := e.Config, e.Jobs
	c := &Cluster{config: config, suspended: suspended, coming: jobs, byUID: map[string]*activeJob{}}
	slot := float64(config.Slot)
	start = math.Floor(start/slot) * slot
	c.setNow(start)
	c.origin = start - math.Floor(jobs[0].Submit/slot)*slot
	for number, pool := range config.AllPools() {
		for range pool.Nodes {
			node := serve.Node{}
			node.Name = fmt.Sprint("node-", len(c.nodes))
			node.Resources = pool.Node
			node.GPUType = pool.GPUType
			c.nodes = append(c.nodes, node)
			c.poolOf = append(c.poolOf, number)
			c.free = append(c.free, pool.Node)
		}
	}
	return c
}

// Now returns the cluster's time. It may be called from any goroutine.
func (c *Cluster) Now() float64 {
	return math.Float64frombits(c.clock.Load())
}

func (c *Cluster) setNow(now float64) {
	c.clock.Store(math.Float64bits(now))
}

// Look implements [serve.Cluster].
func (c *Cluster) Look() (*serve.View, error) {
	view := &serve.View{Nodes: c.nodes, Jobs: make([]serve.Job, len(c.active))}
	for i, j := range c.active {
		view.Jobs[i] = j.Job
	}
	return view, nil
}

// Change implements [serve.Cluster].
func (c *Cluster) Change(_ context.Context, o *serve.Object, to serve.Allocation) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	j := c.byUID[o.UID]
	if j == nil || j.Object != o {
		return serve.ErrOutdated
	}
	changed := *o
	changed.Wanted = to
	j.Object = &changed
	c.changed = true
	return nil
}

// Record implements [serve.Cluster]. The jobs have no owners to tell.
func (c *Cluster) Record(context.Context, *serve.Object, serve.Event) error {
	return nil
}

// submit creates the object of a job. The object names the job's true model and range, as an owner would.
func (c *Cluster) submit(source *job.Job) {
	class := source.Class
	number := uint32(len(c.jcts) + len(c.byUID))
	uid := fmt.Sprint(number)
	o := &serve.Object{
		UID: uid, Kind: "SimulatedJob", Record: *source.Record,
		UsesGPUs: class.Model.Worker.GPUs > 0, CanSelectNodes: true, TGSID: &number,
		HasFinalTerms: true, // The settings select by the columns of a trace, which the object does not have.
	}
	r := &o.Record
	if class.Min == class.Max {
		r.Elasticity = max(r.Elasticity, job.Rigid)
	}
	r.ID = namespace + "/job-" + uid
	r.Submit = c.origin + source.Submit
	r.Model = cmp.Or(r.Model, class.Model.Name)
	r.Request = class.Request.Shape
	r.MinGPUs = int32(class.Min.Workers)
	r.MaxGPUs = int32(class.Max.Workers)
	r.Work = 0
	r.Duration = 0
	if c.config.Lengths == env.Known {
		r.Duration = source.Duration * (1 + source.LengthError)
	}
	if !c.suspended {
		o.Wanted = serve.Allocation{Shape: r.Request, GPUType: c.config.AllPools()[class.Pool].GPUType}
	}
	j := &activeJob{Job: serve.Job{Object: o}}
	j.trainer = Trainer{Job: source, Name: r.ID, StatesLength: r.Duration > 0, Noise: c.config.ReportNoise}
	c.active = append(c.active, j)
	c.byUID[uid] = j
}

// end marks a job as completed at a time.
func (c *Cluster) end(j *activeJob, at float64) {
	ended := *j.Object
	ended.Outcome = serve.Completed
	ended.Ended = at
	ended.Wanted = serve.Allocation{}
	j.Object = &ended
	delete(c.byUID, j.UID)
	c.jcts = append(c.jcts, at-j.Record.Submit)
}

// dropEnded deletes the objects of the jobs that have ended.
func (c *Cluster) dropEnded() {
	c.active = slices.DeleteFunc(c.active, func(j *activeJob) bool { return j.Outcome != "" })
}
