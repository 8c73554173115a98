package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allot-sched/allot/job"
)

const (
	// latestTime is far in the future as Unix seconds, and long past as Unix milliseconds.
	latestTime = 1e11

	// maxSpeed is more than any job could report.
	maxSpeed = 1e30
)

// A checker checks the nodes and jobs of one snapshot, and sets aside the jobs that have faults.
type checker struct {
	snapshot     *Snapshot
	lengthsKnown bool

	simulatedSizer, realSizer job.Sizer

	numbers  nodeNumbers
	pools    snapshotPools
	nodes    []Node          // Each capacity is less what the jobs that are set aside hold.
	free     []job.Resources // This is what no job that has been checked holds.
	setAside []Assignment

	gpusAside map[string]int // This has, by account, the GPUs of the jobs that are set aside.
}

// A checkedJob is a job of a snapshot that has passed the checks so far.
type checkedJob struct {
	state     *JobState
	sized     job.Job
	class     *job.Class // This is the job's class in the pool where it is, or else in its preferred pool.
	placement job.Placement
}

// newChecker checks a snapshot's nodes and time.
func newChecker(s *Snapshot, sizer job.Sizer, lengthsKnown bool) (*checker, error) {
	if len(s.Nodes) == 0 {
		return nil, errors.New("it has no nodes")
	}
	c := &checker{snapshot: s, lengthsKnown: lengthsKnown, gpusAside: map[string]int{}}
	for i, node := range s.Nodes {
		if !node.Holds(job.Resources{}) {
			return nil, fmt.Errorf("node %.60q has a negative capacity", nodeName(s.Nodes, i))
		}
		c.nodes = append(c.nodes, node)
		c.free = append(c.free, node.Resources)
	}
	var err error
	c.numbers, err = numberNodes(c.nodes)
	if err != nil {
		return nil, err
	}
	c.pools, err = groupNodes(c.nodes)
	if err != nil {
		return nil, fmt.Errorf("the snapshot's nodes: %w", err)
	}
	if math.Abs(s.Now) > latestTime {
		return nil, fmt.Errorf("its now_s is %g; write it in seconds", s.Now)
	}
	c.simulatedSizer = sizer.On(job.Cluster{}, c.pools.list)
	c.realSizer = c.simulatedSizer.ForRealJobs()
	return c, nil
}

// checkJobs returns the jobs that have no fault, in order of submission.
func (c *checker) checkJobs() []checkedJob {
	uses := make(map[string]int, len(c.snapshot.Jobs))
	for i := range c.snapshot.Jobs {
		uses[c.snapshot.Jobs[i].ID]++
	}
	var jobs []checkedJob
	for i := range c.snapshot.Jobs {
		state := &c.snapshot.Jobs[i]
		checked, err := c.checkJob(state)
		if state.Err == nil && (state.ID == "" || uses[state.ID] > 1) {
			err = errors.New("every job needs an id of its own")
		}
		if err != nil || state.Pinned || checked.isPinnedOffRequest() {
			c.putAside(state, err)
		} else {
			jobs = append(jobs, checked)
		}
	}
	slices.SortStableFunc(jobs, func(a, b checkedJob) int { return cmp.Compare(a.state.Submit, b.state.Submit) })

	fitting := jobs[:0]
	for _, j := range jobs {
		if takeIfFits(c.free, j.class.Model, j.placement) {
			fitting = append(fitting, j)
		} else {
			c.putAside(j.state, errOverCapacity)
		}
	}
	return fitting
}

// isPinnedOffRequest reports whether a pinned job has started at another size than it requested.
func (j checkedJob) isPinnedOffRequest() bool {
	return j.sized.Terms.Elasticity == job.Pinned && len(j.placement) > 0 && !j.class.Allows(j.placement.Shape())
}

var errOverCapacity = errors.New(
	"with it, a node is over capacity; a worker takes one GPU, and a task of a PS model takes two CPUs")

