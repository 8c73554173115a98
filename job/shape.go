package job

import (
	"fmt"

	"github.com/allot-sched/allot/internal/human"
)

// Resources is an amount of CPUs and GPUs.
type Resources struct {
	CPUs int `json:"cpus"`
	GPUs int `json:"gpus"`
}

// Add returns r + o.
func (r Resources) Add(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.GPUs + o.GPUs}
}

// Sub returns r - o.
func (r Resources) Sub(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.GPUs - o.GPUs}
}

// Times returns n times r.
func (r Resources) Times(n int) Resources {
	return Resources{r.CPUs * n, r.GPUs * n}
}

// Holds reports whether o fits in r.
func (r Resources) Holds(o Resources) bool {
	// The OR of two numbers is negative if either one is. This saves a branch in the hottest loops.
	return (r.CPUs-o.CPUs)|(r.GPUs-o.GPUs) >= 0
}

// ShareOf returns r's dominant share, which is the larger of its fractions of the total.
func (r Resources) ShareOf(total Resources) float64 {
	cpuShare := float64(r.CPUs) / float64(max(total.CPUs, 1))
	gpuShare := float64(r.GPUs) / float64(max(total.GPUs, 1))
	return max(cpuShare, gpuShare)
}

// A Cluster is a number of like nodes.
type Cluster struct {
	Nodes int
	Node  Resources
}

// Capacity returns the resources of all nodes together.
func (c Cluster) Capacity() Resources {
	return c.Node.Times(c.Nodes)
}

// A Shape is a number of workers and parameter servers. All-reduce jobs have no PS.
type Shape struct {
	Workers int `json:"workers"`
	PS      int `json:"ps"`
}

// Add returns s + o.
func (s Shape) Add(o Shape) Shape {
	return Shape{s.Workers + o.Workers, s.PS + o.PS}
}

// Sub returns s - o.
func (s Shape) Sub(o Shape) Shape {
	return Shape{s.Workers - o.Workers, s.PS - o.PS}
}

// Holds reports whether s has at least o's tasks of each kind.
func (s Shape) Holds(o Shape) bool {
	return (s.Workers-o.Workers)|(s.PS-o.PS) >= 0
}

// Tasks returns the number of workers and PS together.
func (s Shape) Tasks() int {
	return s.Workers + s.PS
}

// String returns the shape in words, as in "1 worker" or "4 workers and 2 PS". The zero shape is "nothing".
func (s Shape) String() string {
	switch {
	case s == Shape{}:
		return "nothing"
	case s.PS == 0:
		return human.Plural(s.Workers, "worker")
	}
	return fmt.Sprintf("%s and %d PS", human.Plural(s.Workers, "worker"), s.PS)
}

// A Configuration is what a scheduler chooses for a job: a shape, a GPU type and a batch size.
type Configuration struct {
	Shape Shape

	// Pool is the number of the pool of like nodes, and so of the GPU type, that the job runs on.
	Pool int

	// Batch is the batch size, or 0 to leave it to the job's class. See [BatchCurve].
	Batch int
}

// A Part is the tasks of a job that are on one node.
type Part struct {
	Node int
	Shape
}

// A Placement says where a job's tasks are, with one part for each node that the job uses.
type Placement []Part

// Shape returns the tasks on all nodes together.
func (p Placement) Shape() Shape {
	var total Shape
	for _, part := range p {
		total = total.Add(part.Shape)
	}
	return total
}

// With returns p with more tasks on a node, keeping the parts in node order.
// Like append, it may reuse p's memory.
func (p Placement) With(node int, tasks Shape) Placement {
	i := len(p)
	for i > 0 && p[i-1].Node > node {
		i--
	}
	if i > 0 && p[i-1].Node == node {
		p[i-1].Shape = p[i-1].Add(tasks)
		return p
	}
	p = append(p, Part{})
	for k := len(p) - 1; k > i; k-- {
		p[k] = p[k-1]
	}
	p[i] = Part{Node: node, Shape: tasks}
	return p
}

// Nodes returns the node of each worker and of each PS.
func (p Placement) Nodes() (workers, ps []int) {
	for _, part := range p {
		for range part.Workers {
			workers = append(workers, part.Node)
		}
		for range part.PS {
			ps = append(ps, part.Node)
		}
	}
	return workers, ps
}
