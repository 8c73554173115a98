package cuda

import (
	"sync"

	"github.com/allot-sched/allot/nn"
)

// group and forwardArgs are the structs Group and Forward of kernels.cu.
type group struct {
	weights     uintptr
	first, rows int32
}

type forwardArgs struct {
	groups, x, out, h, means                  uintptr
	rows, inputs, width, depth, outputs, tile int32
	layers                                    [nn.MaxDepth + 1][4]int32
}

// A pass is the device's side of a forward pass.
type pass struct {
	*Device
	spec        nn.Spec
	args        forwardArgs
	sharedBytes int

	list           []group
	staged         []float32 // pinned; inputs on the way in, outputs on the way out
	groups, x, out buffer
}

func (d *Device) newPass(s nn.Spec) pass {
	p := pass{Device: d, spec: s, args: forwardArgs{inputs: int32(s.Inputs), width: int32(s.Width), depth: int32(s.Depth), outputs: int32(s.Outputs)}}
	for i, l := range s.Layers() {
		for k, t := range []nn.Tensor{l.Weight, l.Bias, l.Pool, l.Skip} {
			if p.args.layers[i][k] = int32(t.Offset); t.Rows == 0 {
				p.args.layers[i][k] = -1
			}
		}
	}
	// Take the tallest tile that fits in the shared memory that every GPU has.
	const strip, mostStrips = 8, 8
	bytesPerRow := 4 * (s.Inputs + 2*s.Width)
	fixedBytes := 4 * (s.Width + max(s.Width, s.Outputs))
	tile := min((sharedMemory-fixedBytes)/bytesPerRow/strip, mostStrips) * strip
	if tile == 0 {
		tile = strip / 2
	}
	p.args.tile = int32(tile)
	p.sharedBytes = tile*bytesPerRow + fixedBytes
	return p
}

// A request is one network's batch.
type request struct {
	weights uintptr
	out, in []float32
	groups  []int
}

// send copies requests to the device, as one batch.
func (p *pass) send(requests ...*request) {
	blockRows := int(p.args.tile)
	if p.spec.Pooled {
		blockRows = 1 // makes each group a chunk
	}
	p.list, p.args.rows = p.list[:0], 0
	for _, r := range requests {
		for c := range p.spec.Chunks(len(r.in)/p.spec.Inputs, r.groups, blockRows) {
			p.list = append(p.list, group{r.weights, p.args.rows, int32(c.Rows)})
			p.args.rows += int32(c.Rows)
		}
	}
	rows := int(p.args.rows)
	if p.staged = p.pin(p.staged, rows*max(p.spec.Inputs, p.spec.Outputs)); p.err != nil {
		return
	}
	n := 0
	for _, r := range requests {
		n += copy(p.staged[n:], r.in)
	}
	upload(&p.driver, &p.groups, p.list)
	upload(&p.driver, &p.x, p.staged[:n])
	p.reserve(&p.out, rows*p.spec.Outputs)
}

// run launches the fused kernel on the batch. It keeps activations if given room for them.
func (p *pass) run(h, means buffer) {
	p.args.groups, p.args.x, p.args.out, p.args.h, p.args.means = p.groups.address, p.x.address, p.out.address, h.address, means.address
	launch(&p.driver, p.kernels.forward, [3]int{len(p.list), 1, 1}, p.sharedBytes, &p.args)
}

// receive hands each request its outputs.
func (p *pass) receive(requests ...*request) {
	if p.err != nil {
		return
	}
	out := p.staged[:int(p.args.rows)*p.spec.Outputs]
	p.download(out, p.out)
	for _, r := range requests {
		out = out[copy(r.out, out[:len(r.in)/p.spec.Inputs*p.spec.Outputs]):]
	}
}

// A queue gathers the forward passes of many networks into single launches. While
// the GPU runs one batch, the other episodes step on the CPU and queue up for the next.
type queue struct {
	pass
	mutex            sync.Mutex
	waiting, serving []*network // serving belongs to the device's thread
	batch            []*request
}

type network struct {
	queue   *queue
	weights buffer
	request request
	done    chan error
}

func (d *Device) newQueue(s nn.Spec) *queue { return &queue{pass: d.newPass(s)} }

func (q *queue) network() *network { return &network{queue: q, done: make(chan error, 1)} }

// Networks implements [nn.Device].
func (d *Device) Networks(s nn.Spec, threads int) (nets []nn.Network, err error) {
	const episodesPerThread = 8
	q := d.newQueue(s)
	for range episodesPerThread * threads {
		nets = append(nets, q.network())
	}
	return nets, nil
}

func (n *network) SetWeights(weights []float32) error {
	return n.queue.do(func() { upload(&n.queue.driver, &n.weights, weights) })
}

func (n *network) Forward(out, in []float32, groups []int) error {
	q := n.queue
	n.request = request{n.weights.address, out, in, groups}
	q.mutex.Lock()
	q.waiting = append(q.waiting, n)
	first := len(q.waiting) == 1
	q.mutex.Unlock()
	if first {
		q.thread <- q.serve
	}
	return <-n.done
}

func (q *queue) serve() {
	q.mutex.Lock()
	q.serving, q.waiting = q.waiting, q.serving[:0]
	q.mutex.Unlock()
	q.batch = q.batch[:0]
	for _, n := range q.serving {
		q.batch = append(q.batch, &n.request)
	}
	q.send(q.batch...)
	q.run(buffer{}, buffer{})
	q.receive(q.batch...)
	for _, n := range q.serving {
		n.done <- q.err
	}
}
