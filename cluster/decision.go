package cluster

import (
	"fmt"
	"slices"

	"github.com/allot-sched/allot/job"
)

// A Decision answers a snapshot. A job that it leaves out gets nothing.
type Decision struct {
	Jobs []Assignment `json:"jobs"`
}

// An Assignment is one job's shape and, optionally, the node of each task.
type Assignment struct {
	ID string `json:"id"`
	job.Shape

	// GPUType is the type of the job's nodes. A scheduler that names neither the type nor the
	// nodes leaves the job in its pool if that has room, and otherwise gets the fastest that has.
	GPUType string `json:"gpu_type,omitempty"`

	WorkerNodes []string `json:"worker_nodes,omitempty"`
	PSNodes     []string `json:"ps_nodes,omitempty"`

	// Changed tells that the job's nodes differ from those in the snapshot.
	Changed bool `json:"changed,omitempty"`

	// TurnEnds is the end of the turn that the job has for being overdue, or 0. The next snapshot should repeat it.
	TurnEnds float64 `json:"turn_ends_s,omitempty"`

	// Error says why no decision could be made for the job, which is left as it is.
	Error string `json:"error,omitempty"`

	// Rule, if set, is what decided for the job in the policy's stead.
	Rule Rule `json:"-"`
}

// Decision returns where every job of the cluster is, whether the observation shows the job or not.
func (o *Observation) Decision() *Decision {
	s := o.state
	s.tidy()
	d := &Decision{Jobs: make([]Assignment, 0, len(s.jobs)+len(s.setAside))}
	for _, e := range s.jobs {
		model := e.class.Model
		a := Assignment{ID: e.ID, Shape: model.FromPods(e.Held.Shape), Changed: e.movedIn == s.round}
		a.Rule = s.ruleOf(e)
		a.WorkerNodes, a.PSNodes = s.nodes.taskNodes(model, e.Placement)
		if len(e.Placement) > 0 {
			a.GPUType = s.nodes.offeredPools[e.Pool].GPUType
		}
		if e.Running() && s.now < e.turnEnds {
			a.TurnEnds = e.turnEnds
		}
		d.Jobs = append(d.Jobs, a)
	}
	d.Jobs = append(d.Jobs, s.setAside...)
	return d
}

// taskNodes returns the name of the node of each worker and of each PS, with the workers of a pod counted singly.
func (t *nodeTable) taskNodes(m *job.Model, placement job.Placement) (workerNodes, psNodes []string) {
	pods, ps := placement.Nodes()
	for _, node := range pods {
		for range m.WorkersPerPod() {
			workerNodes = append(workerNodes, t.name(node))
		}
	}
	for _, node := range ps {
		psNodes = append(psNodes, t.name(node))
	}
	return workerNodes, psNodes
}

// nodeNumbers finds nodes by name.
type nodeNumbers map[string]int

// numberNodes returns the number of each node. It fails if two nodes have one name.
func numberNodes(nodes []Node) (nodeNumbers, error) {
	numbers := make(nodeNumbers, len(nodes))
	for node := range nodes {
		name := nodeName(nodes, node)
		if _, taken := numbers[name]; taken {
			return nil, fmt.Errorf("two nodes have the name %.60q", name)
		}
		numbers[name] = node
	}
	return numbers, nil
}

// placement is the inverse of [nodeTable.taskNodes].
func (numbers nodeNumbers) placement(m *job.Model, workerNodes, psNodes []string) (job.Placement, error) {
	var placement job.Placement
	for i, name := range slices.Concat(workerNodes, psNodes) {
		node, ok := numbers[name]
		if !ok {
			return nil, fmt.Errorf("there is no node %.60q", name)
		}
		if i < len(workerNodes) {
			placement = placement.With(node, job.Shape{Workers: 1})
		} else {
			placement = placement.With(node, job.Shape{PS: 1})
		}
	}
	for i, part := range placement {
		pods, err := m.ToPods(part.Shape)
		if err != nil {
			return nil, fmt.Errorf("on one of its nodes, %w", err)
		}
		placement[i].Shape = pods
	}
	return placement, nil
}

