package bid

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// These are the network's outputs for one job.
const (
	outWeight = iota
	outCurvature
	outInertia
	outPrice
	outputs
)

// The outputs become a bid by these formulas:
//
//	LogWeight = weightScale * out[outWeight]
//	Curvature = middleCurvature + curvatureScale*out[outCurvature]
//	Inertia   = 2 ** (inertiaScale * out[outInertia])
//	Price     = the policy's price * 2 ** (priceScale * out[outPrice])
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
	maxLogFactor = 16 // limits the exponents of the inertia and the price
)

// ErrNotFinite is the error of a network whose output is NaN or infinite.
var ErrNotFinite = errors.New("the network's output is not a finite number")

// Spec returns the shape of the network, which has [RowWidth] inputs.
func Spec(width, depth int, lengthsKnown bool, extra ...Feature) nn.Spec {
	return nn.Spec{
		Inputs:  RowWidth(lengthsKnown, len(extra)),
		Width:   width,
		Depth:   depth,
		Outputs: outputs,
		Pooled:  true,
	}
}

// A Policy bids with a network.
type Policy struct {
	net       nn.Network
	layout    rowLayout
	price     float64
	allocator Allocator

	// The remaining fields are memory that is reused from round to round.
	rows   []float32 // a row of features for each job
	out    []float32 // a row of outputs for each job
	groups [1]int    // all of a round's jobs form one group for the network
	bids   []Bid
}

// New returns the policy of a network that was trained at a GPU price. The extra
// features must be those that the network was trained with, in the same order.
func New(s nn.Spec, net nn.Network, gpuPrice float64, extra ...Feature) *Policy {
	return &Policy{
		net:    net,
		layout: rowLayout{width: s.Inputs, builtin: s.Inputs - len(extra), extra: slices.Clone(extra)},
		price:  bidPrice(gpuPrice),
	}
}

// Decide implements the Policy interface.
func (p *Policy) Decide(obs *env.Observation, plan *env.Plan) {
	if err := p.makeBids(obs); err != nil {
		plan.Abort(err)
		return
	}
	if p.layout.guessesLengths() {
		p.useStatedLengths(obs)
	}
	p.allocator.Allocate(obs, p.bids, plan)
}

// makeBids runs the network, and sets a bid for each job.
func (p *Policy) makeBids(obs *env.Observation) error {
	if p.layout.builtin != knownFeatures && p.layout.builtin != allFeatures {
		return fmt.Errorf("a network with %d inputs does not fit the built-in features and %d extra ones",
			p.layout.width, len(p.layout.extra))
	}
	jobs := len(obs.Jobs)
	p.rows = scratch.Grow(p.rows, jobs*p.layout.width)
	p.out = scratch.Grow(p.out, jobs*outputs)
	p.bids = scratch.Grow(p.bids, jobs)
	p.groups[0] = jobs

	p.layout.writeBuiltin(p.rows, obs, &p.allocator.classes)
	if err := p.layout.writeExtra(p.rows, obs); err != nil {
		return err
	}
	if err := p.net.Forward(p.out, p.rows, p.groups[:]); err != nil {
		return err
	}
	for i := range p.bids {
		out := (*[outputs]float32)(p.out[i*outputs:])
		if !finite(out[outWeight] + out[outCurvature] + out[outInertia] + out[outPrice]) {
			return ErrNotFinite
		}
		p.bids[i] = Bid{
			LogWeight: float64(clamp(weightScale*out[outWeight], maxLogWeight)),
			Curvature: middleCurvature + float64(clamp(curvatureScale*out[outCurvature], middleCurvature)),
			Inertia:   float64(approx.RoughExp2(clamp(inertiaScale*out[outInertia], maxLogFactor))),
			Price:     p.price * float64(approx.RoughExp2(clamp(priceScale*out[outPrice], maxLogFactor))),
		}
	}
	return nil
}

// useStatedLengths replaces the bids of jobs whose lengths are stated. A network
// that was trained on guesses has never seen a true length, and may rank such jobs
// backwards. These jobs bid as the tuned heuristic does by default, with their
// weights scaled to the level of the network's bids for the other jobs.
func (p *Policy) useStatedLengths(obs *env.Observation) {
	if !slices.ContainsFunc(obs.Jobs, func(j *env.Job) bool { return j.Stated }) {
		return
	}
	tuned := Tuned{Urgency: DefaultUrgency, Curvature: DefaultCurvature, Inertia: DefaultInertia}
	var totalOffset, guessedJobs float64
	for i, j := range obs.Jobs {
		if !j.Stated {
			tunedBid := tuned.bid(j, obs)
			totalOffset += p.bids[i].logPeakValue() - tunedBid.logPeakValue()
			guessedJobs++
		}
	}
	for i, j := range obs.Jobs {
		if j.Stated {
			p.bids[i] = tuned.bid(j, obs)
			p.bids[i].LogWeight += totalOffset / max(guessedJobs, 1)
			p.bids[i].Price = p.price
		}
	}
}

// logPeakValue returns the logarithm to base 2 of what the job's peak speed is worth.
func (b *Bid) logPeakValue() float64 {
	return b.LogWeight - math.Log2(max(b.Curvature, 1.0/levels))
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
