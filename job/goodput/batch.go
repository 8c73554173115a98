// Package goodput models training whose batch size is the scheduler's to choose, as Pollux
// (Qiao et al., 2021) and Sia (Jayaram Subramanya et al., 2023) do.
//
// A job on g GPUs computes gradients on a local batch of b samples a GPU, and adds up k such
// passes in a step, so that its batch is g*b*k. Progress is counted in steps at the job's
// smallest batch. A step at a larger batch makes more progress, by a factor that is called
// the gain. The gain grows with the noise in the gradient, and so changes as training goes on.
// Goodput is progress a second, which is the gain over the seconds that a step takes.
package goodput

import "math"

// A Layout says how a job's GPUs are spread over nodes.
type Layout struct {
	Nodes, GPUs int

	// digits has a decimal digit for the GPUs on each node. It is 0 if they are not known, or too many to write so.
	digits int
}

// maxDigits is the most nodes, and the most GPUs on a node, that a layout's digits can describe.
const maxDigits = 9

// With returns the layout with one more node, which holds some GPUs.
func (l Layout) With(gpus int) Layout {
	known := (l.Nodes == 0 || l.digits > 0) && l.Nodes < maxDigits && gpus <= maxDigits
	more := Layout{Nodes: l.Nodes + 1, GPUs: l.GPUs + gpus}
	if known {
		more.digits = 10*l.digits + gpus
	}
	return more
}

// Packed returns the layout of some GPUs that fill one node after another.
func Packed(gpus, perNode int) Layout {
	var l Layout
	for l.GPUs < gpus {
		l = l.With(min(gpus-l.GPUs, perNode))
	}
	return l
}

// A Split divides a step into passes, in each of which every GPU has a local batch.
type Split struct {
	Local, Passes int
}

// Batch returns the samples that so many GPUs take in one step.
func (s Split) Batch(gpus int) int {
	return gpus * s.Local * s.Passes
}

// Times says how long a step of one pass takes, in seconds.
type Times struct {
	Step float64
	Sync float64 // Sync is the part of Step that goes to synchronising gradients.
}

// Seconds returns how long a step of several passes takes. Only the last pass synchronises.
func (t Times) Seconds(passes int) float64 {
	return float64(passes)*t.Step - float64(passes-1)*t.Sync
}

// A Timer gives the times of one network on one type of GPU. It is called from many goroutines.
type Timer interface {
	Times(l Layout, local float64) Times
}

// Limits are what a job's owner knows before the job runs: the batches that it may have on one type of GPU.
type Limits struct {
	MinBatch, MaxBatch int
	MinLocal           int

	// MaxLocal returns the largest local batch that a layout allows.
	MaxLocal func(Layout) int

	// PerNode and MaxGPUs are the GPUs of a node, and of the largest job, for which the limits are known.
	PerNode, MaxGPUs int
}

// MostGPUs returns the number of GPUs beyond which each GPU's part of a batch would be too small.
func (lim *Limits) MostGPUs(batch int) int {
	return max(min(batch/lim.MinLocal, lim.MaxGPUs), 1)
}

// LeastBatch returns the smallest batch that so many GPUs can share.
func (lim *Limits) LeastBatch(gpus int) int {
	return max(lim.MinBatch, gpus*lim.MinLocal)
}

// Allows reports whether a job on so many GPUs may want a batch.
func (lim *Limits) Allows(gpus, batch int) bool {
	return batch >= min(lim.LeastBatch(gpus), lim.MaxBatch) && batch <= lim.MaxBatch
}

// Split returns the split with which a job runs when it wants a batch. Its batch may be a
// little more than the wanted one, since each GPU has a whole number of samples, but is at most MaxBatch.
func (lim *Limits) Split(l Layout, wanted int) Split {
	s := lim.split(l.GPUs, lim.MaxLocal(l), float64(wanted))
	s.Local = max(min(s.Local, lim.MaxBatch/(l.GPUs*s.Passes)), 1)
	return s
}

// split returns the split with the fewest passes that holds a batch. One GPU makes at least two
// passes at any batch but the smallest, since it takes two gradients to measure their noise.
func (lim *Limits) split(gpus, maxLocal int, wanted float64) Split {
	const rounding = 1e-8
	passes := math.Ceil(wanted/float64(gpus*maxLocal) - rounding)
	if gpus == 1 && wanted > float64(lim.MinBatch)+rounding {
		passes = max(passes, 2)
	}
	local := math.Ceil(wanted/(float64(gpus)*passes) - rounding)
	return Split{Local: int(local), Passes: int(passes)}
}

