package experiments

import (
	"slices"

	"github.com/allot-sched/allot/stats"
)

// A Comparison says how one row's score differs from another's, with a 95%
// interval. It is a row of comparisons.csv.
type Comparison struct {
	Policy  string         `csv:"policy"`
	Against string         `csv:"against"`
	Change  stats.Optional `csv:"change"` // The change is a share of the other row's score; below 0 is better.
	Low     stats.Optional `csv:"change_low"`
	High    stats.Optional `csv:"change_high"`
	Verdict string         `csv:"verdict"`
}

// The verdicts.
const (
	Better       = "better"
	Worse        = "worse"
	Tie          = "tie"          // The whole interval is within 2%.
	Inconclusive = "inconclusive" // The interval is wider and holds 0, or there is none.
)

const tieMargin = 0.02

// judge returns the verdict on an interval, whose ends are NaN if there is none.
func judge(low, high stats.Optional) string {
	switch {
	case low >= -tieMargin && high <= tieMargin:
		return Tie
	case high < 0:
		return Better
	case low > 0:
		return Worse
	}
	return Inconclusive
}

// compare gives each score its interval, and compares each candidate, or else the
// best heuristic, with every other row.
func (ev *Evaluation) compare() {
	j := ev.jackknife()
	for _, row := range ev.Rows {
		if j[row] == nil {
			continue
		}
		row.Summary.ScoreLow, row.Summary.ScoreHigh = j.interval(row, nil)
		if row.Kind != Candidate && row != ev.Subject() {
			continue
		}
		for _, other := range ev.Rows {
			related := other == row || slices.Contains(row.seeds, other) || slices.Contains(other.seeds, row)
			if j[other] != nil && !related {
				ev.Comparisons = append(ev.Comparisons, j.compare(row, other))
			}
		}
	}
}

func (j jackknife) compare(row, other *Row) Comparison {
	low, high := j.interval(row, other)
	c := Comparison{Policy: row.Name, Against: other.Name, Low: low - 1, High: high - 1}
	c.Change = row.Summary.Score/other.Summary.Score - 1
	c.Verdict = judge(c.Low, c.High)

	// A row that left jobs unfinished can lose, but it can neither win nor tie.
	if row.Summary.Unfinished > 0 && c.Verdict != Worse || other.Summary.Unfinished > 0 && c.Verdict != Better {
		c.Verdict = Inconclusive
	}
	return c
}

// Comparison returns how one row did against another, if they were compared.
func (ev *Evaluation) Comparison(row, other *Row) (Comparison, bool) {
	for _, c := range ev.Comparisons {
		if c.Policy == row.Name && c.Against == other.Name {
			return c, true
		}
	}
	return Comparison{}, false
}
