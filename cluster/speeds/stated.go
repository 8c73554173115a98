package speeds

import "github.com/allot-sched/allot/job"

// StatedBatch is the estimator of a scheduler that knows the true speeds, and leaves each job the
// batch size that its owner stated. Its menus are in steps a second, as those of Gavel are.
type StatedBatch struct{}

// Track implements [Estimator].
func (StatedBatch) Track(classes []*job.Class, _ Tracker) Tracker {
	var t statedTracker
	for _, class := range classes {
		truth, ok := class.Model.Curve.(*job.AdaptiveCurve)
		if !ok {
			return nil
		}
		t = append(t, class.WithCurve(stepCurve{AdaptiveCurve: truth, batch: class.Model.StatedBatch}))
	}
	return t
}

// A statedTracker is a menu that never changes.
type statedTracker []*job.Class

func (t statedTracker) Report(*Report)                        {}
func (t statedTracker) Menu(float64) []*job.Class             { return t }
func (t statedTracker) Batch(option int, _ job.Placement) int { return t[option].Model.StatedBatch }
func (t statedTracker) Uncertainty(int, job.Shape) float64    { return 0 }

// A stepCurve is a [job.BatchCurve] whose speed is the steps a second at one batch size.
type stepCurve struct {
	*job.AdaptiveCurve
	batch int
}

func (c stepCurve) Speed(p job.Placement) float64 {
	l := c.Layout(p)
	split := c.Profile.Split(l, max(c.batch, c.Profile.LeastBatch(l.GPUs)))
	return 1 / c.Profile.Times(l, float64(split.Local)).Seconds(split.Passes)
}

func (c stepCurve) BestBatch(job.Shape) int            { return c.batch }
func (c stepCurve) SpeedAt(job.Placement, int) float64 { return 0 }
