package env

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/job"
)

// Restore returns a simulator in the state of a snapshot, whose nodes replace
// those of the settings and of the sizer. Fill in its plan, then call [Env.Place].
//
// A job that is pinned, or that has a fault, is set aside: the policy sees neither
// the job nor the resources that it holds, and the decision leaves it as it is.
// Only a fault in the snapshot as a whole is an error.
func Restore(c Config, z job.Sizer, s *Snapshot) (*Env, *Observation, error) {
	r := restorer{snapshot: s, config: c}
	if err := r.readNodes(); err != nil {
		return nil, nil, err
	}
	r.simulated = job.Sizer{Sizing: z.Sizing, Models: z.Models, Cluster: r.config.Cluster()}
	r.real = r.simulated.ForRealJobs()
	entries := r.fitOnNodes(r.readJobs())

	e := newEnv(r.config, r.nodes)
	e.obs.Now = s.Now
	e.obs.names = r.names
	e.obs.setAside = r.setAside
	e.slot = e.boundary(s.Now)
	e.keepPlacements = s.KeepPlacements
	for _, f := range s.Finished {
		finished := e.archive.enrol(&job.Record{Model: f.Model, User: f.User, Request: f.Request})
		e.archive.finish(&finished, max(f.Duration, 1))
	}
	e.results = make([]Result, len(entries))
	for _, entry := range entries {
		e.jobs = append(e.jobs, entry.job)
	}
	allStated := true
	for _, entry := range entries {
		j := e.restoreJob(entry)
		allStated = allStated && j.Stated
	}
	for _, j := range e.obs.Jobs {
		if j.Remaining == 0 {
			j.Remaining, j.Similar = e.archive.guess(j.career, j.Done)
		}
	}
	e.obs.LengthsKnown = e.obs.LengthsKnown || allStated
	return e, &e.obs, nil
}

// A restorer checks the nodes and jobs of one snapshot.
type restorer struct {
	snapshot        *Snapshot
	config          Config
	simulated, real job.Sizer

	names    []string
	numbers  nodeNumbers
	total    job.Resources
	nodes    []job.Resources // Nodes holds each node's capacity, less what jobs that are set aside hold.
	free     []job.Resources
	setAside []Assignment
}

// An entry is a job of a snapshot that has passed the checks so far.
type entry struct {
	state     *JobState
	job       job.Job
	placement job.Placement
}

func (r *restorer) readNodes() error {
	s := r.snapshot
	if len(s.Nodes) == 0 {
		return errors.New("it has no nodes")
	}
	r.numbers = make(nodeNumbers, len(s.Nodes))
	for i, n := range s.Nodes {
		name := cmp.Or(n.Name, strconv.Itoa(i))
		if !n.Holds(job.Resources{}) {
			return fmt.Errorf("node %.60q has a negative capacity", name)
		}
		if _, taken := r.numbers[name]; taken {
			return fmt.Errorf("two nodes have the name %.60q", name)
		}
		r.numbers[name] = i
		r.names = append(r.names, name)
		r.nodes = append(r.nodes, n.Resources)
		r.total = r.total.Add(n.Resources)
	}
	r.free = slices.Clone(r.nodes)
	most := largest(r.nodes)
	r.config.Nodes = len(r.nodes)
	r.config.GPUsPerNode = most.GPUs
	r.config.CPUsPerNode = max(most.CPUs, 1)
	if err := r.config.Validate(); err != nil {
		return fmt.Errorf("the snapshot's nodes: %w", err)
	}
	if math.Abs(s.Now) > latestTime {
		return fmt.Errorf("its now_s is %g; write it in seconds", s.Now)
	}
	return nil
}

// latestTime is far in the future as Unix seconds, and long past as Unix milliseconds.
const latestTime = 1e11

// readJobs returns the jobs that have no fault, in order of submission.
func (r *restorer) readJobs() (entries []entry) {
	uses := make(map[string]int, len(r.snapshot.Jobs))
	for i := range r.snapshot.Jobs {
		uses[r.snapshot.Jobs[i].ID]++
	}
	for i := range r.snapshot.Jobs {
		state := &r.snapshot.Jobs[i]
		entry, err := r.readJob(state)
		if state.Err == nil && (state.ID == "" || uses[state.ID] > 1) {
			err = errors.New("every job needs an id of its own")
		}
		if err != nil || state.Pinned {
			r.putAside(state, err)
		} else {
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.state.Submit, b.state.Submit) })
	return entries
}

