package cluster

import (
	"slices"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/job"
)

// This file has the events that only a live cluster needs. Such a cluster chooses nodes by
// itself, shares them with other work, and outlives the process that schedules it.

// A Holding is what a job has on a live cluster, or is about to get there.
type Holding struct {
	Job   Handle
	Pool  int
	Shape job.Shape

	// Placement has the nodes of the whole shape. It is empty if the cluster has not chosen them yet.
	Placement job.Placement
}

// Align makes the state agree with a live cluster. For each node, reserved has what is not for the state's
// jobs. Each job gets its holding, and a job with no holding gets nothing. None of this counts as a restart.
//
// A job whose placement is empty, or is one that the state cannot express, gets its shape on any nodes of
// its pool. Align returns the jobs for which there is no room even so. They hold nothing.
func (s *State) Align(reserved []job.Resources, holdings []Holding) (misfits []Handle) {
	s.tidy()
	s.observed = false
	s.moving = s.moving[:0]
	for _, e := range s.jobs {
		e.charge(s.uncharged)
		s.lift(e)
	}
	s.uncharged = 0
	s.nodes.reserveAll(reserved)

	for _, h := range holdings {
		s.takePlacement(s.byHandle[h.Job], h)
	}
	for _, h := range holdings {
		e := s.byHandle[h.Job]
		if len(e.next) > 0 || h.Shape == (job.Shape{}) {
			continue
		}
		if option := e.optionIn(h.Pool); option < 0 || !s.pack(e, option, h.Shape) {
			misfits = append(misfits, h.Job)
		}
	}
	for _, e := range s.moving {
		e.moving = false
		if !slices.Equal(e.next, e.Placement) {
			e.adoptNext()
		}
	}
	return misfits
}

// reserveAll sets what is reserved on each node, while no job holds anything.
func (t *nodeTable) reserveAll(reserved []job.Resources) {
	for node, held := range reserved {
		t.reserved[node] = atMost(atLeastZero(held), t.list[node].Resources)
		capacity := t.list[node].Sub(t.reserved[node])
		if capacity != t.capacity[node] {
			t.setCapacity(node, capacity)
		}
	}
}

// takePlacement gives a lifted job exactly the placement of its holding, if that is in the pool and fits.
func (s *State) takePlacement(e *entry, h Holding) {
	option := e.optionIn(h.Pool)
	outside := func(part job.Part) bool { return s.nodes.poolOf[part.Node] != h.Pool }
	if option < 0 || slices.ContainsFunc(h.Placement, outside) {
		return
	}
	if class := e.classes[option]; fits(s.nodes.free, class.Model, h.Placement) {
		e.next = append(e.next, h.Placement...)
		e.nextOption = option
		s.nodes.take(class, e.next)
	}
}

// adoptNext gives a job its next placement as one that the job has already.
func (e *entry) adoptNext() {
	e.takeNext()
	if e.Running() {
		e.Starts = max(e.Starts, 1)
		e.MostWorkers = max(e.MostWorkers, e.Held.Workers)
	}
}

// Withdraw removes a job that has not ended, and frees what the job held. The estimator learns nothing from it.
func (s *State) Withdraw(h Handle) {
	s.remove(s.byHandle[h])
}

// A Past is what a state has counted for a job. The fields are those of [Job].
type Past struct {
	Service     float64 `json:"service_gpu_s,omitempty"`
	RunTime     float64 `json:"run_s,omitempty"`
	Progressed  float64 `json:"progressed_s,omitempty"`
	Ready       float64 `json:"ready_s,omitempty"`
	Starts      int     `json:"starts,omitempty"`
	MostWorkers int     `json:"most_workers,omitempty"`

	// Restarts has the times of the restarts that count against [Rules.RestartsPerDay].
	Restarts []float64 `json:"restarts_s,omitempty"`

	// TurnEnds is the end of the latest turn that [Rules.MaxWait] gave the job.
	TurnEnds float64 `json:"turn_ends_s,omitempty"`
}

// Past returns a copy of a job's past.
func (s *State) Past(h Handle) Past {
	e := s.byHandle[h]
	return Past{
		Service: e.Service, RunTime: e.RunTime, Progressed: e.Progressed, Ready: e.Ready,
		Starts: e.Starts, MostWorkers: e.MostWorkers, Restarts: slices.Clone(e.restartTimes), TurnEnds: e.turnEnds,
	}
}

// SetPast gives a job the past that it had in another state, or earlier in this one.
// Of the restarts, it keeps only the latest, as many as this state's rules allow in a day.
func (s *State) SetPast(h Handle, p Past) {
	e := s.byHandle[h]
	e.Service = p.Service
	e.RunTime = p.RunTime
	e.Progressed = max(p.Progressed, e.Submit)
	e.Ready = p.Ready
	e.Starts = p.Starts
	e.MostWorkers = p.MostWorkers
	e.restartTimes = e.restartTimes[:0]
	for _, time := range slices.Sorted(slices.Values(p.Restarts)) {
		s.countRestart(e, min(time, s.now))
	}
	e.turnEnds = p.TurnEnds
	s.staysEnd = max(s.staysEnd, e.turnEnds)
	s.earliestProgress = min(s.earliestProgress, e.Progressed)
	e.markChanged()
	s.observed = false
}

// RecallFinished tells the estimator of a job that is not in the state, and has ended after so much work.
func (s *State) RecallFinished(d Description, submit, length float64) {
	s.tidy()
	e := s.newEntry() // The entry only lends its handle.
	s.estimator.Submitted(e.handle, &Spec{Description: d, Submit: submit})
	s.estimator.Finished(e.handle, length)
	s.unused = append(s.unused, e)
}

// RecallReport tells a job's tracker what the job measured earlier, in a pool and on the report's placement.
func (s *State) RecallReport(h Handle, pool int, r speeds.Report) {
	e := s.byHandle[h]
	r.Option = e.optionIn(pool)
	if e.tracker == nil || r.Option < 0 {
		return
	}
	// A tracker believes a surprising report only when the next one bears it out.
	e.tracker.Report(&r)
	e.tracker.Report(&r)
	e.followTracker()
}

// NodePools are the pools that the nodes of a real cluster make.
type NodePools struct {
	pools snapshotPools
}

// GroupNodes puts nodes in pools by their GPU types, and gives all nodes of a pool one spelling of the type.
func GroupNodes(nodes []Node) (*NodePools, error) {
	pools, err := groupNodes(nodes)
	return &NodePools{pools: pools}, err
}

// List returns the pools. The nodes of each count as being as large as its largest.
func (p *NodePools) List() []job.Pool {
	return p.pools.list
}

// Of returns the number of a node's pool.
func (p *NodePools) Of(node int) int {
	return p.pools.poolOf[node]
}

// Size returns the job of a record, and its class in each pool that can hold the job. It fails if there
// is no such pool. If no pool has what the job requests, Size lowers the record's MaxGPUs.
func (p *NodePools) Size(r *job.Record, sizer *job.Sizer) (job.Job, []*job.Class, error) {
	j, err := p.pools.sizeReal(r, sizer)
	if err != nil {
		return j, nil, err
	}
	return j, classesOf(&j), nil
}
