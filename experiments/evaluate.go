package experiments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments/bound"
	"github.com/allot-sched/allot/internal/parallel"
)

// Options say how an evaluation runs, and what it keeps beyond its results.
type Options struct {
	// Threads is the number of threads to use. Zero means one for each core.
	Threads int

	// Allocations keeps the allocations of every entrant. A candidate's allocations are always kept.
	Allocations bool

	// Snapshots, if set, gets a line of JSON for each round of the first entrant.
	Snapshots io.Writer

	// NoBound leaves out the row of the lower bound.
	NoBound bool

	// NoCurves leaves out the further evaluations with other assumed speed curves, and under other assumptions.
	NoCurves bool
}

// An Evaluation is how entrants did on the very same test jobs.
type Evaluation struct {
	*Workload
	Rows        []*Row
	Comparisons []Comparison

	// Curves shows how the outcome depends on the assumed speed curves, if any are assumed.
	Curves []CurveGain

	// Variations shows how the gain over [Evaluation.StandIn] depends on each assumption.
	Variations []Variation

	// Calibration says how well the jobs' lengths were forecast. It is nil if lengths are known.
	Calibration *Calibration

	// config is the scenario's, with the prior that all entrants get.
	config env.Config
}

// Evaluate plays each entrant, just as it is given, on each test episode.
// Use [Workload.Compare] to add heuristics with fitted constants.
func Evaluate(ctx context.Context, w *Workload, entrants []Entrant, o Options) (*Evaluation, error) {
	if len(entrants) == 0 {
		return nil, errors.New("there is nothing to evaluate; name a `policy`, or heuristics with `against`")
	}
	ev := &Evaluation{Workload: w, config: w.sharedConfig(entrants)}
	for _, e := range entrants {
		ev.addEntrant(e)
	}
	bounds, err := ev.playAndMeasure(ctx, o)
	if err != nil {
		return nil, err
	}
	ev.addSeedMeans()
	if bounds != nil {
		ev.addBound(bounds)
	}
	ev.compare()
	if ev.config.Lengths != env.Known {
		ev.Calibration = w.calibrate(ev.config.Prior)
		w.notef("%s", ev.Calibration)
	}
	if !o.NoCurves {
		err = ev.varyAssumptions(ctx, o.Threads)
	}
	return ev, err
}

// playAndMeasure is like [Evaluation.playAll], and then adds the row of the log and measures every row.
func (ev *Evaluation) playAndMeasure(ctx context.Context, o Options) (bounds []float64, err error) {
	bounds, err = ev.playAll(ctx, o)
	if err != nil {
		return nil, err
	}
	ev.addLogged()
	for _, row := range ev.Rows {
		ev.measure(row)
	}
	return bounds, nil
}

// sharedConfig returns the settings that all entrants share, and notes any exception.
// With no training jobs at hand, all entrants get the prior of the first learned policy,
// or else a prior that has seen no jobs.
func (w *Workload) sharedConfig(entrants []Entrant) env.Config {
	shared := w.Scenario.Config
	if e := firstLearned(entrants); e != nil && shared.Prior == nil {
		shared.Prior = e.Learned.Prior
	}
	if shared.Prior == nil {
		shared.Prior = &cluster.Prior{}
	}
	for _, e := range entrants {
		own := e.Config(shared)
		if own.HasRules() != shared.HasRules() {
			w.notef("The rules do not bind %s or %s, which never stop a job.", Today, FIFO)
		}
		if own.Prior != shared.Prior && shared.Lengths != env.Known {
			w.notef("%s has format version 1, and guesses lengths without the prior that the others get.", e.Name)
		}
	}
	return shared
}

// addEntrant adds an empty row for an entrant. A name that is taken or reserved gets a number.
func (ev *Evaluation) addEntrant(e Entrant) {
	name := e.Name
	hasName := func(row *Row) bool { return row.Name == e.Name || row.MeanName != "" && row.MeanName == e.Name }
	for n := 2; slices.ContainsFunc(ev.Rows, hasName) || e.hasReservedName(); n++ {
		e.Name = fmt.Sprintf("%s#%d", name, n)
	}
	ev.Rows = append(ev.Rows, &Row{
		Entrant:     e,
		Results:     make([][]env.Result, len(ev.Test)),
		Allocations: make([][]env.Allocation, len(ev.Test)),

		BacklogAllocations: make([][]env.Allocation, len(ev.Test)),
	})
}

// playAll plays every row on every test episode. It returns each episode's lower bound
// on the mean JCT, or nil if the options or the objective call for no bound.
func (ev *Evaluation) playAll(ctx context.Context, o Options) (bounds []float64, err error) {
	var tasks []func() error
	if !o.NoBound && ev.Scenario.Measure == env.JCT {
		// The bounds take longest, so they start first.
		bounds = make([]float64, len(ev.Test))
		for episode := range ev.Test {
			tasks = append(tasks, func() error {
				bounds[episode] = bound.MeanJCT(ev.Scenario.Config, ev.Test[episode].Jobs)
				return ctx.Err()
			})
		}
	}
	for i, row := range ev.Rows {
		keep := recording{allocations: o.Allocations || row.Kind == Candidate}
		if i == 0 {
			keep.snapshots = o.Snapshots
		}
		if row.InTurn {
			tasks = append(tasks, func() error { return ev.playInTurn(ctx, row, keep) })
			continue
		}
		for episode := range ev.Test {
			tasks = append(tasks, func() error { return ev.play(ctx, row, episode, keep) })
		}
	}
	threads := parallel.Threads(o.Threads)
	if o.Snapshots != nil {
		threads = 1 // One thread keeps the snapshots in order.
	}
	err = parallel.For(threads, len(tasks), func(_, task int) error { return tasks[task]() })
	return bounds, err
}
