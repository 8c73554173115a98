package experiments

import (
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/stats"
)

// A Comparison says how one row's score differs from another's. It is a row of comparisons.csv.
type Comparison struct {
	Policy  string `csv:"policy"`
	Against string `csv:"against"`

	// Change is a share of the other row's score, and is below 0 if Policy is better. Its 95% interval
	// runs from Low to High, which are missing if there are too few jobs for an interval.
	Change stats.Optional `csv:"change"`
	Low    stats.Optional `csv:"change_low"`
	High   stats.Optional `csv:"change_high"`

	Verdict Verdict `csv:"verdict"`
}

// A Verdict says what the interval of a comparison shows. It is empty for rows that were not compared.
type Verdict string

// The values of [Verdict].
const (
	Tie          Verdict = "tie"          // The whole interval is within 2% of 0.
	Better       Verdict = "better"       // The interval is no tie, and is wholly below 0.
	Worse        Verdict = "worse"        // The interval is no tie, and is wholly above 0.
	Inconclusive Verdict = "inconclusive" // The interval is no tie and holds 0, or there is no interval.
)

// TieMargin is the largest change that counts as a tie.
const TieMargin = 0.02

// judge returns the verdict on an interval. Both ends are missing if there is no interval.
func judge(low, high stats.Optional) Verdict {
	switch {
	case low >= -TieMargin && high <= TieMargin:
		return Tie
	case high < 0:
		return Better
	case low > 0:
		return Worse
	}
	return Inconclusive
}

// Comparison returns how one row did against another, and whether the two were compared.
func (ev *Evaluation) Comparison(row, other *Row) (Comparison, bool) {
	for _, c := range ev.Comparisons {
		if c.Policy == row.Name && c.Against == other.Name {
			return c, true
		}
	}
	return Comparison{}, false
}

// compare gives each score its interval. It compares each candidate, or else the best heuristic, with every other row.
func (ev *Evaluation) compare() {
	j := ev.jackknife(ev.Scenario.Objective(), ev.Rows...)
	for _, row := range ev.Rows {
		if !j.has(row) {
			continue
		}
		row.Summary.ScoreLow, row.Summary.ScoreHigh = j.scoreInterval(row)
		if row.Kind != Candidate && row != ev.Subject() {
			continue
		}
		for _, other := range ev.Rows {
			if j.has(other) && !shareResults(row, other) {
				ratio := row.Summary.Score / other.Summary.Score
				ev.Comparisons = append(ev.Comparisons, j.compare(ratio, row, other))
			}
		}
	}
}

// CompareMeanJCT compares two rows by their plain mean JCT, whatever the objective is. Both must have been played.
func (ev *Evaluation) CompareMeanJCT(row, other *Row) Comparison {
	j := ev.jackknife(env.Config{Measure: env.JCT}.Objective(), row, other)
	return j.compare(row.Summary.MeanJCT/other.Summary.MeanJCT, row, other)
}

// shareResults reports whether two rows are the same, or one is a mean over seeds that includes the other.
func shareResults(a, b *Row) bool {
	return a == b || slices.Contains(a.seeds, b) || slices.Contains(b.seeds, a)
}

// compare returns the comparison of two rows whose scores have a ratio.
func (j jackknife) compare(ratio stats.Optional, row, other *Row) Comparison {
	low, high := j.ratioInterval(ratio, row, other)
	c := Comparison{
		Policy:  row.Name,
		Against: other.Name,
		Change:  ratio - 1,
		Low:     low - 1,
		High:    high - 1,
	}
	c.setVerdict(row.Summary.Unfinished, other.Summary.Unfinished)
	return c
}

// setVerdict judges the comparison's interval, given how many jobs each side left unfinished.
// A side that left jobs unfinished can lose, but it can neither win nor tie.
func (c *Comparison) setVerdict(unfinished, otherUnfinished int) {
	c.Verdict = judge(c.Low, c.High)
	if unfinished > 0 && c.Verdict != Worse {
		c.Verdict = Inconclusive
	}
	if otherUnfinished > 0 && c.Verdict != Better {
		c.Verdict = Inconclusive
	}
}
