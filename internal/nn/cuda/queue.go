package cuda

import (
	"sync"

	"github.com/allot-sched/allot/nn"
)

const (
	// networksPerThread is the number of networks, each playing its own episode, that a CPU
	// thread needs in order to have work while some of them wait for the GPU.
	networksPerThread = 8

	// A queue has one server for this many threads, since a server keeps a core busy.
	threadsPerServer = 4
)

// Networks implements [nn.Device]. The networks share one queue.
func (d *Device) Networks(s nn.Spec, threads int) ([]nn.Network, error) {
	if err := s.RequireBuiltin(nn.CUDA); err != nil {
		return nil, err
	}
	nets := make([]nn.Network, networksPerThread*threads)
	layout := newLayout(s, false)
	store := &weightStore{stream: d.newStream(), layout: layout}
	q := &queue{waiting: make(chan *network, len(nets))}
	for i := range nets {
		nets[i] = &network{queue: q, store: store, done: make(chan error, 1)}
	}
	for range divideUp(threads, threadsPerServer) {
		p := d.newPass(layout)
		q.servers.Go(func() { q.serve(p) })
	}

	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.queues = append(d.queues, q)
	return nets, store.err
}

// A network is one user of a queue.
type network struct {
	queue   *queue
	store   *weightStore
	weights *storedWeights
	request request    // This field holds the arguments of the Forward call in progress.
	done    chan error // The queue sends on this channel when the request has its outputs.
}

func (n *network) SetWeights(weights []float32) (err error) {
	n.weights, err = n.store.exchange(n.weights, weights)
	return err
}

func (n *network) Forward(out, in []float32, groups []int) error {
	n.request = request{weights: n.weights.address, out: out, in: in, groups: groups}
	n.queue.waiting <- n
	return <-n.done
}

// A queue gathers the forward passes of many networks into batches. While the GPU runs
// one batch, the other episodes advance on the CPU and join the queue for the next.
type queue struct {
	waiting chan *network
	servers sync.WaitGroup
}

// serve runs batches until the queue is stopped.
func (q *queue) serve(p *pass) {
	var nets []*network
	var requests []*request
	for first := range q.waiting {
		nets = q.takeWaiting(append(nets[:0], first))
		requests = requests[:0]
		for _, n := range nets {
			requests = append(requests, &n.request)
		}
		err := p.infer(requests...)
		for _, n := range nets {
			n.done <- err
		}
	}
}

// takeWaiting appends all the networks that are waiting.
func (q *queue) takeWaiting(nets []*network) []*network {
	for {
		select {
		case n := <-q.waiting:
			nets = append(nets, n)
		default:
			return nets
		}
	}
}

// stop ends the servers. No network may be in a call.
func (q *queue) stop() {
	close(q.waiting)
	q.servers.Wait()
}
