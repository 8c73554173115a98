package nn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/fault"
)

// A Spec is the shape of a network.
type Spec struct {
	Inputs  int  `json:"inputs"`  // Inputs is the number of values in a row of inputs.
	Width   int  `json:"width"`   // Width is the number of units in a hidden layer.
	Depth   int  `json:"depth"`   // Depth is the number of hidden layers.
	Outputs int  `json:"outputs"` // Outputs is the number of values in a row of outputs.
	Pooled  bool `json:"pooled"`  // Pooled turns on mean pooling over each group of rows.

	// Architecture is a name that was passed to [RegisterArchitecture], or is empty
	// for the built-in architecture.
	Architecture string `json:"architecture,omitempty"`
}

// These are the limits on the size of a network.
const (
	MaxWidth = 1024
	MaxDepth = 8
)

// Validate returns an error if the architecture is not registered or a size is out of range.
func (s Spec) Validate() error {
	if s.Architecture != "" {
		if _, err := architectures.Find(s.Architecture); err != nil {
			return fault.InSetting("network", "%w", err)
		}
	}
	return errors.Join(
		fault.OutOfRange("width", s.Width, 1, MaxWidth),
		fault.OutOfRange("depth", s.Depth, 1, MaxDepth),
	)
}

// A Tensor locates a matrix within a network's flat weights. The zero Tensor stands
// for a matrix that the network does not have.
type Tensor struct {
	Name       string // Name identifies the matrix in a stored policy.
	Offset     int    // Offset is the index of the first element in the flat weights.
	Rows, Cols int
}

// Exists reports whether the network has the tensor.
func (t Tensor) Exists() bool { return t.Rows > 0 }

// Size returns the number of elements in the tensor.
func (t Tensor) Size() int { return t.Rows * t.Cols }

// Of returns the tensor's part of flat weights, or of a gradient with the same layout.
func (t Tensor) Of(weights []float32) []float32 {
	return weights[t.Offset:][:t.Size()]
}

// A Layer of the built-in architecture computes
//
//	in*Weight + Bias + mean(in)*Pooling + x*Skip
//
// where in is the output of the layer before and x is the input of the network.
// A ReLU follows every layer but the last.
type Layer struct {
	Weight  Tensor
	Bias    Tensor
	Pooling Tensor // Pooling exists only in the second layer, and only with [Spec.Pooled].
	Skip    Tensor // Skip exists only in the last layer.
}

// Tensors returns the layer's four tensors, whether or not they exist, in the order of the flat weights.
func (l Layer) Tensors() [4]Tensor {
	return [4]Tensor{l.Weight, l.Bias, l.Pooling, l.Skip}
}

// poolingLayer is the index of the layer that may have mean pooling.
const poolingLayer = 1

// Layers returns the layers of the built-in architecture: the hidden layers, and then the output layer.
func (s Spec) Layers() []Layer {
	offset := 0
	nextTensor := func(layer int, name string, rows, cols int) Tensor {
		t := Tensor{Name: fmt.Sprintf("layer%d.%s", layer, name), Offset: offset, Rows: rows, Cols: cols}
		offset += t.Size()
		return t
	}

	layers := make([]Layer, s.Depth+1)
	for i := range layers {
		inputs := s.Width
		if i == 0 {
			inputs = s.Inputs
		}
		outputs := s.Width
		if i == s.Depth {
			outputs = s.Outputs
		}

		// The names are those in stored policies, and so must not change.
		layers[i].Weight = nextTensor(i, "weight", inputs, outputs)
		layers[i].Bias = nextTensor(i, "bias", 1, outputs)
		if i == poolingLayer && s.Pooled {
			layers[i].Pooling = nextTensor(i, "pool", inputs, outputs)
		}
		if i == s.Depth {
			layers[i].Skip = nextTensor(i, "skip", s.Inputs, outputs)
		}
	}
	return layers
}

// Tensors returns the network's tensors, in the order in which the flat weights hold
// them. A registered architecture has one tensor, which holds all of its weights.
func (s Spec) Tensors() []Tensor {
	if custom := s.Custom(); custom != nil {
		return []Tensor{{Name: "weights", Rows: 1, Cols: custom.Size(s)}}
	}
	var tensors []Tensor
	for _, layer := range s.Layers() {
		for _, t := range layer.Tensors() {
			if t.Exists() {
				tensors = append(tensors, t)
			}
		}
	}
	return tensors
}

// Size returns the number of weights in the network.
func (s Spec) Size() int {
	size := 0
	for _, t := range s.Tensors() {
		size += t.Size()
	}
	return size
}

// FLOPs returns the number of floating-point operations in a forward pass of the
// built-in architecture, for a batch with the given numbers of rows and groups.
// It counts a multiplication and an addition for each use of a weight, and omits biases.
func (s Spec) FLOPs(rows, groups int) float64 {
	flops := 0.0
	for _, layer := range s.Layers() {
		usesOfWeights := rows*(layer.Weight.Size()+layer.Skip.Size()) + groups*layer.Pooling.Size()
		flops += float64(2 * usesOfWeights)
	}
	return flops
}

// Init returns the flat weights that training starts from.
//
// In the built-in architecture, the weights of a hidden layer with n inputs are normal
// with variance 2/n (He et al., 2015). The biases and the output layer are 0, so that
// an untrained network outputs 0.
func (s Spec) Init(rng *rand.Rand) []float32 {
	if custom := s.Custom(); custom != nil {
		return custom.Init(s, rng)
	}
	weights := make([]float32, s.Size())
	for _, layer := range s.Layers()[:s.Depth] {
		inputs := layer.Weight.Rows + layer.Pooling.Rows
		deviation := math.Sqrt(2 / float64(inputs))
		fillNormal(layer.Weight.Of(weights), deviation, rng)
		fillNormal(layer.Pooling.Of(weights), deviation, rng)
	}
	return weights
}

// fillNormal fills dst with draws from a normal distribution whose mean is 0.
func fillNormal(dst []float32, deviation float64, rng *rand.Rand) {
	for i := range dst {
		dst[i] = float32(deviation * rng.NormFloat64())
	}
}
