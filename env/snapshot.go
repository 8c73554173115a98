package env

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/job"
)

// A Snapshot is an observation as JSON: the state of a real cluster to decide
// on, or of the simulator for a scheduler in another process.
type Snapshot struct {
	Now   float64    `json:"now_s"`
	Nodes []Node     `json:"nodes"`
	Jobs  []JobState `json:"jobs"`

	// Finished lists recent jobs, oldest first. With unknown lengths, it informs
	// the guess for each job that has no remaining_s.
	Finished []FinishedJob `json:"finished,omitempty"`

	// These inform other schedulers, and [Restore] ignores them.
	Slot    float64 `json:"slot_s,omitempty"`
	Restart float64 `json:"restart_s,omitempty"`

	// Decision is what the simulator then chose, in a recorded snapshot.
	Decision *Decision `json:"decision,omitempty"`
}

// A Node is a machine and its capacity.
type Node struct {
	Name string `json:"name"`
	job.Resources
}

// A JobState is a job in a snapshot. The fields are those of [job.Record] and [Job].
type JobState struct {
	ID      string    `json:"id"`
	Model   string    `json:"model,omitempty"`
	User    string    `json:"user,omitempty"`
	Request job.Shape `json:"request,omitzero"`
	MinGPUs int32     `json:"min_gpus,omitempty"`
	MaxGPUs int32     `json:"max_gpus,omitempty"`

	Submit      float64 `json:"submit_s"`
	Remaining   float64 `json:"remaining_s,omitempty"`
	Done        float64 `json:"done_s,omitempty"`
	Service     float64 `json:"service_gpu_s,omitempty"`
	RunTime     float64 `json:"run_s,omitempty"`
	Progressed  float64 `json:"progressed_s,omitempty"`
	Ready       float64 `json:"ready_s,omitempty"`
	Starts      int     `json:"starts,omitempty"`
	MostWorkers int     `json:"most_workers,omitempty"`
	Similar     History `json:"similar,omitzero"`

	WorkerNodes []string `json:"worker_nodes,omitempty"`
	PSNodes     []string `json:"ps_nodes,omitempty"`
	Speed       float64  `json:"speed,omitempty"`

	Options  *Options        `json:"options,omitempty"`  // ignored by [Restore]
	Manifest json.RawMessage `json:"manifest,omitempty"` // for those who patch Kubernetes objects
}

// A FinishedJob is one from which to guess the lengths of others.
type FinishedJob struct {
	Model    string    `json:"model,omitempty"`
	User     string    `json:"user,omitempty"`
	Request  job.Shape `json:"request,omitzero"`
	Duration float64   `json:"duration_s"` // at its request
}

// Options tell another scheduler what a job can be given.
type Options struct {
	Request     job.Shape     `json:"request"`
	Min         job.Shape     `json:"min"`
	Max         job.Shape     `json:"max"`
	WorkerNeeds job.Resources `json:"worker_needs"`
	PSNeeds     job.Resources `json:"ps_needs"`
	Frontier    []Option      `json:"frontier"`
}

// An Option is a frontier point.
type Option struct {
	job.Shape
	job.Resources
	Speed float64 `json:"speed"`
}

// A Decision answers a snapshot. A job that it leaves out gets nothing.
type Decision struct {
	Jobs []Assignment `json:"jobs"`
}

// An Assignment is one job's shape and, optionally, the node of each task.
type Assignment struct {
	ID string `json:"id"`
	job.Shape
	WorkerNodes []string `json:"worker_nodes,omitempty"`
	PSNodes     []string `json:"ps_nodes,omitempty"`
	Changed     bool     `json:"changed,omitempty"` // from the snapshot
}

func (o *Observation) nodeName(node int) string {
	if o.names != nil {
		return o.names[node]
	}
	return strconv.Itoa(node)
}

func (o *Observation) assignment(j *Job) Assignment {
	a := Assignment{ID: j.ID, Shape: j.Held.Shape, Changed: j.movedIn == o.round}
	workers, ps := j.Placement.Nodes()
	for _, node := range workers {
		a.WorkerNodes = append(a.WorkerNodes, o.nodeName(node))
	}
	for _, node := range ps {
		a.PSNodes = append(a.PSNodes, o.nodeName(node))
	}
	return a
}

