package env

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/allot-sched/allot/job"
)

// Restore returns a simulator in the state of a snapshot, whose nodes replace
// those of the settings and of the sizer. Fill in its plan, then call [Env.Place].
func Restore(c Config, z job.Sizer, s *Snapshot) (*Env, *Observation, error) {
	nodes, names := make([]job.Resources, len(s.Nodes)), make([]string, len(s.Nodes))
	for i, n := range s.Nodes {
		if nodes[i], names[i] = n.Resources, cmp.Or(n.Name, strconv.Itoa(i)); !n.Holds(job.Resources{}) {
			return nil, nil, fmt.Errorf("node %.60q has a negative capacity", n.Name)
		}
	}
	most := largest(nodes)
	c.Nodes, c.GPUsPerNode, c.CPUsPerNode = len(nodes), most.GPUs, max(most.CPUs, 1)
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
