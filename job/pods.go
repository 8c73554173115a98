package job

import "fmt"

// WorkersPerPod returns how many workers each worker of the model's shapes stands
// for. That is 1, except for a job whose workers come and go in pods of several GPUs.
func (m *Model) WorkersPerPod() int { return max(m.podSize, 1) }

// FromPods returns a shape of the model with each pod's workers counted singly.
func (m *Model) FromPods(s Shape) Shape { return Shape{s.Workers * m.WorkersPerPod(), s.PS} }

// ToPods is the inverse of [Model.FromPods].
func (m *Model) ToPods(s Shape) (Shape, error) {
	size := m.WorkersPerPod()
	if s.Workers%size != 0 {
		return s, fmt.Errorf("%d workers do not make whole pods of %d GPUs", s.Workers, size)
	}
	return Shape{s.Workers / size, s.PS}, nil
}

// inPods returns the model whose worker is a pod of several of m's workers. Policies
// and placement then keep each pod whole and on one node, with no rule of their own.
func (m *Model) inPods(size int) *Model {
	pods := *m
	pods.podSize = size
	pods.Worker = m.Worker.Times(size)
	pods.Max.Workers = max(m.Max.Workers/size, 1)
	pods.Curve = podCurve{m.Curve, size}
	return &pods
}

// podCurve gives the speeds of placements whose workers are pods.
type podCurve struct {
	single Curve
	size   int
}

func (c podCurve) Speed(pods Placement) float64 {
	workers := make(Placement, len(pods))
	for i, part := range pods {
		workers[i] = Part{part.Node, Shape{part.Workers * c.size, part.PS}}
	}
	return c.single.Speed(workers)
}

func (c podCurve) Ceiling(s Shape, perNode int) float64 {
	return c.single.Ceiling(Shape{s.Workers * c.size, s.PS}, perNode*c.size)
}