// A Noise gives the share of a gradient's square that is noise, when it is measured at some batch.
type Noise interface {
	ShareAt(batch int) float64
}

// A Share is a [Noise] that is the same at every batch. It lies from 0 to 1.
type Share float64

// ShareAt implements [Noise].
func (s Share) ShareAt(int) float64 { return float64(s) }

// A Gradient holds the squared norm of the true gradient, and the variance of its estimate from the smallest batch.
type Gradient struct {
	Sqr, Var float64
}

// Share returns the share of noise in the gradient, which is Var / (Sqr + Var).
func (g Gradient) Share() Share {
	return Share(g.Var / (g.Sqr + g.Var))
}

// Gain returns the progress of one step at a batch. With s the share of noise, the gain is
//
//	1 / (1 - s + s*MinBatch/batch)
//
// Its inverse is linear in s, so the mean share of several epochs gives the steps that they need in all.
func (lim *Limits) Gain(noise Noise, batch int) float64 {
	s := noise.ShareAt(batch)
	return 1 / (1 - s + s*float64(lim.MinBatch)/float64(batch))
}

// Maturity says on a scale from 0 to 1 how much a share of noise lets a job gain from its largest batch:
//
//	log(gain at MaxBatch) / log(MaxBatch/MinBatch)
func (lim *Limits) Maturity(s Share) float64 {
	if lim.MaxBatch <= lim.MinBatch {
		return 0
	}
	ratio := float64(lim.MinBatch) / float64(lim.MaxBatch)
	return math.Log(1-float64(s)*(1-ratio)) / math.Log(ratio)
}

// ShareOf is the inverse of [Limits.Maturity].
func (lim *Limits) ShareOf(maturity float64) Share {
	if lim.MaxBatch <= lim.MinBatch {
		return 0
	}
	ratio := float64(lim.MinBatch) / float64(lim.MaxBatch)
	return Share((1 - math.Pow(ratio, maturity)) / (1 - ratio))
}

// A Profile is all that sets a network's throughput on one type of GPU.
type Profile struct {
	Limits
	Timer
}

// Faster returns the profile of a type of GPU on which every time is shorter by a factor.
func (p *Profile) Faster(factor float64) *Profile {
	return &Profile{Limits: p.Limits, Timer: fasterTimer{Timer: p.Timer, factor: factor}}
}

type fasterTimer struct {
	Timer
	factor float64
}

func (f fasterTimer) Times(l Layout, local float64) Times {
	t := f.Timer.Times(l, local)
	return Times{Step: t.Step / f.factor, Sync: t.Sync / f.factor}
}

// Goodput returns the progress that a layout makes in a second with a split.
func (p *Profile) Goodput(l Layout, s Split, noise Noise) float64 {
	return p.Gain(noise, s.Batch(l.GPUs)) / p.Times(l, float64(s.Local)).Seconds(s.Passes)
}

// candidates is the number of batches among which Pollux chooses.
const candidates = 50

// Best returns the split with the most goodput on a layout, and that goodput. It tries batches that are
// spaced geometrically over the whole range, and takes the first of equals. The goodput is 0 if none fits.
func (p *Profile) Best(l Layout, noise Noise) (best Split, goodput float64) {
	least := p.LeastBatch(l.GPUs)
	if least > p.MaxBatch {
		return Split{}, 0
	}
	maxLocal := p.MaxLocal(l)
	growth := math.Pow(float64(p.MaxBatch)/float64(least), 1.0/(candidates-1))
	wanted := float64(least)
	var previous Split
	for range candidates {
		s := p.split(l.GPUs, maxLocal, min(wanted, float64(p.MaxBatch)))
		wanted *= growth
		if s == previous || s.Local < p.MinLocal {
			continue
		}
		previous = s
		if value := p.Goodput(l, s, noise); value > goodput {
			best = s
			goodput = value
		}
	}
	return best, goodput
}

// BestBatch returns the batch that a job should want on a layout.
func (p *Profile) BestBatch(l Layout, noise Noise) int {
	best, _ := p.Best(l, noise)
	return min(max(best.Batch(l.GPUs), p.LeastBatch(l.GPUs)), p.MaxBatch)
}
