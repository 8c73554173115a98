package job

// scaled returns the model that runs faster than m by a factor, at every placement and batch size.
func (m *Model) scaled(factor float64) *Model {
	if factor == 1 {
		return m
	}
	faster := *m
	curve := scaledCurve{base: m.Curve, factor: factor}
	faster.Curve = curve
	if adaptive, ok := m.Curve.(BatchCurve); ok {
		faster.Curve = scaledBatchCurve{scaledCurve: curve, adaptive: adaptive}
	}
	if adaptive, ok := m.Curve.(*AdaptiveCurve); ok {
		faster.Curve = adaptive.scaled(factor)
	}
	return &faster
}

// A scaledCurve is another curve times a factor.
type scaledCurve struct {
	base   Curve
	factor float64
}

// Speed implements [Curve].
func (c scaledCurve) Speed(p Placement) float64 {
	return c.factor * c.base.Speed(p)
}

// Ceiling implements [Curve].
func (c scaledCurve) Ceiling(s Shape, perNode int) float64 {
	return c.factor * c.base.Ceiling(s, perNode)
}

// A scaledBatchCurve is a [BatchCurve] times a factor.
type scaledBatchCurve struct {
	scaledCurve
	adaptive BatchCurve
}

// BestBatch implements [BatchCurve].
func (c scaledBatchCurve) BestBatch(s Shape) int {
	return c.adaptive.BestBatch(s)
}

// SpeedAt implements [BatchCurve].
func (c scaledBatchCurve) SpeedAt(p Placement, batch int) float64 {
	return c.factor * c.adaptive.SpeedAt(p, batch)
}
