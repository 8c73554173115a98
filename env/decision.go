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
