package goodput

import "math"

// Throughput is Pollux's formula for the times of a step, and is a [Timer]. With a local batch
// of b on g GPUs, a pass computes for C seconds, and the gradients travel for N seconds:
//
//	C = Compute + PerSample*b
//	N = 0                              on one GPU
//	N = Local + LocalPerGPU*(g-2)      on one node
//	N = Remote + RemotePerGPU*(g-2)    on several nodes
//
// The two overlap, so that a step takes (C**Overlap + N**Overlap) ** (1/Overlap) seconds.
type Throughput struct {
	Compute, PerSample   float64
	Remote, RemotePerGPU float64
	Local, LocalPerGPU   float64
	Overlap              float64 // Overlap is 1 if the two times add up, and at most 10.
}

// Times implements [Timer].
func (f Throughput) Times(l Layout, local float64) Times {
	compute := f.Compute + f.PerSample*local
	step := compute + f.network(l)
	if l.GPUs > 1 && f.Overlap != 1 {
		step = compute * power(1+power(f.network(l)/compute, f.Overlap), 1/f.Overlap)
	}
	return Times{Step: step, Sync: step - compute}
}

func (f Throughput) network(l Layout) float64 {
	switch {
	case l.Nodes > 1:
		return f.Remote + f.RemotePerGPU*float64(l.GPUs-2)
	case l.GPUs > 1:
		return f.Local + f.LocalPerGPU*float64(l.GPUs-2)
	}
	return 0
}

// A Sample is the times that were measured on a layout at one local batch.
type Sample struct {
	Layout Layout
	Local  int
	Times
}

// These are the weights of the penalties in [Throughput.Loss].
const (
	overlapPenalty = 0.001
	growthPenalty  = 0.01
)

// Loss returns what Pollux minimises when it fits the formula to samples. With rms for the root mean square, that is
//
//	rms(log C - log(step - sync)) + rms(log fitted step - log step)
//	+ 0.001*(Overlap-1)**2 + 0.01*((RemotePerGPU/Remote)**2 + (LocalPerGPU/Local)**2)
func (f Throughput) Loss(samples []Sample) float64 {
	computeError, stepError := f.errors(samples)
	growth := square(f.RemotePerGPU/f.Remote) + square(f.LocalPerGPU/f.Local)
	return computeError + stepError + overlapPenalty*square(f.Overlap-1) + growthPenalty*growth
}

// errors returns the first two terms of the loss.
func (f Throughput) errors(samples []Sample) (compute, step float64) {
	for _, s := range samples {
		fitted := f.Times(s.Layout, float64(s.Local))
		compute += square(math.Log((fitted.Step - fitted.Sync) / (s.Step - s.Sync)))
		step += square(math.Log(fitted.Step / s.Step))
	}
	n := float64(len(samples))
	return math.Sqrt(compute / n), math.Sqrt(step / n)
}

// power returns x**y for x above 0, at about half the cost of [math.Pow].
func power(x, y float64) float64 { return math.Exp(y * math.Log(x)) }

func square(x float64) float64 { return x * x }
