package speeds

import (
	"slices"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// Pollux is the estimator of the scheduler Pollux (Qiao et al., 2021). It fits [goodput.Throughput] to
// each job's reports, with no prior, and takes the job's latest gradient to hold at every batch size.
// A job's menu gives a speed only to sizes up to twice the largest that the job has reported.
//
// Pollux knows no types of GPU. It has one fit for all pools, and the batch limits of the first pool.
type Pollux struct {
	// Others estimates the speeds of the jobs whose batch size is fixed.
	Others Estimator

	// Sia makes it the estimator of Sia (Jayaram Subramanya et al., 2023), which has a fit for each type. Until a job
	// has run on a type, Sia scales the fit of another type by the ratio of their speeds on one GPU, which it is given.
	// Its menus hold for batch sizes up to the one that the job stated, and have only the sizes of [SiaAllows].
	Sia bool
}

// SiaAllows reports whether Sia may give a job so many workers. It gives powers of 2 within a node, or whole nodes.
func SiaAllows(workers, perNode int) bool {
	return workers%perNode == 0 || workers < perNode && workers&(workers-1) == 0
}

// Track implements [Estimator].
func (p Pollux) Track(classes []*job.Class, spare Tracker) Tracker {
	t := &polluxTracker{sia: p.Sia, stale: true}
	for _, class := range classes {
		truth, ok := class.Model.Curve.(*job.AdaptiveCurve)
		if !ok {
			return p.Others.Track(classes, spare)
		}
		maxLocal := float64(truth.Profile.MaxLocal(oneGPU))
		t.pools = append(t.pools, polluxPool{
			class:  class,
			single: maxLocal / truth.Profile.Times(oneGPU, maxLocal).Step,
			fit:    &polluxFit{},
		})
	}
	for i := range t.pools {
		t.inOrder = append(t.inOrder, &t.pools[i])
	}
	slices.SortFunc(t.inOrder, func(a, b *polluxPool) int { return a.class.Pool - b.class.Pool })
	if !p.Sia {
		for _, pool := range t.inOrder {
			pool.fit = t.inOrder[0].fit
		}
	}
	return t
}

// A polluxTracker follows one job for [Pollux].
type polluxTracker struct {
	sia     bool
	pools   []polluxPool
	inOrder []*polluxPool // These are the pools in the cluster's order.

	noise    goodput.Share
	mostGPUs int // This is the largest size that the job has reported.

	menu  []*job.Class
	stale bool // This tells that there has been news since the menu was made.
}

type polluxPool struct {
	class  *job.Class
	single float64 // This is the samples a second of one GPU.
	fit    *polluxFit
}

// A polluxFit has the mean times of each distinct size and local batch, and the formula that was fitted to them.
type polluxFit struct {
	samples []goodput.Sample
	reports []float64
	formula goodput.Throughput
}

// add notes a sample. If its size and local batch are new, add fits the formula again and returns true.
func (f *polluxFit) add(s goodput.Sample) bool {
	i := slices.IndexFunc(f.samples, func(old goodput.Sample) bool {
		return old.Layout == s.Layout && old.Local == s.Local
	})
	if i >= 0 {
		f.reports[i]++
		f.samples[i].Step += (s.Step - f.samples[i].Step) / f.reports[i]
		f.samples[i].Sync += (s.Sync - f.samples[i].Sync) / f.reports[i]
		return false
	}
	f.samples = append(f.samples, s)
	f.reports = append(f.reports, 1)
	f.formula = goodput.Fit(f.samples)
	return true
}

// Report implements [Tracker].
func (t *polluxTracker) Report(r *Report) {
	if r.validGradient() && r.Gradient.Share() != t.noise {
		t.noise = r.Gradient.Share()
		t.stale = true
	}
	size := goodput.Layout{Nodes: len(r.Placement), GPUs: r.Placement.Shape().Workers}
	if r.validTimes() && t.pools[r.Option].fit.add(goodput.Sample{Layout: size, Local: r.Local, Times: r.Times}) {
		t.mostGPUs = max(t.mostGPUs, size.GPUs)
		t.stale = true
	}
}

// Batch implements [Tracker]. A job that has no fit on its type takes the smallest batch size.
func (t *polluxTracker) Batch(option int, p job.Placement) int {
	pool := &t.pools[option]
	profile := goodput.Profile{Limits: pool.class.Model.Batches, Timer: pool.fit.formula}
	l := p.Layout(profile.MostGPUs(profile.MaxBatch))
	if len(pool.fit.samples) == 0 {
		return profile.LeastBatch(l.GPUs)
	}
	return profile.BestBatch(l, t.noise)
}

// Uncertainty implements [Tracker]. Pollux has no notion of it.
func (t *polluxTracker) Uncertainty(int, job.Shape) float64 { return 0 }

// Menu implements [Tracker].
func (t *polluxTracker) Menu(float64) []*job.Class {
	if t.stale {
		t.stale = false
		t.menu = t.menu[:0]
		known := map[polluxSize]float64{}
		for i := range t.pools {
			curve := t.curve(&t.pools[i])
			curve.known = known
			t.menu = append(t.menu, t.pools[i].class.WithCurve(curve))
		}
	}
	return t.menu
}

// curve returns the speeds that the scheduler believes of a pool.
func (t *polluxTracker) curve(pool *polluxPool) *polluxCurve {
	c := &polluxCurve{
		profile: goodput.Profile{Limits: pool.class.Model.Batches},
		noise:   t.noise,
		scale:   1,
		least:   pool.class.Min.Workers,
		request: pool.class.Request.Workers,
		most:    2 * t.mostGPUs,
	}
	fitted := slices.IndexFunc(t.inOrder, func(p *polluxPool) bool { return len(p.fit.samples) > 0 })
	if fitted < 0 {
		return c
	}
	source := t.inOrder[fitted]
	if t.sia && len(pool.fit.samples) > 0 {
		source = pool
	}
	model := source.class.Model
	c.fit = source.fit
	maxLocal := model.Batches.MaxLocal(oneGPU)
	c.profile = goodput.Profile{Limits: model.Batches, Timer: source.fit.formula}
	c.profile.MaxLocal = func(goodput.Layout) int { return maxLocal }
	if source != pool {
		c.perNode = source.class.WorkersPerNode()
	}
	if t.sia {
		c.profile.MaxBatch = model.StatedBatch
		c.scale = pool.single / source.single
		c.siaPerNode = pool.class.WorkersPerNode()
	}
	return c
}

// A polluxCurve is a job's estimated goodput at its best batch size. Its profile has no timer if the job has no fit.
type polluxCurve struct {
	profile goodput.Profile
	noise   goodput.Share
	scale   float64

	// known has the goodputs that have been computed, for the pools of one menu. Only the job's own state uses it.
	fit   *polluxFit
	known map[polluxSize]float64

	least, request int // These sizes always have speeds.
	most           int // No other size above this one has a speed.
	siaPerNode     int // If this is set, only Sia's sizes have speeds, on nodes of so many workers.
	perNode        int // If this is set, the fit is that of another pool, with nodes of so many workers.
}

// A polluxSize is all that the goodput in a menu depends on.
type polluxSize struct {
	fit     *polluxFit
	gpus    int
	oneNode bool
}

// Speed implements [job.Curve].
func (c *polluxCurve) Speed(p job.Placement) float64 {
	l := p.Layout(job.MaxTasks)
	if !c.needs(l) && (l.GPUs > c.most || c.siaPerNode > 0 && !SiaAllows(l.GPUs, c.siaPerNode)) {
		return 0
	}
	if c.perNode > 0 {
		l = goodput.Packed(l.GPUs, c.perNode)
	}
	return c.speed(l)
}

// needs reports whether a class cannot do without the speed of a layout.
func (c *polluxCurve) needs(l goodput.Layout) bool {
	return l.GPUs == c.least || l.GPUs == c.request
}

func (c *polluxCurve) speed(l goodput.Layout) float64 {
	const slowest = 1e-12
	if c.profile.Timer == nil {
		return float64(l.GPUs)
	}
	size := polluxSize{fit: c.fit, gpus: l.GPUs, oneNode: l.Nodes == 1}
	best, ok := c.known[size]
	if !ok {
		_, best = c.profile.Best(l, c.noise)
		c.known[size] = best
	}
	if c.needs(l) {
		best = max(best, slowest)
	}
	return c.scale * best
}

// Ceiling implements [job.Curve]. It is the speed on as few nodes of a size as hold the shape, also beyond the menu.
func (c *polluxCurve) Ceiling(s job.Shape, perNode int) float64 {
	return c.speed(goodput.Packed(min(s.Workers, c.profile.MaxBatch/c.profile.MinLocal), perNode))
}

// BestBatch implements [job.BatchCurve]. The job's own choice, which [Tracker.Batch] gives, takes its place.
func (c *polluxCurve) BestBatch(s job.Shape) int { return c.profile.LeastBatch(s.Workers) }

// SpeedAt implements [job.BatchCurve]. A policy cannot choose the batch size.
func (c *polluxCurve) SpeedAt(job.Placement, int) float64 { return 0 }
