package env

import (
	"fmt"
	"slices"
	"strconv"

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
	Changed     bool     `json:"changed,omitempty"` // from the snapshot

	// Error says why no decision could be made for the job, which is left as it is.
	Error string `json:"error,omitempty"`
}

func (o *Observation) nodeName(node int) string {
	if o.names != nil {
		return o.names[node]
	}
	return strconv.Itoa(node)
}

func (o *Observation) assignment(j *Job) Assignment {
	model := j.Class.Model
	a := Assignment{ID: j.ID, Shape: model.FromPods(j.Held.Shape), Changed: j.movedIn == o.round}
	workers, ps := j.Placement.Nodes()
	for _, node := range workers {
		for range model.WorkersPerPod() {
			a.WorkerNodes = append(a.WorkerNodes, o.nodeName(node))
		}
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
	d.Jobs = append(d.Jobs, o.setAside...)
	return d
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

func (numbers nodeNumbers) placement(m *job.Model, workers, ps []string) (p job.Placement, err error) {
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
	for i := range p {
		if p[i].Shape, err = m.ToPods(p[i].Shape); err != nil {
			return nil, fmt.Errorf("on one of its nodes, %w", err)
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
	placement, err := numbers.placement(j.Class.Model, a.WorkerNodes, a.PSNodes)
	if err == nil {
		a.Shape, err = j.Class.Model.ToPods(a.Shape)
	}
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
