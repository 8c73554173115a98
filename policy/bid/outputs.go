package bid

import (
	"errors"
	"slices"

	"github.com/allot-sched/allot/internal/approx"
)

// These are the network's outputs for one job.
const (
	outWeight = iota
	outCurvature
	outInertia
	outPrice
	outOptimism
	outScarcity
	outputs
)

// OutputNames returns the names of the network's outputs for one job, in order.
// A network of format version 1 has only the first four.
func OutputNames() []string {
	return []string{
		outWeight:    "weight",
		outCurvature: "curvature",
		outInertia:   "inertia",
		outPrice:     "price",
		outOptimism:  "optimism",
		outScarcity:  "scarcity",
	}
}

// A policy of format version 1 has no outputs for the optimism and the scarcity.
const version1Outputs = outOptimism

// The outputs become a bid by these formulas:
//
//	LogWeight = weightScale * out[outWeight] + what the class's [valueCurve] gives for out[outScarcity]
//	Curvature = middleCurvature + curvatureScale*out[outCurvature]
//	Inertia   = 2 ** (inertiaScale * out[outInertia])
//	Price     = the policy's price * 2 ** (priceScale * out[outPrice])
//	Optimism  = out[outOptimism]
const (
	weightScale     = 4
	curvatureScale  = 0.35
	inertiaScale    = 2
	priceScale      = 4
	middleCurvature = 0.5
)

// The scaled outputs are clamped, so that every value and slope stays finite.
const (
	maxLogWeight = 200
	maxOptimism  = 4
	maxLogFactor = 16 // limits the exponents of the inertia and the price
)

// ErrNotFinite is the error of a network whose output is NaN or infinite.
var ErrNotFinite = errors.New("the network's output is not a finite number")

// makeBids turns each job's outputs into its bid.
func (r *Round) makeBids() error {
	for i := range r.bids {
		out := (*[version1Outputs]float32)(r.out[i*r.outputs:])
		if !finite(out[outWeight] + out[outCurvature] + out[outInertia] + out[outPrice]) {
			return ErrNotFinite
		}
		r.bids[i] = Bid{
			LogWeight: float64(clamp(weightScale*out[outWeight], maxLogWeight)) + logTermsWeight(r.obs.Jobs[i]),
			Curvature: middleCurvature + float64(clamp(curvatureScale*out[outCurvature], middleCurvature)),
			Inertia:   float64(approx.RoughExp2(clamp(inertiaScale*out[outInertia], maxLogFactor))),
			Price:     r.price * float64(approx.RoughExp2(clamp(priceScale*out[outPrice], maxLogFactor))),
		}
	}
	if r.outputs == version1Outputs {
		return nil
	}
	return r.addValues()
}

// addValues multiplies each job's weight by the value of its work.
//
// A job's scarcity is raised to that of any longer job. Otherwise a job could lose value by making
// progress, and jobs of like length would take turns in place of finishing one after another.
func (r *Round) addValues() error {
	scarcity := float32(noScarcity)
	for _, j := range slices.Backward(r.sorted) {
		out := (*[outputs]float32)(r.out[j.Index*outputs:])
		predicted := out[outScarcity]
		if !finite(predicted + out[outOptimism]) {
			return ErrNotFinite
		}
		if predicted > scarcity {
			scarcity = predicted
		}
		b := &r.bids[j.Index]
		b.Optimism = float64(clamp(out[outOptimism], maxOptimism))
		b.LogWeight += float64(r.classes[j.Index].valueCurve().logWeight(scarcity, float32(b.Curvature)))
	}
	return nil
}

// finite reports whether x is neither NaN nor infinite, either of which gives NaN when multiplied by 0.
func finite(x float32) bool {
	return x*0 == 0
}

// clamp returns the number from -limit to limit that is nearest to x. It is faster
// than the built-in min and max, which take care over NaN and the sign of zero.
func clamp(x, limit float32) float32 {
	if x > limit {
		return limit
	}
	if x < -limit {
		return -limit
	}
	return x
}
