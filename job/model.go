package job

import "github.com/allot-sched/allot/job/goodput"

// A Curve gives a model's speed, in work a second. Its methods are asked only
// about shapes that can run, and are called from many goroutines.
type Curve interface {
	// Speed returns the speed of a placement.
	Speed(Placement) float64

	// Ceiling returns a speed that no placement of a shape exceeds when a
	// node holds at most perNode workers. The lower bound rests on it.
	Ceiling(s Shape, perNode int) float64
}

// A BatchCurve is the curve of a model whose batch size is the scheduler's to choose.
// Its Speed is that at the best batch size, so a policy that chooses only a shape
// gets the best batch size with it.
type BatchCurve interface {
	Curve

	// BestBatch returns the batch size at which a shape does the most work a second.
	BestBatch(Shape) int

	// SpeedAt returns the speed of a placement at a batch size, or 0 if the job cannot run so.
	SpeedAt(p Placement, batch int) float64
}

// SpeedAt returns the speed of a placement at a batch size. A batch size of 0 means the curve's own.
func SpeedAt(c Curve, p Placement, batch int) float64 {
	if batch != 0 {
		if adaptive, ok := c.(BatchCurve); ok {
			return adaptive.SpeedAt(p, batch)
		}
	}
	return c.Speed(p)
}

// A Model is a kind of job. Unless its curve is a [BatchCurve], each batch size of a network is its own model.
type Model struct {
	Name       string
	Worker, PS Resources // Worker and PS are what one task of each kind needs.
	Max        Shape     // Max is the largest shape. Max.PS is 0 for all-reduce.
	Curve      Curve

	// Work is how much a job of this model has to do if its trace does not
	// say. It is 0 if that is not known.
	Work float64

	// Assumable tells that the model may stand in for a job that names none.
	Assumable bool

	// Restart is the time that a job of this model loses when it starts, resizes or moves.
	// If it is 0, the cluster's restart time holds.
	Restart float64

	// These are set if the model is [Model.Adaptive]. Batches limits the batch
	// sizes that a job may be given, and StatedBatch is the one that its owner chose.
	Batches     goodput.Limits
	StatedBatch int

	podSize int // See [Model.WorkersPerPod].
}

// These are what a task needs, unless its model says otherwise. The first two are DL2's.
var (
	cpuAndGPU = Resources{CPUs: 2, GPUs: 1}
	cpuOnly   = Resources{CPUs: 2}
	gpuOnly   = Resources{GPUs: 1}
)

// Adaptive reports whether the model's batch size is chosen anew as its gradient changes in training.
func (m *Model) Adaptive() bool {
	return m.StatedBatch > 0 && m.podSize <= 1
}

// HasPS reports whether the model trains with parameter servers.
func (m *Model) HasPS() bool {
	return m.Max.PS > 0
}

// Min returns the smallest shape that runs.
func (m *Model) Min() Shape {
	return Shape{Workers: 1, PS: min(m.Max.PS, 1)}
}

// Demand returns the resources that a shape needs.
func (m *Model) Demand(s Shape) Resources {
	return m.Worker.Times(s.Workers).Add(m.PS.Times(s.PS))
}

// Runs reports whether a shape has the tasks to make progress.
func (m *Model) Runs(s Shape) bool {
	return s.Workers > 0 && (s.PS > 0) == m.HasPS()
}

// Fill returns the tasks, out of those left to place, that go on a node with
// free resources. It takes workers and PS in proportion while both fit, since
// a PS is fastest beside workers.
func (m *Model) Fill(free Resources, left Shape) Shape {
	if left.PS == 0 && m.Worker == gpuOnly {
		return Shape{Workers: min(left.Workers, free.GPUs)}
	}
	var taken Shape
	for {
		workerFits := taken.Workers < left.Workers && free.Holds(m.Worker)
		psFits := taken.PS < left.PS && free.Holds(m.PS)
		workersLag := taken.Workers*left.PS <= taken.PS*left.Workers
		switch {
		case workerFits && (!psFits || workersLag):
			taken.Workers++
			free = free.Sub(m.Worker)
		case psFits:
			taken.PS++
			free = free.Sub(m.PS)
		default:
			return taken
		}
	}
}

// Pack appends to dst the placement that a shape gets on an empty cluster, and
// reports whether the shape fits.
func (m *Model) Pack(dst Placement, s Shape, c Cluster) (Placement, bool) {
	for node := 0; s != (Shape{}); node++ {
		taken := m.Fill(c.Node, s)
		if node == c.Nodes || taken == (Shape{}) {
			return dst, false
		}
		dst = append(dst, Part{Node: node, Shape: taken})
		s = s.Sub(taken)
	}
	return dst, true
}
