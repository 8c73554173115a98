// Package nn describes Allot's neural networks. A [Spec] gives the shape of a
// network, and a [Device], such as that of package nn/cpu, runs the network.
//
// A network maps each row of inputs to a row of outputs. Rows come in groups, such
// as the jobs that are scheduled together. With x the inputs of one group, the
// built-in architecture computes
//
//	h[1] = relu(x*W + b)
//	h[2] = relu(h[1]*W + b + mean(h[1])*P)
//	h[k] = relu(h[k-1]*W + b)
//	out  = h[depth]*W + b + x*S
//
// where each layer has its own W and b. The term mean(h[1])*P is mean pooling: the
// mean is taken over the rows of the group, so that each row's outputs can depend on
// the other rows. The term is present only if [Spec.Pooled] is set, and belongs to
// the output layer if the depth is 1. The term x*S is a skip connection.
//
// All matrices are float32 and row-major. The weights of a network are kept in one
// slice, called the flat weights, in the order of [Spec.Tensors].
//
// To supply a network of another kind, implement [Architecture] and pass it to
// [RegisterArchitecture], which has an example.
package nn

// A Network runs one set of weights. Only one goroutine may use a Network at a time.
type Network interface {
	// SetWeights copies flat weights into the network.
	SetWeights(weights []float32) error

	// Forward reads a row of [Spec.Inputs] values from in, and writes a row of
	// [Spec.Outputs] values to out, for each row of a batch. The slice groups holds
	// the number of rows in each group, which is at least 1. A network without mean
	// pooling ignores groups.
	Forward(out, in []float32, groups []int) error
}

// A Loss is given the outputs of consecutive rows of a batch, starting at row first.
// It writes the derivative of the loss with respect to out[i] to dOut[i]. Several
// goroutines may call a Loss at once, each for different rows.
type Loss func(first int, out, dOut []float32)

// A Trainer fits a network by gradient descent, and keeps its [State] on its device.
type Trainer interface {
	// Load copies a state to the device.
	Load(*State) error

	// Save copies the present state from the device.
	Save(*State) error

	// Forward is like the Forward method of a [Network] with the present weights.
	Forward(out, in []float32, groups []int) error

	// Step takes one step of Adam on a batch, at a learning rate. If share is not nil,
	// Step first passes it the gradient, which share may change: for example, to the
	// mean of the gradients of several processes.
	Step(in []float32, groups []int, loss Loss, rate float32, share func(gradient []float32) error) error
}
