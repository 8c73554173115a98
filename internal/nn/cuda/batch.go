package cuda

import (
	"cmp"
	"slices"

	"github.com/allot-sched/allot/internal/scratch"
)

// A request asks for the outputs of one network on some rows.
type request struct {
	weights uintptr // This value is the address of the weights on the GPU.
	out, in []float32
	groups  []int
}

// A division cuts rows into the strips and blocks of the kernel chain.
type division struct {
	strips      []stripArgs
	blocks      []blockArgs
	blockStrips int // A block has at most this many strips.
	rows        int

	stripsAt, blocksAt uintptr // These are the addresses of the copies on the GPU.
}

func (d *division) reset(blockStrips int) {
	*d = division{strips: d.strips[:0], blocks: d.blocks[:0], blockStrips: blockStrips}
}

// addGroup appends the rows of a group, which are to be computed with some weights, and returns their strips.
func (d *division) addGroup(weights uintptr, group, rows int) spanArgs {
	span := spanArgs{first: int32(len(d.strips)), count: int32(tilesOf(rows))}
	share := 1 / float32(rows)
	for ; rows > 0; rows -= tileSide {
		last := len(d.blocks) - 1
		if last < 0 || d.blocks[last].weights != weights || int(d.blocks[last].strips.count) == d.blockStrips {
			d.blocks = append(d.blocks, blockArgs{weights: weights, strips: spanArgs{first: int32(len(d.strips))}})
			last++
		}
		d.blocks[last].strips.count++
		height := min(rows, tileSide)
		strip := stripArgs{first: int32(d.rows), rows: int32(height), group: int32(group), share: share}
		d.strips = append(d.strips, strip)
		d.rows += height
	}
	return span
}

// A batch is the requests that go through the kernels together.
type batch struct {
	// The division of the rows has those of all the requests. With mean pooling, the
	// division of the groups has one row for each group, and spans has each group's strips.
	rows, groups division
	spans        []spanArgs

	inputs  parcel
	spansAt uintptr
	x       uintptr // This is the address of the rows of inputs.
	out     mirror
}

// send copies the inputs of requests to the GPU, as one batch. It reorders the requests.
func (p *pass) send(requests []*request) {
	// Rows with the same weights can share a block, which then reads those weights once.
	slices.SortFunc(requests, func(a, b *request) int { return cmp.Compare(a.weights, b.weights) })
	p.divide(requests)

	tables := [...]struct {
		words   []float32
		address *uintptr
	}{
		{scratch.View[float32](p.rows.blocks), &p.rows.blocksAt},
		{scratch.View[float32](p.groups.blocks), &p.groups.blocksAt},
		{scratch.View[float32](p.rows.strips), &p.rows.stripsAt},
		{scratch.View[float32](p.groups.strips), &p.groups.stripsAt},
		{scratch.View[float32](p.spans), &p.spansAt},
	}
	words := p.rows.rows * p.spec.Inputs
	for _, table := range tables {
		words += len(table.words)
	}
	p.begin(&p.inputs, words)
	for _, table := range tables {
		*table.address = p.add(&p.inputs, table.words)
	}
	p.x = p.inputs.at(p.inputs.filled)
	for _, r := range requests {
		p.add(&p.inputs, r.in)
	}
	p.resize(&p.out, p.rows.rows*p.spec.Outputs)
}

// divide fills the batch's divisions and spans.
func (p *pass) divide(requests []*request) {
	inputs := 0
	for _, r := range requests {
		inputs += len(r.in)
	}
	p.rows.reset(p.blockStrips(tilesOf(inputs / p.spec.Inputs)))
	p.groups.reset(1)
	p.spans = p.spans[:0]
	for i, r := range requests {
		if !p.spec.Pooled {
			p.rows.addGroup(r.weights, 0, len(r.in)/p.spec.Inputs)
			continue
		}
		for _, rows := range r.groups {
			p.spans = append(p.spans, p.rows.addGroup(r.weights, len(p.spans), rows))
		}
		if i == len(requests)-1 || requests[i+1].weights != r.weights {
			p.groups.addGroup(r.weights, 0, len(p.spans)-p.groups.rows)
		}
	}
}

// receive waits for the kernels, and copies the outputs of the batch to its requests.
func (p *pass) receive(requests []*request) {
	p.download(p.out.host, p.out.address)
	if p.err != nil {
		return
	}
	out := p.out.host
	for _, r := range requests {
		rows := len(r.in) / p.spec.Inputs
		n := copy(r.out, out[:rows*p.spec.Outputs])
		out = out[n:]
	}
}
