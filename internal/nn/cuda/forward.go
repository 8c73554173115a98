package cuda

import "github.com/allot-sched/allot/nn"

// A request asks for the outputs of one network on one batch.
type request struct {
	weights uintptr // This value is the address of the flat weights on the GPU.
	out, in []float32
	groups  []int
}

// A forwardPass holds the memory for running the forward kernel on networks of one shape.
// Its methods must run on the device's thread, in the order send, run, receive.
type forwardPass struct {
	*Device
	spec        nn.Spec
	args        forwardArgs
	sharedBytes int

	// blocks has an element for each block of the launch. With mean pooling, each is one group of the batch.
	blocks []groupArgs

	// staging is page-locked memory. It holds the inputs before the launch, and the outputs afterwards.
	staging []float32

	// These buffers are the GPU's copies of the blocks, the inputs and the outputs.
	groups buffer
	x      buffer
	out    buffer
}

func (d *Device) newForwardPass(s nn.Spec) forwardPass {
	tileRows, sharedBytes := tileSize(s)
	args := forwardArgs{
		inputs:   int32(s.Inputs),
		width:    int32(s.Width),
		depth:    int32(s.Depth),
		outputs:  int32(s.Outputs),
		tileRows: int32(tileRows),
	}
	for i, layer := range s.Layers() {
		args.layers[i] = newLayerArgs(layer)
	}
	return forwardPass{Device: d, spec: s, args: args, sharedBytes: sharedBytes}
}

// A thread of the forward kernel sums a strip of rows at once, and a tile is a whole number of strips.
const (
	stripRows      = 8
	shortStripRows = 4 // A short strip is for a network so wide that no full strip fits.
	maxStrips      = 8
)

// tileSize returns the number of rows in the tallest tile that fits in shared memory, and
// the bytes that a block then needs. Each row needs its inputs and two hidden layers. The
// block also needs one row for the group's mean, and one for the bias that the mean gives.
func tileSize(s nn.Spec) (rows, sharedBytes int) {
	rowBytes := wordBytes * (s.Inputs + 2*s.Width)
	fixedBytes := wordBytes * (s.Width + max(s.Width, s.Outputs))
	strips := (maxSharedBytes - fixedBytes) / rowBytes / stripRows
	rows = min(strips, maxStrips) * stripRows
	if rows == 0 {
		rows = shortStripRows
	}
	return rows, rows*rowBytes + fixedBytes
}

// rows returns the number of rows in the batch that was last sent.
func (p *forwardPass) rows() int { return int(p.args.rows) }

// send copies the inputs of requests to the GPU, as one batch.
func (p *forwardPass) send(requests ...*request) {
	p.assignBlocks(requests)
	p.staging = p.reservePinned(p.staging, p.rows()*max(p.spec.Inputs, p.spec.Outputs))
	if p.err != nil {
		return
	}
	n := 0
	for _, r := range requests {
		n += copy(p.staging[n:], r.in)
	}
	upload(&p.driver, &p.groups, p.blocks)
	upload(&p.driver, &p.x, p.staging[:n])
	p.reserve(&p.out, p.rows()*p.spec.Outputs)
}

// assignBlocks divides the rows of requests among blocks, and counts the rows. A block
// takes one group if the network has mean pooling, and otherwise one tile.
func (p *forwardPass) assignBlocks(requests []*request) {
	maxRows := int(p.args.tileRows)
	if p.spec.Pooled {
		maxRows = 1 // No two groups fit in one row, so each group becomes a chunk.
	}
	p.blocks = p.blocks[:0]
	p.args.rows = 0
	for _, r := range requests {
		for chunk := range p.spec.Chunks(len(r.in)/p.spec.Inputs, r.groups, maxRows) {
			p.blocks = append(p.blocks, groupArgs{weights: r.weights, first: p.args.rows, rows: int32(chunk.Rows)})
			p.args.rows += int32(chunk.Rows)
		}
	}
}

// run launches the forward kernel on the batch, and keeps only the outputs.
func (p *forwardPass) run() {
	p.runKeeping(buffer{}, buffer{})
}

// runKeeping launches the forward kernel on the batch. The kernel also stores the hidden
// layers' outputs and the groups' means, which a backward pass needs, in the given buffers.
func (p *forwardPass) runKeeping(activations, groupMeans buffer) {
	p.args.groups = p.groups.address
	p.args.x = p.x.address
	p.args.out = p.out.address
	p.args.activations = activations.address
	p.args.groupMeans = groupMeans.address
	launch(&p.driver, p.kernels.forward, linearGrid(len(p.blocks)), p.sharedBytes, &p.args)
}

// receive waits for the kernel, and copies the outputs of the batch to its requests.
func (p *forwardPass) receive(requests ...*request) {
	if p.err != nil {
		return
	}
	out := p.staging[:p.rows()*p.spec.Outputs]
	p.download(out, p.out)
	for _, r := range requests {
		rows := len(r.in) / p.spec.Inputs
		n := copy(r.out, out[:rows*p.spec.Outputs])
		out = out[n:]
	}
}

// infer computes the outputs of requests in one launch.
func (p *forwardPass) infer(requests ...*request) {
	p.send(requests...)
	p.run()
	p.receive(requests...)
}
