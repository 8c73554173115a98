// Package job describes deep-learning jobs: what a trace says of them
// ([Record]), how fast they run at each shape and placement ([Model]), and which
// shapes are worth giving them ([Class]). A [Sizer] joins the three into a [Job].
//
// Times are in seconds. Work is in whatever unit a model's speed counts, such as
// samples or steps.
package job

import "fmt"

// Resources is an amount of CPUs and GPUs.
type Resources struct {
	CPUs int `json:"cpus"`
	GPUs int `json:"gpus"`
}

// Add returns r + o.
func (r Resources) Add(o Resources) Resources { return Resources{r.CPUs + o.CPUs, r.GPUs + o.GPUs} }

// Sub returns r - o.
func (r Resources) Sub(o Resources) Resources { return Resources{r.CPUs - o.CPUs, r.GPUs - o.GPUs} }

// Times returns n times r.
func (r Resources) Times(n int) Resources { return Resources{r.CPUs * n, r.GPUs * n} }

// Holds reports whether o fits in r.
func (r Resources) Holds(o Resources) bool { return (r.CPUs-o.CPUs)|(r.GPUs-o.GPUs) >= 0 }

// ShareOf returns r's dominant share: the larger of its fractions of total.
func (r Resources) ShareOf(total Resources) float64 {
	return max(float64(r.CPUs)/float64(max(total.CPUs, 1)), float64(r.GPUs)/float64(max(total.GPUs, 1)))
}

// A Cluster is a number of like nodes.
type Cluster struct {
	Nodes int
	Node  Resources
}

// Capacity returns the resources of all nodes.
func (c Cluster) Capacity() Resources { return c.Node.Times(c.Nodes) }

// A Shape is a number of workers and parameter servers. All-reduce jobs have no PS.
type Shape struct {
	Workers int `json:"workers"`
	PS      int `json:"ps"`
}

// Add returns s + o.
func (s Shape) Add(o Shape) Shape { return Shape{s.Workers + o.Workers, s.PS + o.PS} }

// Sub returns s - o.
func (s Shape) Sub(o Shape) Shape { return Shape{s.Workers - o.Workers, s.PS - o.PS} }

// Holds reports whether s has at least o's tasks of each kind.
func (s Shape) Holds(o Shape) bool { return (s.Workers-o.Workers)|(s.PS-o.PS) >= 0 }

// Tasks returns the number of workers and PS together.
func (s Shape) Tasks() int { return s.Workers + s.PS }

func (s Shape) String() string {
	if s.PS == 0 {
		return fmt.Sprintf("%d workers", s.Workers)
	}
	return fmt.Sprintf("%d workers and %d PS", s.Workers, s.PS)
}

// A Part is the tasks of a job that are on one node.
type Part struct {
	Node int
	Shape
}

// A Placement says where a job's tasks are, with one part for each node it uses.
type Placement []Part

// Shape returns the tasks on all nodes.
func (p Placement) Shape() (s Shape) {
	for _, part := range p {
		s = s.Add(part.Shape)
	}
	return s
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
	p[i] = Part{node, tasks}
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

// A Record is a job as a trace states it.
type Record struct {
	ID     string
	Model  string // empty if the trace names none
	User   string
	Submit float64

	// One of these gives the job's length. Both are 0 if its model does.
	Work     float64
	Duration float64 // at the requested shape

	Request          Shape // zero if the trace has none
	MinGPUs, MaxGPUs int32 // 0 if the trace has none

	Queued float64 // how long the job waited on the real cluster, if Logged
	Logged bool
	Line   int32 // of the trace file

	// Unfinished tells that the job was still running when its log ended, so
	// that Duration is only the least that it lasted.
	Unfinished bool

	// PodSize, if above 1, is the number of workers that must share a node and come and go together.
	PodSize int32

	// FewestWorkers raises the lower end of the job's range, however that range was set.
	FewestWorkers int32

	// A log may also say these of a job. They do not affect how it runs.
	Name, Account, Partition, State, GPUType string
	TimeLimit                                float64 // TimeLimit is in seconds, and 0 if there is none.
}

// A Job is a record made ready to run on some cluster.
type Job struct {
	Record   *Record
	Class    *Class  // what policies are told
	Curve    Curve   // what really runs; the class's, unless speeds are given an error
	Submit   float64 // on the episode's clock
	Work     float64
	Duration float64 // by itself, at its request

	// Misjudged is the relative error in the length that policies are told.
	Misjudged float64
}
