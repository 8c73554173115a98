package goodput

import "math"

// A formula gives a built-in network's times on one type of GPU.
type formula struct {
	maxLocal int
	times    Throughput

	minLocal, perNode, maxGPUs int
}

func (f formula) profile(minBatch, maxBatch int) *Profile {
	lim := Limits{
		MinBatch: minBatch,
		MaxBatch: maxBatch,
		MinLocal: f.minLocal,
		MaxLocal: func(Layout) int { return f.maxLocal },
		PerNode:  f.perNode,
		MaxGPUs:  f.maxGPUs,
	}
	return &Profile{Limits: lim, Timer: f.times}
}

// A fittedNetwork describes a network in a few constants.
type fittedNetwork struct {
	name                         string
	epochs                       int
	progress                     float64
	minBatch, maxBatch, minLocal int

	// noise has the coefficients of [noiseTerms], whose sum is the logarithm of the gradient's Var/Sqr.
	noise [4]float64

	// These are the formulas for a T4, an RTX 2080 Ti and an A100.
	t4, rtx, a100 formula
}

// noiseTerms returns the terms of a fitted network's noise,
// at a share of its training and a multiple of its smallest batch.
func noiseTerms(done, multiple float64) [4]float64 {
	return [4]float64{1, math.Log(done), done, math.Log(multiple)}
}

// Builtin returns the six networks of Pollux's and Sia's evaluations, as formulas that were fitted to their profiles.
func Builtin() []*Network {
	var networks []*Network
	for _, f := range fittedNetworks {
		networks = append(networks, f.network())
	}
	return networks
}

func (f *fittedNetwork) network() *Network {
	sized := func(times formula, perNode, maxGPUs int) formula {
		times.minLocal = f.minLocal
		times.perNode = perNode
		times.maxGPUs = maxGPUs
		return times
	}
	n := &Network{Name: f.name, formulas: map[string]formula{
		AnyType:   sized(f.t4, 4, 64),
		"rtx":     sized(f.rtx, 8, 24),
		"dgx-ext": sized(f.a100, 8, 16),
	}}
	for batch := f.minBatch; batch <= f.maxBatch; batch *= 2 {
		n.Batches = append(n.Batches, batch)
	}
	for epoch := range f.epochs {
		e := Epoch{End: f.progress * float64(epoch+1) / float64(f.epochs)}
		for _, batch := range n.Batches {
			logRatio := 0.0
			for i, term := range noiseTerms((float64(epoch)+0.5)/float64(f.epochs), float64(batch/f.minBatch)) {
				logRatio += f.noise[i] * term
			}
			e.Gradients = append(e.Gradients, Gradient{Sqr: 1, Var: math.Exp(logRatio)})
		}
		n.Epochs = append(n.Epochs, e)
	}
	return n
}
