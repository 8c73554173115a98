package job

// A Curve gives a model's speed, in work a second. Its methods are asked only
// about shapes that can run, and are called from many goroutines.
type Curve interface {
	// Speed returns the speed of a placement.
	Speed(Placement) float64

	// Ceiling returns a speed that no placement of a shape exceeds when a
	// node holds at most perNode workers. The lower bound rests on it.
	Ceiling(s Shape, perNode int) float64
}

// A Model is a kind of job. Each batch size of a network is its own model.
type Model struct {
	Name       string
	Worker, PS Resources // what one task needs
	Max        Shape     // the cap; Max.PS is 0 for all-reduce
	Curve      Curve

	// Work is how much a job of this model has to do if its trace does not
	// say. It is 0 if that is not known.
	Work float64

	// Assumable models are those that may stand in for a job that names none.
	Assumable bool

	podSize int // See [Model.WorkersPerPod].
}

// HasPS reports whether the model trains with parameter servers.
func (m *Model) HasPS() bool { return m.Max.PS > 0 }

// Min returns the smallest shape that runs.
func (m *Model) Min() Shape { return Shape{1, min(m.Max.PS, 1)} }

// Demand returns the resources that a shape needs.
func (m *Model) Demand(s Shape) Resources { return m.Worker.Times(s.Workers).Add(m.PS.Times(s.PS)) }

// Runs reports whether a shape has the tasks to make progress.
func (m *Model) Runs(s Shape) bool { return s.Workers > 0 && (s.PS > 0) == m.HasPS() }

// Fill returns the tasks, out of those left to place, that go on a node with
// free resources. It takes workers and PS in proportion while both fit, since
// a PS is fastest beside workers.
func (m *Model) Fill(free Resources, left Shape) (taken Shape) {
	if left.PS == 0 && m.Worker == gpuOnly {
		return Shape{Workers: min(left.Workers, free.GPUs)}
	}
	for {
		worker := taken.Workers < left.Workers && free.Holds(m.Worker)
		ps := taken.PS < left.PS && free.Holds(m.PS)
		switch {
		case worker && (!ps || taken.Workers*left.PS <= taken.PS*left.Workers):
			taken.Workers++
			free = free.Sub(m.Worker)
		case ps:
			taken.PS++
			free = free.Sub(m.PS)
		default:
			return taken
		}
	}
}

// Pack appends to dst the placement that a shape gets on an empty cluster, and
// reports whether it fits.
func (m *Model) Pack(dst Placement, s Shape, c Cluster) (Placement, bool) {
	for node := 0; s != (Shape{}); node++ {
		taken := m.Fill(c.Node, s)
		if node == c.Nodes || taken == (Shape{}) {
			return dst, false
		}
		dst, s = append(dst, Part{node, taken}), s.Sub(taken)
	}
	return dst, true
}

// What a task needs, unless its model says otherwise. The first two are DL2's.
var (
	cpuAndGPU = Resources{CPUs: 2, GPUs: 1}
	cpuOnly   = Resources{CPUs: 2}
	gpuOnly   = Resources{GPUs: 1}
)
