package job

import (
	"sync"

	"github.com/allot-sched/allot/internal/memo"
	"github.com/allot-sched/allot/job/goodput"
)

// Layout returns how the placement spreads its first workers over nodes, up to a number of workers.
func (p Placement) Layout(most int) goodput.Layout {
	var l goodput.Layout
	for _, part := range p {
		if workers := min(part.Workers, most-l.GPUs); workers > 0 {
			l = l.With(workers)
		}
	}
	return l
}

// A fixedBatchCurve is the speed of a network at one batch size, in steps a second.
type fixedBatchCurve struct {
	network *goodput.Network
	profile *goodput.Profile
	batch   int

	// worth has, for each number of GPUs, the steps at exactly the batch size that one real step
	// is worth. That is not quite 1, since the batch is rounded so that each GPU has the same samples.
	worth []float64
}

func newFixedBatchCurve(n *goodput.Network, p *goodput.Profile, batch int) *fixedBatchCurve {
	c := &fixedBatchCurve{network: n, profile: p, batch: batch, worth: make([]float64, p.MostGPUs(batch)+1)}
	steps := n.Steps(0, len(n.Epochs), batch)
	for gpus := 1; gpus < len(c.worth); gpus++ {
		split := p.Split(goodput.Packed(gpus, p.PerNode), batch)
		c.worth[gpus] = steps / n.Steps(0, len(n.Epochs), split.Batch(gpus))
	}
	return c
}

// Speed implements [Curve]. Workers beyond those that can share the batch add nothing.
func (c *fixedBatchCurve) Speed(p Placement) float64 {
	return c.speed(p.Layout(len(c.worth) - 1))
}

func (c *fixedBatchCurve) speed(l goodput.Layout) float64 {
	split := c.profile.Split(l, c.batch)
	return c.worth[l.GPUs] / c.profile.Times(l, float64(split.Local)).Seconds(split.Passes)
}

// Ceiling implements [Curve].
func (c *fixedBatchCurve) Ceiling(s Shape, perNode int) float64 {
	ceiling := 0.0
	for _, l := range c.profile.Layouts(min(s.Workers, len(c.worth)-1), perNode) {
		ceiling = max(ceiling, c.speed(l))
	}
	return ceiling
}

// A StageCurve is the [BatchCurve] of a network in one stage of its training, in progress a second.
//
// Its best batch size is that for the present noise in the gradient. Its speeds are those that a shape
// will have on average in the time ahead, since a young job soon gains far more from many GPUs than it does now.
type StageCurve struct {
	profile *goodput.Profile
	now     goodput.Noise

	// These are indexed by the number of GPUs. An outlook is the goodput ahead over the goodput now.
	batches  []int
	outlooks []float64
}

// NewStageCurve returns the curve of a profile for the noise now and ahead.
func NewStageCurve(p *goodput.Profile, now, ahead goodput.Noise) *StageCurve {
	most := p.MostGPUs(p.MaxBatch)
	c := &StageCurve{profile: p, now: now, batches: make([]int, most+1), outlooks: make([]float64, most+1)}
	for gpus := 1; gpus <= most; gpus++ {
		l := goodput.Packed(gpus, p.PerNode)
		c.batches[gpus] = p.BestBatch(l, now)
		c.outlooks[gpus] = 1
		if ahead != now {
			later := p.Goodput(l, p.Split(l, p.BestBatch(l, ahead)), ahead)
			c.outlooks[gpus] = later / p.Goodput(l, p.Split(l, c.batches[gpus]), now)
		}
	}
	return c
}

// BestBatch implements [BatchCurve].
func (c *StageCurve) BestBatch(s Shape) int {
	return c.batches[min(s.Workers, len(c.batches)-1)]
}

// Speed implements [Curve].
func (c *StageCurve) Speed(p Placement) float64 {
	l := p.Layout(len(c.batches) - 1)
	return c.speed(l, c.batches[l.GPUs])
}

// SpeedAt implements [BatchCurve].
func (c *StageCurve) SpeedAt(p Placement, batch int) float64 {
	l := p.Layout(len(c.batches) - 1)
	if !c.profile.Allows(l.GPUs, batch) {
		return 0
	}
	return c.speed(l, batch)
}

func (c *StageCurve) speed(l goodput.Layout, batch int) float64 {
	return c.outlooks[l.GPUs] * c.profile.Goodput(l, c.profile.Split(l, batch), c.now)
}

// Ceiling implements [Curve], for the best batch size.
func (c *StageCurve) Ceiling(s Shape, perNode int) float64 {
	ceiling := 0.0
	for _, l := range c.profile.Layouts(min(s.Workers, len(c.batches)-1), perNode) {
		ceiling = max(ceiling, c.speed(l, c.batches[l.GPUs]))
	}
	return ceiling
}

