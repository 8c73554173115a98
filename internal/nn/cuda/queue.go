package cuda

import (
	"sync"

	"github.com/allot-sched/allot/nn"
)

// networksPerThread is the number of networks, each playing its own episode, that a CPU
// thread needs in order to have work while some of them wait for the GPU.
const networksPerThread = 8

// Networks implements [nn.Device]. The networks share one queue.
func (d *Device) Networks(s nn.Spec, threads int) ([]nn.Network, error) {
	if err := s.RequireBuiltin(nn.CUDA); err != nil {
		return nil, err
	}
	q := &queue{forwardPass: d.newForwardPass(s)}
	var nets []nn.Network
	for range networksPerThread * threads {
		nets = append(nets, &network{queue: q, done: make(chan error, 1)})
	}
	return nets, nil
}

// A network is one set of weights on the GPU.
type network struct {
	queue   *queue
	weights buffer
	request request    // This field holds the arguments of the Forward call in progress.
	done    chan error // The queue sends on this channel when the request has its outputs.
}

func (n *network) SetWeights(weights []float32) error {
	return n.queue.do(func() {
		upload(&n.queue.driver, &n.weights, weights)
	})
}

func (n *network) Forward(out, in []float32, groups []int) error {
	n.request = request{weights: n.weights.address, out: out, in: in, groups: groups}
	n.queue.add(n)
	return <-n.done
}

// A queue gathers the forward passes of many networks into single launches. While the GPU
// runs one batch, the other episodes advance on the CPU and join the queue for the next batch.
type queue struct {
	forwardPass

	mutex   sync.Mutex
	waiting []*network // The mutex guards this field.

	// Only the device's thread uses these fields, which describe the batch being served.
	serving  []*network
	requests []*request
}

// add puts a network's request in the next batch. The first request of a batch schedules
// the batch, which goes on growing until the device's thread is free to serve it.
func (q *queue) add(n *network) {
	q.mutex.Lock()
	q.waiting = append(q.waiting, n)
	isFirst := len(q.waiting) == 1
	q.mutex.Unlock()
	if isFirst {
		q.thread <- q.serve
	}
}

// serve runs all waiting requests as one batch, and wakes their networks.
func (q *queue) serve() {
	q.mutex.Lock()
	q.serving, q.waiting = q.waiting, q.serving[:0]
	q.mutex.Unlock()

	q.requests = q.requests[:0]
	for _, n := range q.serving {
		q.requests = append(q.requests, &n.request)
	}
	q.infer(q.requests...)
	for _, n := range q.serving {
		n.done <- q.err
	}
}
