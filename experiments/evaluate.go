package experiments

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments/bound"
	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/traces"
)

// The names of the rows that are not policies.
const (
	LowerBound = "lower-bound"
	AsLogged   = "as-logged"
)

// Options say what an evaluation keeps beyond its results.
type Options struct {
	Threads     int       // 0 is all cores
	Allocations bool      // of every entrant; those of candidates are always kept
	Snapshots   io.Writer // gets a line for each round of the first entrant
	NoBound     bool
	NoCurves    bool // do not try other assumed curves
}

// An Evaluation is how entrants did on the very same test jobs.
type Evaluation struct {
	*Workload
	Rows        []*Row
	Comparisons []Comparison
	Curves      []CurveGain // if curves are assumed

	config env.Config // This is the scenario's, with the prior that all entrants get.
}

// A Row is one entrant's outcome.
type Row struct {
	Entrant
	Summary     Measures
	Episodes    []Measures
	Results     [][]env.Result     // by episode, then job; nil for the bound and for a mean of seeds
	Allocations [][]env.Allocation // by episode, if they were kept

	seeds []*Row // that it is the mean of
}

// Evaluate plays each entrant on each test episode.
func Evaluate(ctx context.Context, w *Workload, entrants []Entrant, o Options) (*Evaluation, error) {
	if len(entrants) == 0 {
		return nil, errors.New("there is nothing to evaluate; name a `policy`, or heuristics with `against`")
	}
	ev, n := &Evaluation{Workload: w, config: w.configFor(entrants)}, len(w.Test)
	for _, e := range entrants {
		for name, count := e.Name, 2; ev.Row(e.Name) != nil || e.Name == LowerBound || e.Name == AsLogged; count++ {
			e.Name = fmt.Sprintf("%s#%d", name, count)
		}
		ev.Rows = append(ev.Rows, &Row{Entrant: e, Results: make([][]env.Result, n), Allocations: make([][]env.Allocation, n)})
	}
	bounds, threads := make([]float64, n), parallel.Threads(o.Threads)
	if o.Snapshots != nil {
		threads = 1 // keeps the lines in order
	}
	bounded := !o.NoBound && w.Scenario.Measure == "jct"
	err := parallel.For(threads, (len(entrants)+1)*n, func(_, task int) error {
		row, episode := task/n-1, task%n
		switch {
		case row > 0:
			return ev.play(ctx, ev.Rows[row], episode, o.Allocations, nil)
		case row == 0:
			return ev.play(ctx, ev.Rows[row], episode, o.Allocations, o.Snapshots)
		case bounded:
			bounds[episode] = bound.MeanJCT(w.Scenario.Config, w.Test[episode].Jobs)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	ev.addLogged()
	for _, row := range ev.Rows {
		ev.measure(row)
	}
	ev.addSeedMeans()
	if bounded {
		ev.addBound(bounds)
	}
	ev.compare()
	if w.Assumed > 0 && !o.NoCurves {
		err = ev.varyCurves(ctx, o.Threads)
	}
	return ev, err
}

// configFor returns the settings that all entrants share, and notes any exception.
// With no training jobs at hand, all get the prior of the first learned policy.
func (w *Workload) configFor(entrants []Entrant) env.Config {
	c := w.Scenario.Config
	if e := firstLearned(entrants); c.Prior == nil && e != nil {
		c.Prior = e.Learned.Prior
	}
	for _, e := range entrants {
		own := e.Config(c)
		if own.MaxWait != c.MaxWait {
			w.notef("%s stands in for the cluster as it is run today, so `max-wait` does not bind it.", e.Name)
		}
		if own.Prior != c.Prior && c.Lengths != env.Known {
			w.notef("%s has format version 1, and guesses lengths without the prior that the others get.", e.Name)
		}
	}
	return c
}

// Row returns the row of a name, or nil.
func (ev *Evaluation) Row(name string) *Row {
	if i := slices.IndexFunc(ev.Rows, func(r *Row) bool { return r.Name == name }); i >= 0 {
		return ev.Rows[i]
	}
	return nil
}

func (ev *Evaluation) play(ctx context.Context, row *Row, episode int, keep bool, snapshots io.Writer) error {
	e, p := env.New(row.Config(ev.config)), row.New()
	if closer, ok := p.(io.Closer); ok {
		defer closer.Close()
	}
	if keep || row.Kind == Candidate {
		e.OnAllocation = func(a env.Allocation) { row.Allocations[episode] = append(row.Allocations[episode], a) }
	}
	var snapshot *env.Snapshot
	var failed error
	if snapshots != nil {
		e.OnPlaced = func(obs *env.Observation) {
			snapshot.Decision = obs.Decision()
			failed = json.NewEncoder(snapshots).Encode(snapshot)
		}
	}
	_, err := policy.Play(e, policy.Func(func(obs *env.Observation, plan *env.Plan) {
		if snapshots != nil {
			snapshot = obs.Snapshot()
		}
		if err := cmp.Or(failed, ctx.Err()); err != nil {
			plan.Abort(err)
		} else {
			p.Decide(obs, plan)
		}
	}), ev.Test[episode].Jobs)
	if err = cmp.Or(err, failed); err != nil {
		return fmt.Errorf("episode %s: %w", ev.Test[episode].Name, err)
	}
	row.Results[episode] = e.Results()
	return nil
}

// AllocationsOf returns a row's allocations in one episode, playing it again if
// they were not kept.
func (ev *Evaluation) AllocationsOf(ctx context.Context, row *Row, episode int) ([]env.Allocation, error) {
	if row.Allocations[episode] == nil {
		if err := ev.play(ctx, row, episode, true, nil); err != nil {
			return nil, err
		}
	}
	return row.Allocations[episode], nil
}

// addLogged adds what really happened, if the log says so for every job and its
// arrivals were not stretched.
func (ev *Evaluation) addLogged() {
	unlogged := countJobs(ev.Test, func(j job.Job) bool { return !j.Record.Logged || j.Record.Duration == 0 })
	switch {
	case countJobs(ev.Test, func(j job.Job) bool { return j.Record.Logged }) == 0:
		return
	case ev.Scenario.Offered > 0:
		ev.notef("There is no row %s, since `load` has moved the arrivals.", AsLogged)
		return
	case unlogged > 0:
		ev.notef("There is no row %s, since %d of the test jobs have no logged start or duration.", AsLogged, unlogged)
		return
	}
	row := &Row{Entrant: Entrant{Name: AsLogged, Kind: Reference}}
	for _, e := range ev.Test {
		row.Results = append(row.Results, logged(e, float64(ev.Scenario.Slot)))
	}
	ev.Rows = append(ev.Rows, row)
	ev.notef("%s is what happened on the real cluster, which may differ from the simulated one and was not empty at the start.", AsLogged)
}

func logged(e traces.Episode, slot float64) (results []env.Result) {
	for _, j := range e.Jobs {
		r := j.Record
		results = append(results, env.Result{
			Record: r, Submit: j.Submit, Start: j.Submit + r.Queued, Finish: j.Submit + r.Queued + r.Duration, Finished: true,
			Alone: max(j.Duration, slot), GPUSeconds: float64(r.Request.Workers*j.Class.Model.Worker.GPUs) * r.Duration, LongestWait: r.Queued,
		})
	}
	return results
}

// addSeedMeans adds a row for each set of runs that differ only in their seeds.
func (ev *Evaluation) addSeedMeans() {
	var groups [][]*Row
	for _, row := range ev.Rows {
		p := row.Learned
		if p == nil {
			continue
		}
		i := slices.IndexFunc(groups, func(g []*Row) bool {
			q := g[0].Learned
			return q.Spec == p.Spec && q.Inputs == p.Inputs && q.Build == p.Build && !slices.ContainsFunc(g, func(r *Row) bool { return r.Learned.Seed == p.Seed })
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], row)
	}
	for _, g := range groups {
		if len(g) > 1 {
			mean := &Row{Entrant: Entrant{Name: fmt.Sprintf("%s (mean of %d seeds)", g[0].Name, len(g))}, seeds: g}
			mean.Summary = meanMeasures(g)
			ev.Rows = slices.Insert(ev.Rows, slices.Index(ev.Rows, g[0]), mean)
		}
	}
}

// Best returns the played row of a kind with the lowest score, or nil. A row
// with unfinished jobs is never the best.
func (ev *Evaluation) Best(kind Kind) (best *Row) {
	for _, row := range ev.Rows {
		eligible := row.Kind == kind && row.Results != nil && row.Summary.Unfinished == 0
		if eligible && (best == nil || row.Summary.Score < best.Summary.Score) {
			best = row
		}
	}
	return best
}

// Subject returns the row that the verdict is about: the first candidate or its
// mean over seeds, or else the best heuristic.
func (ev *Evaluation) Subject() *Row {
	if i := slices.IndexFunc(ev.Rows, func(r *Row) bool { return r.Kind == Candidate }); i >= 0 {
		return ev.Rows[i]
	}
	return cmp.Or(ev.Best(Baseline), ev.Rows[0])
}

// Played returns the row itself or, for a mean over seeds, the first of them.
func (r *Row) Played() *Row { return r.members()[0] }

func (r *Row) members() []*Row {
	if r.seeds != nil {
		return r.seeds
	}
	return []*Row{r}
}
