package nn_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
)

func init() {
	nn.RegisterArchitecture("tanh", tanhArchitecture{})
}

// tanhArchitecture has one hidden layer and no biases. For each row x of inputs, it computes
//
//	out = tanh(x*A) * B
//
// The flat weights hold A, which is Inputs by Width, and then B, which is Width by Outputs.
type tanhArchitecture struct{}

func (tanhArchitecture) Size(s nn.Spec) int {
	return s.Inputs*s.Width + s.Width*s.Outputs
}

// Init makes A random and B zero, so that an untrained network outputs 0, as the built-in one does.
func (a tanhArchitecture) Init(s nn.Spec, rng *rand.Rand) []float32 {
	weights := make([]float32, a.Size(s))
	for i := range s.Inputs * s.Width {
		weights[i] = float32(rng.NormFloat64() / math.Sqrt(float64(s.Inputs)))
	}
	return weights
}

func (a tanhArchitecture) Network(s nn.Spec) nn.Network {
	return &tanhNetwork{spec: s, weights: make([]float32, a.Size(s)), hidden: make([]float32, s.Width)}
}

// A tanhNetwork is used by one goroutine at a time, so it can keep scratch memory without a lock.
type tanhNetwork struct {
	spec    nn.Spec
	weights []float32
	hidden  []float32
}

// SetWeights must copy the weights, since a learner reuses its slice.
func (n *tanhNetwork) SetWeights(weights []float32) error {
	copy(n.weights, weights)
	return nil
}

// Forward treats each row alone. A network that compares jobs would also use the groups.
func (n *tanhNetwork) Forward(out, in []float32, _ []int) error {
	s := n.spec
	a := n.weights[:s.Inputs*s.Width]
	b := n.weights[s.Inputs*s.Width:]
	for row := range len(in) / s.Inputs {
		multiply(n.hidden, in[row*s.Inputs:][:s.Inputs], a)
		for i, h := range n.hidden {
			n.hidden[i] = float32(math.Tanh(float64(h)))
		}
		multiply(out[row*s.Outputs:][:s.Outputs], n.hidden, b)
	}
	return nil
}

// multiply sets dst to the row x times a row-major matrix.
func multiply(dst, x, matrix []float32) {
	clear(dst)
	for i := range x {
		for j := range dst {
			dst[j] += x[i] * matrix[i*len(dst)+j]
		}
	}
}

// This example supplies a network of its own, registers it under the name "tanh", and runs it on the CPU.
func ExampleRegisterArchitecture() {
	spec := nn.Spec{Architecture: "tanh", Inputs: 2, Width: 2, Depth: 1, Outputs: 1}
	if err := spec.Validate(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(spec.Size(), "weights")

	// With these weights, the output for a row (x, y) is tanh(x) - tanh(y).
	net := cpu.Fastest().Network(spec)
	if err := net.SetWeights([]float32{1, 0, 0, 1, 1, -1}); err != nil {
		log.Fatal(err)
	}

	// The batch is one group of three rows.
	in := []float32{
		1, 0,
		0, 2,
		3, 3,
	}
	out := make([]float32, 3)
	if err := net.Forward(out, in, []int{3}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", out)
	// Output:
	// 6 weights
	// [0.762 -0.964 0.000]
}
