package job

import "fmt"

// WorkersPerPod returns how many workers each worker of the model's shapes stands
// for. That is 1, except for a job whose workers come and go in pods of several GPUs.
func (m *Model) WorkersPerPod() int {
	return max(m.podSize, 1)
}

// FromPods returns a shape of the model with each pod's workers counted singly.
func (m *Model) FromPods(s Shape) Shape {
	return expandPods(s, m.WorkersPerPod())
}

// ToPods is the inverse of [Model.FromPods]. It fails if the workers do not make whole pods.
func (m *Model) ToPods(s Shape) (Shape, error) {
	size := m.WorkersPerPod()
	if s.Workers%size != 0 {
		return s, fmt.Errorf("%d workers do not make whole pods of %d GPUs", s.Workers, size)
	}
	return Shape{Workers: s.Workers / size, PS: s.PS}, nil
}

// expandPods turns a shape that counts pods of some size into one that counts workers.
func expandPods(pods Shape, size int) Shape {
	return Shape{Workers: pods.Workers * size, PS: pods.PS}
}

// inPods returns the model whose worker is a pod of several of m's workers. Policies
// and placement then keep each pod whole and on one node, with no rule of their own.
func (m *Model) inPods(size int) *Model {
	pods := *m
	pods.podSize = size
	pods.Worker = m.Worker.Times(size)
	pods.Max.Workers = max(m.Max.Workers/size, 1)
	pods.Curve = podCurve{single: m.Curve, size: size}
	return &pods
}

// A podCurve gives the speeds of placements whose workers are pods.
type podCurve struct {
	single Curve // single is the curve of placements whose workers are counted singly.
	size   int   // size is the number of workers in a pod.
}

// Speed implements [Curve].
func (c podCurve) Speed(pods Placement) float64 {
	workers := make(Placement, len(pods))
	for i, part := range pods {
		workers[i] = Part{Node: part.Node, Shape: expandPods(part.Shape, c.size)}
	}
	return c.single.Speed(workers)
}

// Ceiling implements [Curve].
func (c podCurve) Ceiling(s Shape, perNode int) float64 {
	return c.single.Ceiling(expandPods(s, c.size), perNode*c.size)
}