func (c *checker) checkJob(s *JobState) (checkedJob, error) {
	if err := c.checkNumbers(s); err != nil {
		return checkedJob{}, err
	}
	sizer, size := &c.realSizer, c.pools.sizeReal
	if s.Simulated() {
		sizer, size = &c.simulatedSizer, c.pools.size
	}
	record := &job.Record{
		ID: s.ID, Model: s.Model, User: s.User, Submit: s.Submit,
		Request: s.Request, MinGPUs: s.MinGPUs, MaxGPUs: s.MaxGPUs,
		Name: s.Name, TimeLimit: s.TimeLimit,
		Account: s.Account, Partition: s.Partition, Elasticity: s.Elasticity, Weight: s.Weight,
		AllowedGPUTypes: strings.Join(s.AllowedGPUTypes, job.GPUTypeSeparator),
		PodSize:         s.PodSize, FewestWorkers: s.FewestWorkers,
	}
	if !s.Simulated() {
		record.Elasticity = sizer.Selector.ElasticityOf(record, s.Labels)
	}
	sized, err := size(record, sizer)
	if err != nil {
		return checkedJob{}, err
	}
	placement, err := c.numbers.placement(sized.Class.Model, s.WorkerNodes, s.PSNodes)
	if err != nil {
		return checkedJob{}, err
	}
	class, err := c.pools.classAt(sized, placement)
	return checkedJob{state: s, sized: sized, class: class, placement: placement}, err
}

// checkNumbers reports a field of a job that is missing or cannot be true.
func (c *checker) checkNumbers(s *JobState) error {
	leastGuess := min(s.Expected, s.Similar.Typical, s.Similar.Spread)
	leastLength := min(s.Remaining, s.Done, s.Service, s.RunTime, s.Speed, s.TimeLimit, leastGuess)
	leastCount := min(s.Request.Workers, s.Request.PS, int(s.MinGPUs), int(s.MaxGPUs), s.Starts, s.Similar.Jobs)
	longest := max(s.Remaining, s.Expected, s.Done, s.RunTime, s.Similar.Typical, s.Similar.Spread)
	latest := max(s.Progressed, s.Ready, s.TurnEnds, -s.Submit)
	for _, restart := range s.RestartTimes {
		latest = max(latest, restart)
	}
	switch {
	case s.Err != nil:
		return s.Err
	case leastLength < 0 || leastCount < 0:
		return errors.New("a count or a length is negative")
	case s.Weight != 0 && (s.Weight < job.MinWeight || s.Weight > job.MaxWeight):
		return fmt.Errorf("its job_weight must be from %g to %g", job.MinWeight, job.MaxWeight)
	case s.Submit > c.snapshot.Now+1e-6:
		return errors.New("its submit_s is after now_s")
	case max(longest, latest) > latestTime && !s.Simulated() || s.Speed > maxSpeed:
		return errors.New("a time, a length or its speed is too large to be true; write times in seconds")
	case c.lengthsKnown && s.Remaining == 0:
		return errors.New("it has no remaining_s; give one, or use a policy trained with `lengths: unknown`")
	}
	return nil
}

// putAside leaves a job as it is, and keeps what the job holds from the other jobs. The fault may be nil.
func (c *checker) putAside(s *JobState, fault error) {
	a := Assignment{
		ID:          s.ID,
		Shape:       job.Shape{Workers: len(s.WorkerNodes), PS: len(s.PSNodes)},
		WorkerNodes: s.WorkerNodes,
		PSNodes:     s.PSNodes,
	}
	if fault != nil {
		a.Error = fault.Error()
	} else {
		a.Rule = PinnedRule
	}
	c.setAside = append(c.setAside, a)

	worker := job.Resources{GPUs: 1}
	ps := job.Resources{CPUs: 2}
	if model, err := c.realSizer.Models.Find(s.Model); err == nil {
		worker = model.Worker
		ps = model.PS
	}
	c.gpusAside[s.Account] += len(s.WorkerNodes) * worker.GPUs
	c.reserve(s.WorkerNodes, worker)
	c.reserve(s.PSNodes, ps)
}

// reserve takes a task's demand, or what is left, from each of the named nodes that exists.
func (c *checker) reserve(names []string, demand job.Resources) {
	for _, name := range names {
		node, ok := c.numbers[name]
		if !ok {
			continue
		}
		taken := atMost(demand, c.free[node])
		c.free[node] = c.free[node].Sub(taken)
		c.nodes[node].Resources = c.nodes[node].Sub(taken)
	}
}
