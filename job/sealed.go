package job

// seal returns a curve that answers as c does, and gives no way to reach c itself.
// A policy could otherwise write to c's tables, or take the error off a perturbed curve.
func seal(c Curve) Curve {
	sealed := &sealedCurve{speed: c.Speed, ceiling: c.Ceiling}
	if adaptive, ok := c.(BatchCurve); ok {
		return &sealedBatchCurve{sealedCurve: sealed, bestBatch: adaptive.BestBatch, speedAt: adaptive.SpeedAt}
	}
	return sealed
}

// A sealedCurve holds only functions, into which not even reflection can see.
type sealedCurve struct {
	speed   func(Placement) float64
	ceiling func(Shape, int) float64
}

func (c *sealedCurve) Speed(p Placement) float64 {
	return c.speed(p)
}

func (c *sealedCurve) Ceiling(s Shape, perNode int) float64 {
	return c.ceiling(s, perNode)
}

type sealedBatchCurve struct {
	*sealedCurve
	bestBatch func(Shape) int
	speedAt   func(Placement, int) float64
}

func (c *sealedBatchCurve) BestBatch(s Shape) int {
	return c.bestBatch(s)
}

func (c *sealedBatchCurve) SpeedAt(p Placement, batch int) float64 {
	return c.speedAt(p, batch)
}
