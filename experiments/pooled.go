package experiments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/stats"
)

// BestHeuristic stands in a pooled comparison for the heuristic that did best on each log.
const BestHeuristic = "best-heuristic"

// A Unit is the kind of observation over which comparisons are pooled.
type Unit string

// The values of [Unit].
const (
	LogUnit    Unit = "log"
	OriginUnit Unit = "origin"
)

// A Role says what part a policy plays in pooled comparisons.
type Role string

// The values of [Role].
const (
	CandidateRole Role = "candidate" // A candidate is compared with all other policies.
	HeuristicRole Role = "heuristic" // A heuristic may be the best heuristic.
	ReferenceRole Role = "reference" // A reference is the log or the lower bound.
	SeedRole      Role = "seed"      // A seed counts only through the mean over seeds.
)

// RoleOf returns the role of one of the evaluation's rows.
func (ev *Evaluation) RoleOf(row *Row) Role {
	switch {
	case ev.isRivalHeuristic(row):
		return HeuristicRole
	case row.Kind == Reference:
		return ReferenceRole
	case ev.MeanOf(row) != nil:
		return SeedRole
	}
	return CandidateRole
}

// MeanOf returns the mean over seeds that includes a row, or nil.
func (ev *Evaluation) MeanOf(row *Row) *Row {
	for _, mean := range ev.Rows {
		if slices.Contains(mean.seeds, row) {
			return mean
		}
	}
	return nil
}

// An Outcome is how some policies did in one test, such as on one log or at one origin.
type Outcome struct {
	Name string

	// Unit numbers the independent observations. Outcomes with the same number count as one.
	Unit int

	Scores []PolicyScore
}

// A PolicyScore is how one policy did in one test. Its counts are those of [Measures].
type PolicyScore struct {
	Policy     string
	Role       Role
	Score      stats.Optional
	Unfinished int
	TrainedOn  int
}

// A Pooled comparison says how one policy's scores differ from another's over several outcomes.
// Its change is the geometric mean of the ratios of their scores, less 1.
type Pooled struct {
	Comparison

	// Rivals lists the policies that Against stands for. Only [BestHeuristic] may stand for several.
	Rivals []string `csv:"-"`

	// Units counts the independent observations. There is no interval if there is only one.
	Units int `csv:"units"`

	// Worst names the outcome with the greatest change, which is WorstChange.
	Worst       string         `csv:"worst"`
	WorstChange stats.Optional `csv:"worst_change"`

	// These count the test jobs that the policy left unfinished, and those from which it had learned.
	Unfinished int `csv:"unfinished"`
	TrainedOn  int `csv:"trained_on_jobs"`
}

// Pool compares each candidate with the best heuristic of each outcome, and then with every other policy.
// If there is no candidate, the heuristic that is best over all outcomes is compared with the other policies.
// A comparison covers the outcomes that have both of its policies.
func Pool(outcomes []Outcome) []Pooled {
	subjects := policiesIn(outcomes, CandidateRole)
	others := policiesIn(outcomes, CandidateRole, HeuristicRole, ReferenceRole)
	if len(subjects) > 0 {
		others = slices.Insert(others, 0, BestHeuristic)
	} else if best := BestOverall(outcomes); best != "" {
		subjects = []string{best}
	}
	var all []Pooled
	for _, subject := range subjects {
		for _, other := range others {
			if p := poolPair(outcomes, subject, other); p.Units > 0 && subject != other {
				all = append(all, p)
			}
		}
	}
	return all
}

// policiesIn lists the policies that have one of the given roles, in order of appearance.
func policiesIn(outcomes []Outcome, roles ...Role) []string {
	var policies []string
	for _, o := range outcomes {
		for _, s := range o.Scores {
			if slices.Contains(roles, s.Role) && !slices.Contains(policies, s.Policy) {
				policies = append(policies, s.Policy)
			}
		}
	}
	return policies
}

// BestOverall returns the heuristic whose scores have the lowest geometric mean, among
// those that finished every job of every outcome. It returns "" if there is none.
func BestOverall(outcomes []Outcome) string {
	best := ""
	least := math.Inf(1)
	for _, policy := range policiesIn(outcomes, HeuristicRole) {
		total := 0.0
		for _, o := range outcomes {
			s, ok := o.score(policy)
			if !ok || s.Unfinished > 0 {
				total = math.Inf(1)
				break
			}
			total += math.Log(float64(s.Score))
		}
		if total < least {
			best = policy
			least = total
		}
	}
	return best
}

// score returns the score of a policy, or of [BestHeuristic], and whether the outcome has one.
func (o Outcome) score(policy string) (PolicyScore, bool) {
	if policy == BestHeuristic {
		policy = BestOverall([]Outcome{o})
	}
	for _, s := range o.Scores {
		if s.Policy == policy {
			return s, s.Score > 0
		}
	}
	return PolicyScore{}, false
}

// poolPair compares two policies. The result has no units if no outcome has both policies.
func poolPair(outcomes []Outcome, policy, against string) Pooled {
	p := Pooled{Comparison: Comparison{Policy: policy, Against: against}}
	var units []int
	logRatios := map[int][]float64{} // The key is a unit.
	otherUnfinished := 0
	for _, o := range outcomes {
		own, hasOwn := o.score(policy)
		other, hasOther := o.score(against)
		if !hasOwn || !hasOther {
			continue
		}
		ratio := own.Score / other.Score
		if len(units) == 0 || ratio-1 > p.WorstChange {
			p.Worst = o.Name
			p.WorstChange = ratio - 1
		}
		if !slices.Contains(units, o.Unit) {
			units = append(units, o.Unit)
		}
		if !slices.Contains(p.Rivals, other.Policy) {
			p.Rivals = append(p.Rivals, other.Policy)
		}
		logRatios[o.Unit] = append(logRatios[o.Unit], math.Log(float64(ratio)))
		p.Unfinished += own.Unfinished
		p.TrainedOn += own.TrainedOn
		otherUnfinished += other.Unfinished
	}

	means := make([]float64, len(units))
	for i, unit := range units {
		means[i] = stat.Mean(logRatios[unit], nil)
	}
	p.Units = len(units)
	p.Change, p.Low, p.High = meanChange(means)
	p.setVerdict(p.Unfinished, otherUnfinished)
	return p
}

// meanChange returns exp(mean) - 1 of independent log ratios, and its 95% interval if there are two or more.
func meanChange(logRatios []float64) (change, low, high stats.Optional) {
	mean := stat.Mean(logRatios, nil)
	change = stats.Optional(math.Expm1(mean))
	if len(logRatios) < 2 {
		return change, stats.None, stats.None
	}
	margins := stats.SkewedMeanMargins(logRatios)
	low = stats.Optional(math.Expm1(mean - margins.Below))
	high = stats.Optional(math.Expm1(mean + margins.Above))
	return change, low, high
}
