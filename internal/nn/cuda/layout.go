package cuda

import "github.com/allot-sched/allot/nn"

// A layout says where the GPU keeps one set of weights. Its matrices come first, in tiles, and then its flat weights.
type layout struct {
	spec   nn.Spec
	layers []nn.Layer
	size   int // The network has this many weights.

	// The kernels compute a*transpose(b), so going forward they need the transpose of each matrix, and going
	// backward the matrix itself. These maps give the first tile of each, by the matrix's offset in the flat weights.
	forwardTile, backwardTile map[int]int32

	pack packArgs
}

// newLayout returns the layout of a network. Only one that is to be trained has the matrices for going backward.
func newLayout(s nn.Spec, trained bool) *layout {
	l := &layout{
		spec: s, layers: s.Layers(), size: s.Size(),
		forwardTile: map[int]int32{}, backwardTile: map[int]int32{},
	}
	for i, layer := range l.layers {
		for _, t := range []nn.Tensor{layer.Weight, layer.Pooling, layer.Skip} {
			if !t.Exists() {
				continue
			}
			l.forwardTile[t.Offset] = l.addView(t.Offset, t.Cols, t.Rows, 1, t.Cols)
			if trained && i > 0 && t != layer.Skip { // Training needs no derivative for the network's inputs.
				l.backwardTile[t.Offset] = l.addView(t.Offset, t.Rows, t.Cols, t.Cols, 1)
			}
		}
	}
	return l
}

// addView makes room for a matrix in tiles, and returns the index of its first tile.
func (l *layout) addView(offset, rows, cols, rowStride, colStride int) int32 {
	first := l.pack.tileCount
	l.pack.views[l.pack.count] = viewArgs{
		offset: int32(offset), rows: int32(rows), cols: int32(cols),
		rowStride: int32(rowStride), colStride: int32(colStride), firstTile: first,
	}
	l.pack.count++
	l.pack.tileCount += int32(tilesOf(rows) * tilesOf(cols))
	return first
}

// flatStart returns the number of words that come before the flat weights.
func (l *layout) flatStart() int { return int(l.pack.tileCount) * tileWords }

// forwardTerm returns the term input*t. An input of 0 stands for the source of the chain.
func (l *layout) forwardTerm(input uintptr, t nn.Tensor) termArgs {
	return termArgs{input: input, length: int32(tilesOf(t.Rows)), weights: l.forwardTile[t.Offset]}
}

// backwardTerm returns the term dOut*transpose(t).
func (l *layout) backwardTerm(dOut uintptr, t nn.Tensor) termArgs {
	return termArgs{input: dOut, length: int32(tilesOf(t.Cols)), weights: l.backwardTile[t.Offset]}
}

// setWeights copies flat weights to a buffer, and waits until any stream may use them.
func (s *stream) setWeights(b *buffer, l *layout, weights []float32) {
	s.reserve(b, l.flatStart()+l.size)
	s.upload(b.at(l.flatStart()), weights)
	s.packWeights(*b, l)
	s.wait()
}

// packWeights launches the kernel that brings a buffer's tiles up to date with its flat weights.
func (s *stream) packWeights(b buffer, l *layout) {
	args := l.pack
	args.tiles = b.address
	args.weights = b.at(l.flatStart())
	launch(s, s.device.kernels.pack, grid{x: divideUp(int(args.tileCount), blockWarps), y: 1}, 0, &args)
}
