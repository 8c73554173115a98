package nn

import (
	"math/rand/v2"

	"github.com/allot-sched/allot/internal/registry"
)

// An Architecture is a kind of network other than the built-in one. It runs on
// the CPU, and is trained by learners that need no gradient.
type Architecture interface {
	// Size returns the number of weights in a network.
	Size(Spec) int

	// Init returns the weights to start from.
	Init(Spec, *rand.Rand) []float32

	// Network returns a network for one goroutine.
	Network(Spec) Network
}

var architectures = registry.New[Architecture]("network", nil)

// RegisterArchitecture makes a kind of network available to the setting network, under a name.
func RegisterArchitecture(name string, a Architecture) { architectures.Add(name, a) }

// Custom returns the network's registered architecture, or nil if it has the built-in one.
func (s Spec) Custom() Architecture {
	if s.Architecture == "" {
		return nil
	}
	a, _ := architectures.Find(s.Architecture) // Validate reports a name that is not registered.
	return a
}