// Fill grants a decision, in its order, and says why if the decision is infeasible.
// It passes over the jobs that the rules keep where they are.
func (d *Decision) Fill(o *Observation, plan *Plan) error {
	numbers, err := numberNodes(o.state.nodes.list)
	if err != nil {
		return err
	}
	unanswered := make(map[string]*Job, len(o.Jobs))
	for _, j := range o.Jobs {
		unanswered[j.ID] = j
	}
	kept := map[string]bool{}
	for _, e := range o.state.jobs {
		if !e.visible {
			kept[e.ID] = true
		}
	}
	for _, a := range d.Jobs {
		if kept[a.ID] {
			continue
		}
		j := unanswered[a.ID]
		if j == nil {
			return fmt.Errorf("job %.60q is not in the snapshot, or is answered twice", a.ID)
		}
		delete(unanswered, a.ID)
		if err := a.grant(j, plan, numbers); err != nil {
			return fmt.Errorf("job %.60q: %w", a.ID, err)
		}
	}
	return nil
}

func (a Assignment) grant(j *Job, plan *Plan, numbers nodeNumbers) error {
	placement, err := numbers.placement(j.Class.Model, a.WorkerNodes, a.PSNodes)
	if err != nil {
		return err
	}
	shape, err := j.Class.Model.ToPods(a.Shape)
	if err != nil {
		return err
	}
	if len(placement) > 0 && placement.Shape() != shape {
		return fmt.Errorf("it gets %v, but nodes are named for %v", shape, placement.Shape())
	}
	class, err := a.class(j, &plan.state.nodes, placement)
	if err != nil {
		return err
	}
	if shape != (job.Shape{}) && !class.Allows(shape) {
		return fmt.Errorf("%v is outside its range of %v to %v", shape, class.Min, class.Max)
	}
	if len(placement) == 0 && a.GPUType != "" {
		if !plan.GrantConfiguration(j, job.Configuration{Shape: shape, Pool: class.Pool}) {
			return fmt.Errorf("%v cannot fit in the capacity that is left on %s", shape, a.GPUType)
		}
		return nil
	}
	if len(placement) == 0 && !plan.Grant(j, shape) {
		return fmt.Errorf("%v cannot fit in the cluster's capacity: only %d GPUs and %d CPUs are left%s",
			shape, plan.Free().GPUs, plan.Free().CPUs, poolsRemark(plan))
	}
	for _, part := range placement {
		if !plan.GrantOn(j, part.Node, part.Shape) {
			return fmt.Errorf("%v cannot fit in the capacity left on node %d", part.Shape, part.Node)
		}
	}
	return nil
}

// poolsRemark explains, on a cluster of several pools, why what is free may not be enough.
func poolsRemark(plan *Plan) string {
	if len(plan.poolFree) > 1 {
		return " in all pools together, and a job runs within one"
	}
	return ""
}

// class returns a job's class in the pool that an assignment names by its type
// or by its nodes. If the assignment names neither, that is the job's present class.
func (a Assignment) class(j *Job, nodes *nodeTable, placement job.Placement) (*job.Class, error) {
	gpuType := a.GPUType
	for _, part := range placement {
		ofNode := nodes.list[part.Node].GPUType
		if gpuType != "" && !job.SameGPUType(gpuType, ofNode) {
			return nil, fmt.Errorf("a job runs on one GPU type, but it gets both %.60q and %q", gpuType, ofNode)
		}
		gpuType = ofNode
	}
	if gpuType == "" {
		return j.Class, nil
	}
	for _, class := range j.Menu.Classes {
		if job.SameGPUType(gpuType, nodes.offeredPools[class.Pool].GPUType) {
			return class, nil
		}
	}
	return nil, fmt.Errorf("it cannot run on the GPU type %.60q", gpuType)
}