// Decision returns where every job is.
func (o *Observation) Decision() *Decision {
	d := &Decision{Jobs: make([]Assignment, len(o.Jobs))}
	for i, j := range o.Jobs {
		d.Jobs[i] = o.assignment(j)
	}
	return d
}

// Snapshot returns a copy of the observation.
func (o *Observation) Snapshot() *Snapshot {
	s := &Snapshot{Now: o.Now, Slot: o.Slot, Restart: o.Restart}
	for node, capacity := range o.Nodes {
		s.Nodes = append(s.Nodes, Node{o.nodeName(node), capacity})
	}
	for _, j := range o.Jobs {
		r, c, a := j.source.Record, j.Class, o.assignment(j)
		options := &Options{Request: c.Request.Shape, Min: c.Min, Max: c.Max, WorkerNeeds: c.Model.Worker, PSNeeds: c.Model.PS}
		for _, p := range c.Frontier {
			options.Frontier = append(options.Frontier, Option{p.Shape, p.Demand, p.Speed})
		}
		s.Jobs = append(s.Jobs, JobState{
			ID: j.ID, Model: r.Model, User: j.User, Request: r.Request, MinGPUs: r.MinGPUs, MaxGPUs: r.MaxGPUs,
			Submit: j.Submit, Remaining: j.Remaining, Done: j.Done, Service: j.Service, RunTime: j.RunTime,
			Progressed: j.Progressed, Ready: j.Ready, Starts: j.Starts, MostWorkers: j.MostWorkers, Similar: j.Similar,
			WorkerNodes: a.WorkerNodes, PSNodes: a.PSNodes, Speed: j.Held.Speed, Options: options,
		})
	}
	return s
}

// nodeNumbers finds nodes by name.
type nodeNumbers map[string]int

func (o *Observation) nodeNumbers() nodeNumbers {
	numbers := make(nodeNumbers, len(o.Nodes))
	for node := range o.Nodes {
		numbers[o.nodeName(node)] = node
	}
	return numbers
}

func (numbers nodeNumbers) placement(workers, ps []string) (p job.Placement, err error) {
	for i, name := range slices.Concat(workers, ps) {
		node, ok := numbers[name]
		if !ok {
			return nil, fmt.Errorf("there is no node %.60q", name)
		}
		if i < len(workers) {
			p = p.With(node, job.Shape{Workers: 1})
		} else {
			p = p.With(node, job.Shape{PS: 1})
		}
	}
	return p, nil
}

// Fill grants a decision, in its order, and says why if it is infeasible.
func (d *Decision) Fill(o *Observation, plan *Plan) error {
	jobs, numbers := make(map[string]*Job, len(o.Jobs)), o.nodeNumbers()
	for _, j := range o.Jobs {
		jobs[j.ID] = j
	}
	for _, a := range d.Jobs {
		j := jobs[a.ID]
		if j == nil {
			return fmt.Errorf("job %.60q is not in the snapshot, or is answered twice", a.ID)
		}
		delete(jobs, a.ID)
		if err := a.grant(j, plan, numbers); err != nil {
			return fmt.Errorf("job %.60q: %w", a.ID, err)
		}
	}
	return nil
}

func (a Assignment) grant(j *Job, plan *Plan, numbers nodeNumbers) error {
	placement, err := numbers.placement(a.WorkerNodes, a.PSNodes)
	switch {
	case err != nil:
		return err
	case len(placement) > 0 && placement.Shape() != a.Shape:
		return fmt.Errorf("it gets %v, but nodes are named for %v", a.Shape, placement.Shape())
	case a.Shape != job.Shape{} && !j.Class.Allows(a.Shape):
		return fmt.Errorf("%v is outside its range of %v to %v", a.Shape, j.Class.Min, j.Class.Max)
	case len(placement) == 0 && !plan.Grant(j, a.Shape):
		return fmt.Errorf("%v exceed the cluster's capacity: only %d GPUs and %d CPUs are left", a.Shape, plan.Free().GPUs, plan.Free().CPUs)
	}
	for _, part := range placement {
		if !plan.GrantOn(j, part.Node, part.Shape) {
			return fmt.Errorf("%v exceed the capacity left on node %d", part.Shape, part.Node)
		}
	}
	return nil
}

