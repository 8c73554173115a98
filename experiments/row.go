package experiments

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy/heuristic"
)

// These are the names of the rows that have a special meaning.
const (
	LowerBound = "lower-bound"   // No scheduler has a lower mean JCT than this row.
	AsLogged   = "as-logged"     // This row is what happened on the real cluster.
	Today      = heuristic.Today // This heuristic is a batch scheduler that is fitted to the log.
	FIFO       = "fifo"          // This heuristic stands in for today where there is no log.
)

// hasReservedName reports whether an entrant would be mistaken for one of the rows above.
func (e Entrant) hasReservedName() bool {
	switch e.Name {
	case LowerBound, AsLogged:
		return true
	case Today, FIFO:
		return e.Heuristic == nil
	}
	return false
}

// A Row is one entrant's outcome.
type Row struct {
	Entrant

	// Summary measures all test jobs together, and Episodes measures each test episode.
	Summary  Measures
	Episodes []Measures

	// Results is indexed by episode, then job. It is nil for the lower bound and for a mean over seeds.
	Results [][]env.Result

	// Allocations is indexed by episode. See [Evaluation.AllocationsOf] for allocations that were not kept.
	Allocations [][]env.Allocation

	// BacklogAllocations is like Allocations, for the jobs that were in the cluster when each episode began.
	BacklogAllocations [][]env.Allocation

	// seeds holds the rows of which this row is the mean, if it is a mean over seeds.
	seeds []*Row
}

// Played returns the row itself or, for a mean over seeds, the row of the first seed.
func (r *Row) Played() *Row {
	return r.members()[0]
}

// members returns the rows that hold this row's results.
func (r *Row) members() []*Row {
	if r.seeds != nil {
		return r.seeds
	}
	return []*Row{r}
}

// Row returns the row of a name, or nil.
func (ev *Evaluation) Row(name string) *Row {
	for _, row := range ev.Rows {
		if row.Name == name {
			return row
		}
	}
	return nil
}

// Best returns the played row of a kind with the lowest score, or nil.
// A row with unfinished jobs is never the best.
func (ev *Evaluation) Best(kind Kind) *Row {
	return ev.bestFunc(func(row *Row) bool { return row.Kind == kind })
}

// BestHeuristic is like [Evaluation.Best] for the baselines, and also counts a heuristic that is a further candidate.
func (ev *Evaluation) BestHeuristic() *Row {
	return ev.bestFunc(ev.isRivalHeuristic)
}

func (ev *Evaluation) isRivalHeuristic(row *Row) bool {
	return row.Kind == Baseline || row.Heuristic != nil && row != ev.Subject()
}

func (ev *Evaluation) bestFunc(counts func(*Row) bool) *Row {
	var best *Row
	for _, row := range ev.Rows {
		if !counts(row) || row.Results == nil || row.Summary.Unfinished > 0 {
			continue
		}
		if best == nil || row.Summary.Score < best.Summary.Score {
			best = row
		}
	}
	return best
}

// Subject returns the row that the evaluation is about: the first candidate or its
// mean over seeds, or else the best heuristic.
func (ev *Evaluation) Subject() *Row {
	for _, row := range ev.Rows {
		if row.Kind == Candidate {
			return row
		}
	}
	if best := ev.Best(Baseline); best != nil {
		return best
	}
	return ev.Rows[0]
}

// addSeedMeans adds a row for each group of runs that differ only in their seeds, just before the group's first row.
func (ev *Evaluation) addSeedMeans() {
	for _, group := range groupBySeed(ev.Rows) {
		if len(group) < 2 {
			continue
		}
		name := fmt.Sprintf("%s (mean of %d seeds)", group[0].Name, len(group))
		mean := &Row{
			Entrant: Entrant{Name: cmp.Or(group[0].MeanName, name)},
			Summary: meanMeasures(group),
			seeds:   group,
		}
		ev.Rows = slices.Insert(ev.Rows, slices.Index(ev.Rows, group[0]), mean)
	}
}

// groupBySeed divides the rows of learned policies into groups whose runs differ only in their seeds.
func groupBySeed(rows []*Row) [][]*Row {
	var groups [][]*Row
	for _, row := range rows {
		if row.Learned == nil {
			continue
		}
		i := slices.IndexFunc(groups, func(group []*Row) bool { return isAnotherSeed(group, row.Entrant) })
		if i < 0 {
			groups = append(groups, []*Row{row})
		} else {
			groups[i] = append(groups[i], row)
		}
	}
	return groups
}

// isAnotherSeed reports whether a policy was trained like those of a group, with a seed that the group lacks.
func isAnotherSeed(group []*Row, e Entrant) bool {
	if e.Budget != group[0].Budget || e.MeanName != group[0].MeanName {
		return false
	}
	p := e.Learned
	first := group[0].Learned
	sameLearning := p.Spec == first.Spec && p.Hyperparameters == first.Hyperparameters
	if !sameLearning || p.Inputs != first.Inputs || p.Build != first.Build {
		return false
	}
	return !slices.ContainsFunc(group, func(row *Row) bool { return row.Learned.Seed == p.Seed })
}
