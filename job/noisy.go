package job

import "github.com/allot-sched/allot/internal/seed"

// believed returns a model as policies see it. That is m itself, unless speeds are given an error.
func (z *Sizer) believed(m *Model) *Model {
	if z.SpeedError == 0 {
		return m
	}
	seen := *m
	seen.Curve = noisyCurve{
		truth: m.Curve,
		sigma: z.SpeedError,
		key:   seed.Mix(z.WorkloadSeed, seed.Text(m.Name)),
	}
	return &seen
}

// A noisyCurve is off from the truth by a fixed, log-normal factor at each shape.
type noisyCurve struct {
	truth Curve
	sigma float64 // sigma is the standard deviation of the factor's logarithm.
	key   uint64  // key seeds the factors.
}

func (n noisyCurve) factor(s Shape) float64 {
	return seed.LogNormal(n.sigma, n.key, uint64(s.Workers), uint64(s.PS))
}

// Speed implements [Curve].
func (n noisyCurve) Speed(p Placement) float64 {
	return n.truth.Speed(p) * n.factor(p.Shape())
}

// Ceiling implements [Curve].
func (n noisyCurve) Ceiling(s Shape, perNode int) float64 {
	return n.truth.Ceiling(s, perNode) * n.factor(s)
}
