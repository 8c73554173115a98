package cuda

// maxBlockTiles is the greatest number of columns of tiles that one block of the kernel chain can compute.
const maxBlockTiles = blockWarps * patchWidth

// fused reports whether one block can compute any layer of the network, and so can go on to the next without a launch.
func (p *pass) fused() bool {
	return tilesOf(max(p.spec.Width, p.spec.Outputs)) <= maxBlockTiles
}

// blockStrips returns how many of a batch's strips a block should take.
func (p *pass) blockStrips(strips int) int {
	s := p.spec
	patchesAcross := divideUp(min(tilesOf(max(s.Width, s.Outputs)), maxBlockTiles), patchWidth)
	most := blockWarps / patchesAcross * patchHeight
	sharedPerStrip := tilesOf(max(s.Inputs, s.Outputs))
	if p.fused() {
		// A fused block cannot share its columns with others, so a small batch is spread by its rows.
		most = min(most, divideUp(strips, p.device.multiprocessors))
		sharedPerStrip += tilesOf(s.Width)
	}
	return max(min(most, p.device.sharedTiles/sharedPerStrip), 1)
}

// runChain launches the kernels for consecutive steps: one if the network is fused, and otherwise one for each step.
// With no steps, it only stores the source.
func (p *pass) runChain(d *division, source sourceArgs, steps ...stepArgs) {
	for !p.fused() && len(steps) > 1 {
		p.launchChain(d, source, steps[:1])
		steps = steps[1:]
	}
	p.launchChain(d, source, steps)
}

func (p *pass) launchChain(d *division, source sourceArgs, steps []stepArgs) {
	if len(steps) > 0 && !readsSource(steps) {
		source = sourceArgs{backward: source.backward}
	}
	args := &p.chain
	args.blocks, args.strips = d.blocksAt, d.stripsAt
	args.source = source
	args.count = int32(copy(args.steps[:], steps))

	blocks := grid{x: len(d.blocks), y: 1}
	sharedPerStrip := tilesOf(int(source.result.cols))
	if len(steps) > 1 {
		sharedPerStrip += tilesOf(p.spec.Width)
	}
	if len(steps) == 1 {
		// The columns are divided until the GPU is full, or each warp has only one tile.
		tiles := tilesOf(int(steps[0].result.cols))
		useful := min(2*p.device.multiprocessors/blocks.x, divideUp(tiles*d.blockStrips, blockWarps), tiles)
		blocks.y = max(useful, divideUp(tiles, maxBlockTiles))
	}
	launch(p.stream, p.device.kernels.chain, blocks, d.blockStrips*sharedPerStrip, args)
}

// readsSource reports whether any of some steps has a term whose input is the source.
func readsSource(steps []stepArgs) bool {
	for i := range steps {
		for _, term := range steps[i].terms {
			if term.length > 0 && term.input == 0 {
				return true
			}
		}
	}
	return false
}

// tiled returns the address of a matrix in tiles, with a number of columns and the rows of a division.
func (p *pass) tiled(b *buffer, d *division, cols int) uintptr {
	return p.reserve(b, len(d.strips)*tilesOf(cols)*tileWords)
}
