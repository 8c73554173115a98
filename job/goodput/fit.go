package goodput

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// These constants index the parameters of a fit.
const (
	compute = iota
	perSample
	remote
	remotePerGPU
	local
	localPerGPU
	overlap
	parameters
)

// A point has the logarithm of each time in a [Throughput], and the overlap itself.
type point [parameters]float64

// These are Pollux's bounds on the parameters.
const (
	leastTime   = 1e-8
	mostOverlap = 10
)

func (x *point) throughput() Throughput {
	return Throughput{
		Compute: math.Exp(x[compute]), PerSample: math.Exp(x[perSample]),
		Remote: math.Exp(x[remote]), RemotePerGPU: math.Exp(x[remotePerGPU]),
		Local: math.Exp(x[local]), LocalPerGPU: math.Exp(x[localPerGPU]),
		Overlap: x[overlap],
	}
}

// Fit returns the formula with the least [Throughput.Loss] on some samples, of which there must be at least one.
// As in Pollux, whatever the samples do not show is assumed to cost nothing, so that a scheduler will try it.
//
// Pollux minimises the loss with L-BFGS-B. Fit uses damped Gauss-Newton steps, which need far fewer evaluations.
func Fit(samples []Sample) Throughput {
	const (
		mostSteps = 40
		leastGain = 1e-6
	)
	f := newFitter(samples)
	for range mostSteps {
		before := f.loss
		f.step()
		if before-f.loss < leastGain {
			break
		}
	}
	fitted := f.at.throughput()
	if f.fixed[remote] {
		const remoteOverLocal = 1.1
		fitted.Remote = remoteOverLocal * fitted.Local
		fitted.RemotePerGPU = remoteOverLocal * fitted.LocalPerGPU
	}
	return fitted
}

// A fitter searches for the least loss.
type fitter struct {
	samples []Sample
	fixed   [parameters]bool
	at      point
	loss    float64
	damping float64

	// These are the gradient and the Gauss-Newton curvature of the loss at the present point.
	gradient  point
	curvature [parameters * parameters]float64
}

// newFitter returns a fitter at its first point, with the parameters fixed that the samples do not show.
func newFitter(samples []Sample) *fitter {
	var manyBatches, oneNode, manyNodes, overTwo bool
	var meanCompute, meanLocal float64
	for _, s := range samples {
		manyBatches = manyBatches || s.Local != samples[0].Local
		oneNode = oneNode || s.Layout.Nodes == 1 && s.Layout.GPUs > 1
		manyNodes = manyNodes || s.Layout.Nodes > 1
		overTwo = overTwo || s.Layout.GPUs > 2
		meanCompute += (s.Step - s.Sync) / float64(len(samples))
		meanLocal += float64(s.Local) / float64(len(samples))
	}
	f := &fitter{samples: samples, damping: 0.01}
	f.fixed = [parameters]bool{
		compute:      !manyBatches,
		remote:       !manyNodes,
		remotePerGPU: !manyNodes || !overTwo,
		local:        !oneNode,
		localPerGPU:  !oneNode || !overTwo,
	}
	first := point{remote: 0.1, remotePerGPU: 0.01, local: 0.1, localPerGPU: 0.01}
	for i := remote; i < overlap; i++ {
		if f.fixed[i] {
			first[i] = leastTime
		}
		f.at[i] = math.Log(first[i])
	}
	f.at[compute] = math.Log(meanCompute / 2)
	f.at[perSample] = math.Log(meanCompute / 2 / meanLocal)
	f.at[overlap] = 1.001
	f.loss = f.at.throughput().Loss(samples)
	return f
}

// step moves to a point of less loss, if it finds one. It raises the damping until it does.
func (f *fitter) step() {
	const attempts = 12
	f.linearise()
	for range attempts {
		next := f.propose()
		if loss := next.throughput().Loss(f.samples); loss < f.loss {
			f.at = next
			f.loss = loss
			f.damping /= 5
			return
		}
		f.damping *= 8
	}
}

// linearise sets the gradient and the curvature. Near the present point, a root mean square
// changes as a sum of squares does whose weight is 1 / (2 * samples * root mean square).
func (f *fitter) linearise() {
	const leastError = 1e-5
	f.gradient = point{}
	clear(f.curvature[:])
	t := f.at.throughput()
	computeError, stepError := t.errors(f.samples)
	n := float64(len(f.samples))
	for _, s := range f.samples {
		fitted := t.Times(s.Layout, float64(s.Local))
		c := t.Compute + t.PerSample*float64(s.Local)
		slopes := point{compute: t.Compute / c, perSample: 1 - t.Compute/c}
		f.addSquare(1/(2*n*max(computeError, leastError)), math.Log(c/(s.Step-s.Sync)), &slopes)
		t.toStepSlopes(&slopes, s.Layout, c, fitted.Step)
		f.addSquare(1/(2*n*max(stepError, leastError)), math.Log(fitted.Step/s.Step), &slopes)
	}
	f.addSquare(overlapPenalty, t.Overlap-1, &point{overlap: 1})
	growth := t.RemotePerGPU / t.Remote
	f.addSquare(growthPenalty, growth, &point{remote: -growth, remotePerGPU: growth})
	growth = t.LocalPerGPU / t.Local
	f.addSquare(growthPenalty, growth, &point{local: -growth, localPerGPU: growth})
}

// toStepSlopes turns the slopes of the logarithm of the computing time c into those of the logarithm of the step.
func (f Throughput) toStepSlopes(slopes *point, l Layout, c, step float64) {
	network := f.network(l)
	if network == 0 {
		return
	}
	share := math.Pow(c/step, f.Overlap) // Computation has this share of the step, and the network has the rest.
	slopes[compute] *= share
	slopes[perSample] *= share
	constant, perGPU, constantTime := local, localPerGPU, f.Local
	if l.Nodes > 1 {
		constant, perGPU, constantTime = remote, remotePerGPU, f.Remote
	}
	slopes[constant] = (1 - share) * constantTime / network
	slopes[perGPU] = (1 - share) * (1 - constantTime/network)
	slopes[overlap] = (share*math.Log(c/step) + (1-share)*math.Log(network/step)) / f.Overlap
}

// addSquare adds the term weight * residual**2, whose residual has the given slopes.
func (f *fitter) addSquare(weight, residual float64, slopes *point) {
	for i, slope := range slopes {
		f.gradient[i] += weight * residual * slope
		for k := i; k < parameters; k++ {
			f.curvature[i*parameters+k] += weight * slope * slopes[k]
		}
	}
}

// propose returns the point to which a damped step leads, within the bounds.
func (f *fitter) propose() point {
	const (
		stiff       = 1e15 // A parameter with this curvature does not move.
		longestStep = 2
	)
	curvature := f.curvature
	held := f.fixed
	held[overlap] = f.at[overlap] == 1 && f.gradient[overlap] > 0
	for i := range parameters {
		curvature[i*parameters+i] += f.damping
		if held[i] {
			curvature[i*parameters+i] = stiff
		}
	}
	var factors mat.Cholesky
	if !factors.Factorize(mat.NewSymDense(parameters, curvature[:])) {
		return f.at
	}
	var change mat.VecDense
	_ = factors.SolveVecTo(&change, mat.NewVecDense(parameters, f.gradient[:])) // The loss judges an inexact step.
	next := f.at
	for i := range next {
		if !held[i] {
			next[i] = max(next[i]-min(max(change.AtVec(i), -longestStep), longestStep), math.Log(leastTime))
		}
	}
	next[overlap] = min(max(next[overlap], 1), mostOverlap)
	return next
}