func (r *restorer) readJob(s *JobState) (e entry, err error) {
	if err := r.check(s); err != nil {
		return e, err
	}
	sizer := &r.real
	if s.Simulated() {
		sizer = &r.simulated
	}
	e.state = s
	e.job, err = sizer.Size(&job.Record{
		ID: s.ID, Model: s.Model, User: s.User, Submit: s.Submit,
		Request: s.Request, MinGPUs: s.MinGPUs, MaxGPUs: s.MaxGPUs,
		PodSize: s.PodSize, FewestWorkers: s.FewestWorkers,
	})
	if err != nil {
		return e, err
	}
	model := e.job.Class.Model
	if least := model.Demand(e.job.Class.Min); !r.total.Holds(least) {
		return e, fmt.Errorf("%w: it needs at least %d GPUs and %d CPUs", job.ErrTooLarge, least.GPUs, least.CPUs)
	}
	e.placement, err = r.numbers.placement(model, s.WorkerNodes, s.PSNodes)
	return e, err
}

func (r *restorer) check(s *JobState) error {
	leastLength := min(s.Remaining, s.Done, s.Service, s.RunTime, s.Speed, s.Similar.Typical, s.Similar.Spread)
	leastCount := min(s.Request.Workers, s.Request.PS, int(s.MinGPUs), int(s.MaxGPUs), s.Starts, s.Similar.Jobs)
	largest := max(s.Remaining, s.Done, s.RunTime, s.Similar.Typical, s.Similar.Spread, s.Progressed, s.Ready, -s.Submit)
	switch {
	case s.Err != nil:
		return s.Err
	case leastLength < 0 || leastCount < 0:
		return errors.New("a count or a length is negative")
	case s.Submit > r.snapshot.Now+1e-6:
		return errors.New("its submit_s is after now_s")
	case largest > latestTime && !s.Simulated() || s.Speed > 1e30:
		return errors.New("a time, a length or its speed is too large to be true; write times in seconds")
	case r.config.Lengths == Known && s.Remaining == 0:
		return errors.New("it has no remaining_s; give one, or use a policy trained with `lengths: unknown`")
	}
	return nil
}

// fitOnNodes returns the jobs whose tasks fit on the nodes that they name.
func (r *restorer) fitOnNodes(entries []entry) []entry {
	return slices.DeleteFunc(entries, func(e entry) bool {
		model := e.job.Class.Model
		if !fits(r.free, model, e.placement) {
			r.putAside(e.state, errOverCapacity)
			return true
		}
		for _, part := range e.placement {
			r.free[part.Node] = r.free[part.Node].Sub(model.Demand(part.Shape))
		}
		return false
	})
}

var errOverCapacity = errors.New(
	"with it, a node is over capacity; a worker takes one GPU, and a task of a PS model takes two CPUs")

// putAside leaves a job as it is, and keeps what it holds from the other jobs.
func (r *restorer) putAside(s *JobState, fault error) {
	a := Assignment{ID: s.ID, WorkerNodes: s.WorkerNodes, PSNodes: s.PSNodes}
	a.Shape = job.Shape{Workers: len(s.WorkerNodes), PS: len(s.PSNodes)}
	if fault != nil {
		a.Error = fault.Error()
	}
	r.setAside = append(r.setAside, a)

	worker, ps := job.Resources{GPUs: 1}, job.Resources{CPUs: 2}
	if model, err := r.real.Models.Find(s.Model); err == nil {
		worker, ps = model.Worker, model.PS
	}
	r.reserve(s.WorkerNodes, worker)
	r.reserve(s.PSNodes, ps)
}

// reserve takes a task's demand, or what is left, from each of the named nodes that exists.
func (r *restorer) reserve(names []string, demand job.Resources) {
	for _, name := range names {
		if node, ok := r.numbers[name]; ok {
			free := r.free[node]
			taken := job.Resources{CPUs: min(demand.CPUs, free.CPUs), GPUs: min(demand.GPUs, free.GPUs)}
			r.free[node] = free.Sub(taken)
			r.nodes[node] = r.nodes[node].Sub(taken)
		}
	}
}

func (e *Env) restoreJob(entry entry) *Job {
	s, j := entry.state, e.admitNext()
	j.Index = j.seq
	j.Remaining, j.Done = s.Remaining, s.Done
	j.Stated = s.Remaining > 0 && !s.Simulated()
	j.Service, j.RunTime = s.Service, s.RunTime
	j.Progressed = max(s.Progressed, s.Submit)
	j.Ready = s.Ready
	j.Starts = s.Starts
	j.MostWorkers = s.MostWorkers / j.Class.Model.WorkersPerPod()
	j.Similar = s.Similar
	if !e.obs.LengthsKnown {
		e.archive.progress(&j.career, j.Done)
	}
	j.Placement = entry.placement
	e.pool.take(j.Class.Model, j.Placement)
	j.hold(s.Speed)
	if j.Running() && s.Progressed == 0 && s.Ready == 0 {
		j.Progressed = e.obs.Now
	}
	return j
}
