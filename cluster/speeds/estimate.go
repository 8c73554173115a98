package speeds

import (
	"math"
	"sync/atomic"

	"github.com/allot-sched/allot/internal/approx"
	"github.com/allot-sched/allot/internal/memo"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/job/goodput"
)

// A guess is what a prior says of one class before any report. All jobs of the class share it.
type guess struct {
	blank   *job.Class
	perNode int // This is the number of workers that a node holds.

	// seenModel tells that the prior knows the model's name, and seenType that it knows the model on this type of GPU.
	seenModel, seenType bool

	// curve is set for a model whose batch size is fixed, and the next four fields for an adaptive model.
	curve      job.Curve
	profile    *goodput.Profile
	maxLocal   float64
	outlook    *Outlook
	firstLevel int

	uncorrected *estimate
	estimates   *memo.Map[estimateKey, *estimate] // All guesses of a prior share this, which bounds their memory.
}

type estimateKey struct {
	guess      *guess
	correction correction
}

// batchDoublings returns the doublings from the largest local batch to another one.
func (g *guess) batchDoublings(local float64) float64 {
	return approx.Log2(local / g.maxLocal)
}

// A correction has the coefficients that hold in one pool, each as a whole number of steps.
// Jobs whose coefficients are nearly equal thus share their classes.
type correction struct {
	work, perBatch, perWorkers, onOneNode, onNodes int32
}

// These are the steps of the coefficients, which are natural logarithms.
const (
	workStep  = 0.1
	slopeStep = 0.05
	syncStep  = 0.25
)

// An estimate is a guess with a correction.
type estimate struct {
	guess      *guess
	correction correction
	classes    [goodput.Levels + 1]atomic.Pointer[job.Class] // Each is made when it is first needed.
}

func (g *guess) corrected(c correction) *estimate {
	if c == (correction{}) {
		return g.uncorrected
	}
	key := estimateKey{guess: g, correction: c}
	return g.estimates.Get(key, func() *estimate { return &estimate{guess: g, correction: c} })
}

// class returns the class at a level of maturity, which is 0 for a model whose batch size is fixed.
func (e *estimate) class(level int) *job.Class {
	slot := &e.classes[level]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, e.guess.blank.WithCurve(e.curve(level)))
	}
	return slot.Load()
}

func (e *estimate) curve(level int) job.Curve {
	g := e.guess
	if g.profile == nil {
		return correctedCurve{e}
	}
	profile := &goodput.Profile{Limits: g.profile.Limits, Timer: correctedTimer{e}}
	now := profile.ShareOf(float64(level) / goodput.Levels)
	return job.NewStageCurve(profile, now, profile.ShareOf(g.outlook.ahead(level)))
}

// slower returns the factor of a sum of coefficients, within bounds that keep every time finite and above 0.
func slower(logarithm float64) float64 {
	return approx.Exp2(math.Log2E * min(max(logarithm, -2*absurd), 2*absurd))
}

// A correctedTimer gives the times that an estimate believes.
type correctedTimer struct{ *estimate }

// Times implements [goodput.Timer].
func (t correctedTimer) Times(l goodput.Layout, local float64) goodput.Times {
	c := t.correction
	times := t.guess.profile.Times(l, local)
	work := (times.Step - times.Sync) * slower(workStep*float64(c.work)+
		slopeStep*float64(c.perBatch)*t.guess.batchDoublings(local))
	steps := c.onOneNode
	if l.Nodes > 1 {
		steps = c.onNodes
	}
	sync := times.Sync * slower(syncStep*float64(steps)+slopeStep*float64(c.perWorkers)*syncDoublings(l.GPUs))
	return goodput.Times{Step: work + sync, Sync: sync}
}

// A correctedCurve gives the speeds that an estimate believes of a model whose batch size is fixed.
type correctedCurve struct{ *estimate }

// Speed implements [job.Curve].
func (e correctedCurve) Speed(p job.Placement) float64 {
	return e.guess.curve.Speed(p) / e.factor(p.Shape(), p.Layout(job.MaxTasks).Nodes)
}

// Ceiling implements [job.Curve].
func (e correctedCurve) Ceiling(s job.Shape, perNode int) float64 {
	return e.guess.curve.Ceiling(s, perNode) / min(e.factor(s, 1), e.factor(s, s.Workers))
}

func (e correctedCurve) factor(s job.Shape, nodes int) float64 {
	c := e.correction
	workers, ps, spread := modelDoublings(s, nodes)
	slopes := float64(c.perWorkers)*workers + float64(c.perBatch)*ps + float64(c.onNodes)*spread
	return slower(workStep*float64(c.work) + slopeStep*slopes)
}
