// Package summary puts an evaluation into sentences and tables of text, for a terminal or a report.
package summary

import (
	"fmt"
	"slices"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/human"
	"github.com/allot-sched/allot/stats"
)

// verbs say what one policy does to another under each verdict.
var verbs = map[experiments.Verdict]string{
	experiments.Better:       "beats",
	experiments.Worse:        "loses to",
	experiments.Tie:          "ties with",
	experiments.Inconclusive: "cannot be told apart from",
}

// Verdict says in a sentence how the evaluation's subject did.
func Verdict(ev *experiments.Evaluation) string {
	subject := ev.Subject()
	m := subject.Summary
	if m.Unfinished > 0 {
		return fmt.Sprintf("On %d jobs, %s stopped making progress and left %d unfinished. "+
			"With those then run in order of arrival, it scores %s in %s.",
			m.Jobs, subject.Name, m.Unfinished, number(m.Score), ev.Scenario.Objective())
	}
	text := fmt.Sprintf("On %d jobs, %s %s", m.Jobs, subject.Name, outcome(ev, subject))
	if m.Gap.Valid() && ev.Scenario.GPUPrice == 0 {
		// The gap is a share of the bound, so gap/(1+gap) is the same difference as a share of the mean JCT.
		text += fmt.Sprintf("; no %s could lower its mean JCT by more than %.1f%%",
			boundSchedulers(ev), 100*m.Gap/(1+m.Gap))
	}
	if m.TrainedOn > 0 {
		text += fmt.Sprintf("; but it was trained on %d of these jobs, so this is no fair test", m.TrainedOn)
	}
	return text + "."
}

// boundSchedulers names the schedulers for which the lower bound holds. A batch scheduler neither waits
// for a slot nor pays for a start, so the sentence must allow for it if its row is below the bound.
func boundSchedulers(ev *experiments.Evaluation) string {
	bound := ev.Row(experiments.LowerBound).Summary.MeanJCT
	if slices.ContainsFunc(ev.Rows, func(row *experiments.Row) bool { return row.Summary.MeanJCT < bound }) {
		return "scheduler with the same `slot` and `restart`"
	}
	return "scheduler"
}

// outcome says how the subject compares with the best heuristic, or else what the subject scores.
func outcome(ev *experiments.Evaluation, subject *experiments.Row) string {
	objective := ev.Scenario.Objective()
	best := ev.BestHeuristic()
	if best == nil || best == subject {
		text := fmt.Sprintf("scores %s in %s", number(subject.Summary.Score), objective)
		if best == subject {
			text += ", the best of the heuristics"
		}
		return text
	}
	c, _ := ev.Comparison(subject, best)
	text := fmt.Sprintf("%s the best heuristic, %s, in %s: %s", verbs[c.Verdict], best.Name, objective, Change(c))
	if c.Verdict == experiments.Inconclusive {
		text += ", which is inconclusive"
	}
	return text
}

// Change returns a comparison's change with its interval, as in "-4.0% [-6.1%, -1.8%]".
func Change(c experiments.Comparison) string {
	if !c.Low.Valid() {
		return percent(c.Change) + " (too few for an interval)"
	}
	return fmt.Sprintf("%s [%s, %s]", percent(c.Change), percent(c.Low), percent(c.High))
}

// CurveRanges says over what range the subject's gains move with the assumed speed curves,
// in a sentence for each row that the subject was set against. It returns nil if no curves are assumed.
func CurveRanges(ev *experiments.Evaluation) []string {
	var sentences []string
	for _, gain := range ev.Curves {
		if gain.Curves != ev.Curves[0].Curves {
			break // Each further assumption repeats the rows of the first.
		}
		least, most := gain.Change, gain.Change
		for _, other := range ev.Curves {
			if other.Against == gain.Against {
				least, most = min(least, other.Change), max(most, other.Change)
			}
		}
		sentences = append(sentences, fmt.Sprintf(
			"Depending on how well the jobs are assumed to scale, the change of %s against %s is from %s to %s in %s.",
			gain.Policy, gain.Against, percent(stats.Optional(least)), percent(stats.Optional(most)),
			ev.Scenario.Objective()))
	}
	return sentences
}

// duration formats a time in human units. A missing time is empty.
func duration(seconds stats.Optional) string {
	return human.Duration(float64(seconds))
}

// number formats x with at least four significant digits and, if x is large, no exponent.
// A missing number is empty.
func number(x stats.Optional) string {
	switch {
	case !x.Valid():
		return ""
	case x >= 1000:
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.4g", x)
}

// percent formats a share as a signed percentage. A missing share is empty.
func percent(share stats.Optional) string {
	if !share.Valid() {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}
