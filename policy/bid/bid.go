// Package bid is Allot's default learned policy. Once a round, a network reads a
// row of features for each job and makes a [Bid] for it, and an [Allocator]
// turns the bids into a plan. Every plan is feasible, for any number of jobs.
package bid

import (
	"errors"
	"math"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
)

// The network's outputs are the curvature less a half, and logarithms to base 2
// of the rest, each divided by its scale.
const (
	outWeight, weightScale       = 0, 4
	outCurvature, curvatureScale = 1, 0.35
	outInertia, inertiaScale     = 2, 2
	outPrice, priceScale         = 3, 4
	outputs                      = 4
)

// basePrice is the price of a GPU, against a job's time, when GPUs are free.
// Being above 0 lets the network raise it.
const basePrice = 0.001

// ErrNotFinite is the error of a network whose output is NaN or infinite.
var ErrNotFinite = errors.New("the network's output is not a finite number")

// Spec returns the shape of the network. It has more inputs if lengths are unknown.
func Spec(width, depth int, lengthsKnown bool) nn.Spec {
	s := nn.Spec{Inputs: allFeatures, Width: width, Depth: depth, Outputs: outputs, Pooled: true}
	if lengthsKnown {
		s.Inputs = knownFeatures
	}
	return s
}

// A Policy bids with a network.
type Policy struct {
	net       nn.Network
	inputs    int
	price     float64
	allocator Allocator
	in, out   []float32
	group     [1]int
	bids      []Bid
}

// New returns the policy of a network that was trained at a GPU price.
func New(s nn.Spec, net nn.Network, gpuPrice float64) *Policy {
	return &Policy{net: net, inputs: s.Inputs, price: basePrice + gpuPrice/3600}
}

// Decide implements the Policy interface.
func (p *Policy) Decide(obs *env.Observation, plan *env.Plan) {
	n := len(obs.Jobs)
	p.in, p.out, p.bids, p.group[0] = scratch.Grow(p.in, n*p.inputs), scratch.Grow(p.out, n*outputs), scratch.Grow(p.bids, n), n
	describe(p.in, p.inputs, obs, &p.allocator.shelf)
	if err := p.net.Forward(p.out, p.in, p.group[:]); err != nil {
		plan.Abort(err)
		return
	}
	for i := range p.bids {
		out := (*[outputs]float32)(p.out[i*outputs:])
		if sum := out[0] + out[1] + out[2] + out[3]; sum*0 != 0 {
			plan.Abort(ErrNotFinite)
			return
		}
		p.bids[i] = Bid{
			LogWeight: float64(within(weightScale*out[outWeight], 200)),
			Curvature: 0.5 + float64(within(curvatureScale*out[outCurvature], 0.5)),
			Inertia:   float64(approx.RoughExp2(within(inertiaScale*out[outInertia], 16))),
			Price:     p.price * float64(approx.RoughExp2(within(priceScale*out[outPrice], 16))),
		}
	}
	if p.inputs == allFeatures {
		p.useStatedLengths(obs)
	}
	p.allocator.Allocate(obs, p.bids, plan)
}

// useStatedLengths replaces the bids of jobs whose lengths are stated. A network
// that was trained on guesses has never seen a true length, and may rank such jobs
// backwards. They bid as the tuned heuristic does by default, with their weights
// scaled to the level of the network's bids for the other jobs.
func (p *Policy) useStatedLengths(obs *env.Observation) {
	if !slices.ContainsFunc(obs.Jobs, func(j *env.Job) bool { return j.Stated }) {
		return
	}
	tuned := Tuned{Urgency: DefaultUrgency, Curvature: DefaultCurvature, Inertia: DefaultInertia}
	offset, guessed := 0.0, 0.0
	for i, j := range obs.Jobs {
		if !j.Stated {
			offset += p.bids[i].logPeakValue() - tuned.bid(j, obs).logPeakValue()
			guessed++
		}
	}
	for i, j := range obs.Jobs {
		if j.Stated {
			p.bids[i] = tuned.bid(j, obs)
			p.bids[i].LogWeight += offset / max(guessed, 1)
			p.bids[i].Price = p.price
		}
	}
}

// logPeakValue returns the logarithm to base 2 of what the job's peak speed is worth.
func (b Bid) logPeakValue() float64 { return b.LogWeight - math.Log2(max(b.Curvature, 1.0/levels)) }

func within(x, limit float32) float32 {
	if x > limit {
		return limit
	} else if x < -limit {
		return -limit
	}
	return x
}

// These constants of [Tuned] do well on most workloads.
const (
	DefaultUrgency   = 0.5
	DefaultCurvature = 0.6
	DefaultInertia   = 0.1
)

// Tuned bids without a network: each job's weight is its remaining time to the
// power of -Urgency, and the rest is the same for all.
type Tuned struct {
	Urgency, Curvature, Inertia float64
	GPUPrice                    float64

	allocator Allocator
	bids      []Bid
}

// Decide implements the Policy interface.
func (t *Tuned) Decide(obs *env.Observation, plan *env.Plan) {
	t.bids = scratch.Grow(t.bids, len(obs.Jobs))
	for i, j := range obs.Jobs {
		t.bids[i] = t.bid(j, obs)
	}
	t.allocator.Allocate(obs, t.bids, plan)
}

func (t *Tuned) bid(j *env.Job, obs *env.Observation) Bid {
	logWeight := -t.Urgency * weightScale * float64(logTime(env.PeakTime(j), 1/obs.Slot))
	return Bid{logWeight, t.Curvature, t.Inertia, basePrice + t.GPUPrice/3600}
}

// Imitate sets the last layer of fresh weights so that the network bids as t does.
func (t *Tuned) Imitate(s nn.Spec, weights []float32) {
	last := s.Layers()[s.Depth]
	last.Skip.Of(weights)[featureTime*outputs+outWeight] = float32(-t.Urgency)
	bias := last.Bias.Of(weights)
	bias[outCurvature] = float32(t.Curvature-0.5) / curvatureScale
	bias[outInertia] = approx.RoughLog2(float32(t.Inertia)) / inertiaScale
}