// Restore returns a simulator in the state of a snapshot, whose nodes replace
// those of the settings and of the sizer. Fill in its plan, then call [Env.Place].
func Restore(c Config, z job.Sizer, s *Snapshot) (*Env, *Observation, error) {
	nodes, names := make([]job.Resources, len(s.Nodes)), make([]string, len(s.Nodes))
	for i, n := range s.Nodes {
		if nodes[i], names[i] = n.Resources, cmp.Or(n.Name, strconv.Itoa(i)); !n.Holds(job.Resources{}) {
			return nil, nil, fmt.Errorf("node %.60q has a negative capacity", n.Name)
		}
	}
	c.Nodes, c.GPUsPerNode, c.CPUsPerNode = len(nodes), largest(nodes).GPUs, max(largest(nodes).CPUs, 1)
	if err := c.Validate(); err != nil {
		return nil, nil, fmt.Errorf("the snapshot's nodes: %w", err)
	}
	e := newEnv(c, nodes)
	e.obs.Now, e.obs.names, e.slot = s.Now, names, e.boundary(s.Now)
	numbers := e.obs.nodeNumbers()
	if len(numbers) < len(nodes) {
		return nil, nil, errors.New("two nodes have the same name")
	}
	states := make([]*JobState, len(s.Jobs))
	for i := range states {
		states[i] = &s.Jobs[i]
	}
	slices.SortStableFunc(states, func(a, b *JobState) int { return cmp.Compare(a.Submit, b.Submit) })
	e.jobs, e.results = make([]job.Job, len(states)), make([]Result, len(states))
	z.Cluster = c.Cluster()
	for _, f := range s.Finished {
		c := e.archive.enrol(&job.Record{Model: f.Model, User: f.User, Request: f.Request})
		e.archive.finish(&c, max(f.Duration, 1))
	}
	ids := make(map[string]bool, len(states))
	for _, state := range states {
		if state.ID == "" || ids[state.ID] {
			return nil, nil, fmt.Errorf("job %.60q: every job needs an id of its own", state.ID)
		}
		ids[state.ID] = true
		if err := e.restoreJob(state, &z, numbers); err != nil {
			return nil, nil, fmt.Errorf("job %.60q: %w", state.ID, err)
		}
	}
	for _, j := range e.obs.Jobs {
		if j.Remaining == 0 {
			j.Remaining, j.Similar = e.archive.guess(j.career, j.Done)
		}
	}
	return e, &e.obs, nil
}

func (e *Env) restoreJob(s *JobState, z *job.Sizer, numbers nodeNumbers) (err error) {
	switch {
	case min(s.Remaining, s.Done, s.Service, s.RunTime, s.Speed, s.Similar.Typical, s.Similar.Spread) < 0,
		min(s.Request.Workers, s.Request.PS, s.Starts, s.Similar.Jobs) < 0:
		return errors.New("a count or a length is negative")
	case s.Submit > e.obs.Now+1e-6:
		return errors.New("its submit_s is after now_s")
	case e.obs.LengthsKnown && s.Remaining == 0:
		return errors.New("it has no remaining_s; give one, or use a policy trained with --lengths unknown")
	}
	record := &job.Record{ID: s.ID, Model: s.Model, User: s.User, Submit: s.Submit, Request: s.Request, MinGPUs: s.MinGPUs, MaxGPUs: s.MaxGPUs}
	if e.jobs[e.arrived], err = z.Size(record); err != nil {
		return err
	}
	j := e.admitNext()
	j.Index, j.Remaining, j.Done, j.Service, j.RunTime = j.seq, s.Remaining, s.Done, s.Service, s.RunTime
	j.Progressed, j.Ready, j.Starts, j.MostWorkers, j.Similar = max(s.Progressed, s.Submit), s.Ready, s.Starts, s.MostWorkers, s.Similar
	if !e.obs.LengthsKnown {
		e.archive.progress(&j.career, j.Done)
	}
	if j.Placement, err = numbers.placement(s.WorkerNodes, s.PSNodes); err != nil {
		return err
	}
	if !fits(e.pool.free, j.Class.Model, j.Placement) {
		return errors.New("with it, a node is over capacity; a worker takes one GPU, and tasks of PS models two CPUs")
	}
	e.pool.take(j.Class.Model, j.Placement)
	if j.hold(s.Speed); j.Running() && s.Progressed == 0 && s.Ready == 0 {
		j.Progressed = e.obs.Now
	}
	return nil
}