// An AdaptiveCurve is the truth about a network on one type of GPU, when the batch size is the scheduler's
// to choose. As a [BatchCurve] it gives the mean progress a second over the whole of training.
// The simulator runs such a job epoch by epoch, along its [Course].
type AdaptiveCurve struct {
	Network *goodput.Network
	Profile *goodput.Profile
	Stages  []goodput.Stage

	curves   func() []*StageCurve
	ceilings memo.Map[[2]int, float64]
	courses  memo.Map[uint64, *Course]
	faster   memo.Map[float64, *AdaptiveCurve]
}

func newAdaptiveCurve(n *goodput.Network, p *goodput.Profile, stages []goodput.Stage) *AdaptiveCurve {
	return &AdaptiveCurve{Network: n, Profile: p, Stages: stages, curves: sync.OnceValue(func() []*StageCurve {
		var curves []*StageCurve
		for _, stage := range stages {
			curves = append(curves, NewStageCurve(p, stage.Now, stage.Ahead))
		}
		return curves
	})}
}

// Layout returns the layout in which a placement runs. Workers beyond those that can share the largest batch idle.
func (c *AdaptiveCurve) Layout(p Placement) goodput.Layout {
	return p.Layout(c.Profile.MostGPUs(c.Profile.MaxBatch))
}

// Speed implements [Curve], for a job that has the best batch size in each stage.
func (c *AdaptiveCurve) Speed(p Placement) float64 {
	seconds := 0.0
	for i, stage := range c.Stages {
		seconds += c.seconds(c.Layout(p), c.curves()[i].BestBatch(p.Shape()), stage.From, stage.To)
	}
	return c.Network.Progress(0, len(c.Network.Epochs)) / seconds
}

// SpeedAt implements [BatchCurve], for a job that keeps one batch size.
func (c *AdaptiveCurve) SpeedAt(p Placement, batch int) float64 {
	l := c.Layout(p)
	if !c.Profile.Allows(l.GPUs, batch) {
		return 0
	}
	epochs := len(c.Network.Epochs)
	return c.Network.Progress(0, epochs) / c.seconds(l, batch, 0, epochs)
}

// seconds returns the time from the start of one epoch to the start of a later one.
func (c *AdaptiveCurve) seconds(l goodput.Layout, batch, from, to int) float64 {
	split := c.Profile.Split(l, batch)
	step := c.Profile.Times(l, float64(split.Local)).Seconds(split.Passes)
	return c.Network.Steps(from, to, split.Batch(l.GPUs)) * step
}

// BestBatch implements [BatchCurve], for the first stage.
func (c *AdaptiveCurve) BestBatch(s Shape) int {
	return c.curves()[0].BestBatch(s)
}

// Ceiling implements [Curve]. It is the goodput of the best epoch, so that it holds at every moment.
func (c *AdaptiveCurve) Ceiling(s Shape, perNode int) float64 {
	gpus := min(s.Workers, c.Profile.MostGPUs(c.Profile.MaxBatch))
	return c.ceilings.Get([2]int{gpus, perNode}, func() float64 { return c.Network.Ceiling(c.Profile, gpus, perNode) })
}

// scaled returns the curve of a type of GPU that is faster by a factor.
func (c *AdaptiveCurve) scaled(factor float64) *AdaptiveCurve {
	return c.faster.Get(factor, func() *AdaptiveCurve {
		return newAdaptiveCurve(c.Network, c.Profile.Faster(factor), c.Stages)
	})
}

// A Course is the training of the jobs of one class, as it goes at their request with the best batch sizes.
type Course struct {
	// Ends has the seconds after which each epoch ends. Speeds has the goodput during each epoch.
	Ends, Speeds []float64

	// Classes has the class in each stage.
	Classes []*Class
}

// Course returns the course of a class whose curve is c. All jobs and goroutines share it.
func (c *AdaptiveCurve) Course(class *Class) *Course {
	return c.courses.Get(class.Serial, func() *Course {
		course := &Course{}
		placement, _ := class.Model.Pack(nil, class.Request.Shape, class.cluster)
		end := 0.0
		for i, stage := range c.Stages {
			curve := c.curves()[i]
			course.Classes = append(course.Classes, class.WithCurve(curve))
			for epoch := stage.From; epoch < stage.To; epoch++ {
				seconds := c.seconds(c.Layout(placement), curve.BestBatch(class.Request.Shape), epoch, epoch+1)
				end += seconds
				course.Ends = append(course.Ends, end)
				course.Speeds = append(course.Speeds, c.Network.Progress(epoch, epoch+1)/seconds)
			}
		}
		return course
	})
}
