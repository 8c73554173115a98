// Package nn describes Allot's networks, once, for the back ends in its
// subpackages to run.
//
// A network maps each row of inputs to a row of outputs. Rows come in groups,
// such as the jobs of one round. With x the inputs of a group:
//
//	h[1] = relu(x*W + b)
//	h[2] = relu(h[1]*W + b + mean(h[1])*P)    the last term only if pooled
//	h[k] = relu(h[k-1]*W + b)
//	out  = h[depth]*W + b + x*S
//
// All matrices are float32 and row-major.
package nn

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/fault"
)

// A Spec is the shape of a network.
type Spec struct {
	Inputs  int  `json:"inputs"`
	Width   int  `json:"width"`
	Depth   int  `json:"depth"` // hidden layers
	Outputs int  `json:"outputs"`
	Pooled  bool `json:"pooled"`

	// Architecture names a registered kind of network. It is empty for the built-in one.
	Architecture string `json:"architecture,omitempty"`
}

// Limits on a network.
const (
	MaxWidth = 1024
	MaxDepth = 8
)

// Validate reports a size that is out of range.
func (s Spec) Validate() error {
	if _, err := architectures.Find(s.Architecture); s.Architecture != "" && err != nil {
		return fault.InSetting("network", "%w", err)
	}
	return errors.Join(fault.OutOfRange("width", s.Width, 1, MaxWidth), fault.OutOfRange("depth", s.Depth, 1, MaxDepth))
}

// A Tensor is a matrix inside a network's flat weights. The zero Tensor is absent.
type Tensor struct {
	Name               string
	Offset, Rows, Cols int
}

// Of returns the tensor's part of flat weights.
func (t Tensor) Of(weights []float32) []float32 { return weights[t.Offset:][:t.Rows*t.Cols] }

// A Layer computes in*Weight + Bias + mean(in)*Pool + x*Skip. All but the last
// layer of a network end in a ReLU.
type Layer struct{ Weight, Bias, Pool, Skip Tensor }

// Layers returns the layers in order.
func (s Spec) Layers() []Layer {
	layers, offset := make([]Layer, s.Depth+1), 0
	for i := range layers {
		l, in, out := &layers[i], s.Width, s.Width
		if i == 0 {
			in = s.Inputs
		}
		if i == s.Depth {
			out = s.Outputs
		}
		next := func(name string, rows int) Tensor {
			offset += rows * out
			return Tensor{fmt.Sprintf("layer%d.%s", i, name), offset - rows*out, rows, out}
		}
		l.Weight, l.Bias = next("weight", in), next("bias", 1)
		if i == 1 && s.Pooled {
			l.Pool = next("pool", in)
		}
		if i == s.Depth {
			l.Skip = next("skip", s.Inputs)
		}
	}
	return layers
}

// Tensors returns the tensors in the order in which flat weights hold them.
func (s Spec) Tensors() (all []Tensor) {
	if custom := s.Custom(); custom != nil {
		return []Tensor{{Name: "weights", Rows: 1, Cols: custom.Size(s)}}
	}
	for _, l := range s.Layers() {
		for _, t := range []Tensor{l.Weight, l.Bias, l.Pool, l.Skip} {
			if t.Rows > 0 {
				all = append(all, t)
			}
		}
	}
	return all
}

// Size returns the number of weights.
func (s Spec) Size() int {
	tensors := s.Tensors()
	last := tensors[len(tensors)-1]
	return last.Offset + last.Rows*last.Cols
}

// FLOPs returns the arithmetic of a forward pass over rows in groups.
func (s Spec) FLOPs(rows, groups int) (n float64) {
	for _, l := range s.Layers() {
		n += float64(2 * l.Weight.Cols * (rows*(l.Weight.Rows+l.Skip.Rows) + groups*l.Pool.Rows))
	}
	return n
}

// Init returns weights whose hidden layers are random and whose outputs are 0.
func (s Spec) Init(rng *rand.Rand) []float32 {
	if custom := s.Custom(); custom != nil {
		return custom.Init(s, rng)
	}
	weights := make([]float32, s.Size())
	for _, l := range s.Layers()[:s.Depth] {
		deviation := math.Sqrt(2 / float64(l.Weight.Rows+l.Pool.Rows))
		for _, t := range []Tensor{l.Weight, l.Pool} {
			for i := range t.Of(weights) {
				weights[t.Offset+i] = float32(deviation * rng.NormFloat64())
			}
		}
	}
	return weights
}

// A Network runs one set of weights, for one goroutine at a time.
type Network interface {
	// SetWeights copies flat weights in.
	SetWeights(weights []float32) error

	// Forward writes the outputs for the inputs. Groups holds the number of
	// rows in each group, none of them 0; only a pooled network needs it.
	Forward(out, in []float32, groups []int) error
}

// A Loss is given the outputs of some rows, from row first on, and writes the
// loss's derivative by each into dOut. It may be called for different rows at once.
type Loss func(first int, out, dOut []float32)

// A Trainer fits a network by gradient descent, keeping its state on its device.
type Trainer interface {
	Load(*State) error
	Save(*State) error

	// Forward is that of a [Network] with the present weights.
	Forward(out, in []float32, groups []int) error

	// Step takes one step of Adam. If share is not nil, it is first given the
	// gradient, and may change it.
	Step(in []float32, groups []int, loss Loss, rate float32, share func(gradient []float32) error) error
}

// A Chunk is a run of whole groups.
type Chunk struct {
	First, Rows int
	Groups      []int // nil unless the network is pooled
}

// Chunks cuts rows into chunks of at most size rows, or of one larger group.
func (s Spec) Chunks(rows int, groups []int, size int) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		for first := 0; first < rows; {
			c := Chunk{First: first, Rows: min(size, rows-first)}
			if s.Pooled {
				n := 1
				for c.Rows = groups[0]; n < len(groups) && c.Rows+groups[n] <= size; n++ {
					c.Rows += groups[n]
				}
				c.Groups, groups = groups[:n], groups[n:]
			}
			if !yield(c) {
				return
			}
			first += c.Rows
		}
	}
}
