package nn

import (
	"math/rand/v2"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/registry"
)

// An Architecture is a kind of network other than the built-in one. Such a network
// runs only on the CPU, and is trained by learners that need no gradient. The
// architecture decides what [Spec.Width], [Spec.Depth] and [Spec.Pooled] mean to it.
//
// Several goroutines may call the methods of an Architecture at once.
type Architecture interface {
	// Size returns the number of weights in a network.
	Size(Spec) int

	// Init returns the flat weights that training starts from. There must be Size of
	// them, and they may depend on no source of randomness but the one given.
	Init(Spec, *rand.Rand) []float32

	// Network returns a new network, which shares no writable memory with any other.
	Network(Spec) Network
}

var architectures = registry.New[Architecture]("network", nil)

// RegisterArchitecture makes an architecture available under a name, which can then be
// the value of [Spec.Architecture] and of the setting `network`. A stored policy records
// the name, so a program that loads the policy must register the architecture too.
//
// RegisterArchitecture is usually called from an init function. It panics if the name
// is empty, is not in lower case or is registered already.
func RegisterArchitecture(name string, a Architecture) {
	architectures.Add(name, a)
}

// Custom returns the registered architecture that s names. It returns nil if s has the
// built-in architecture, and also for an unknown name, which [Spec.Validate] reports.
func (s Spec) Custom() Architecture {
	if s.Architecture == "" {
		return nil
	}
	a, err := architectures.Find(s.Architecture)
	if err != nil {
		return nil
	}
	return a
}

// RequireBuiltin returns a [*fault.SettingError] unless s has the built-in architecture.
// A [Device] that can run no other architecture calls RequireBuiltin with its own name.
func (s Spec) RequireBuiltin(device DeviceName) error {
	if s.Architecture == "" {
		return nil
	}
	return fault.InSetting("device", "the network %s runs only on the CPU, not on %s", s.Architecture, device)
}
