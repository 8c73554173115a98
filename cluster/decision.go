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
	WorkerNodes []string `json:"worker_nodes,omitempty"`
	PSNodes     []string `json:"ps_nodes,omitempty"`

	// Changed tells that the job's nodes differ from those in the snapshot.
	Changed bool `json:"changed,omitempty"`

	// Error says why no decision could be made for the job, which is left as it is.
	Error string `json:"error,omitempty"`
}

// Decision returns where every job of the cluster is, whether the observation shows the job or not.
func (o *Observation) Decision() *Decision {
	s := o.state
	s.tidy()
	d := &Decision{Jobs: make([]Assignment, 0, len(s.jobs)+len(s.setAside))}
	for _, e := range s.jobs {
		model := e.class.Model
		a := Assignment{ID: e.ID, Shape: model.FromPods(e.Held.Shape), Changed: e.movedIn == s.round}
		a.WorkerNodes, a.PSNodes = s.nodes.taskNodes(model, e.Placement)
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
func (d *Decision) Fill(o *Observation, plan *Plan) error {
	numbers, err := numberNodes(o.state.nodes.list)
	if err != nil {
		return err
	}
	unanswered := make(map[string]*Job, len(o.Jobs))
	for _, j := range o.Jobs {
		unanswered[j.ID] = j
	}
	for _, a := range d.Jobs {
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
	if shape != (job.Shape{}) && !j.Class.Allows(shape) {
		return fmt.Errorf("%v is outside its range of %v to %v", shape, j.Class.Min, j.Class.Max)
	}
	if len(placement) == 0 && !plan.Grant(j, shape) {
		return fmt.Errorf("%v exceed the cluster's capacity: only %d GPUs and %d CPUs are left",
			shape, plan.Free().GPUs, plan.Free().CPUs)
	}
	for _, part := range placement {
		if !plan.GrantOn(j, part.Node, part.Shape) {
			return fmt.Errorf("%v exceed the capacity left on node %d", part.Shape, part.Node)
		}
	}
	return nil
}
