package experiments

import (
	"fmt"
	"math"
	"strings"

	"github.com/allot-sched/allot/stats"
)

func number(x stats.Optional) string {
	switch {
	case !x.Valid():
		return ""
	case x >= 1000:
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.4g", x)
}

func percent(x stats.Optional) string {
	if !x.Valid() {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*x)
}

func (c Comparison) String() string {
	if !c.Low.Valid() {
		return percent(c.Change) + " (too few for an interval)"
	}
	return fmt.Sprintf("%s [%s, %s]", percent(c.Change), percent(c.Low), percent(c.High))
}

// Table returns the closing table as text, with its header first.
func (ev *Evaluation) Table() [][]string {
	subject, plainJCT := ev.Subject(), ev.Scenario.Measure == "jct" && ev.Scenario.GPUPrice == 0
	header := []string{"policy", "mean JCT (s)", "p99 JCT (s)", "slowdown", "GPU-hours", "over bound", subject.Name + " against it [95%]", "verdict", ""}
	if !plainJCT {
		header[2] = "score"
	}
	rows := [][]string{header}
	for _, row := range ev.Rows {
		m := row.Summary
		cells := []string{row.Name, number(m.MeanJCT), number(m.P99JCT), number(m.MeanSlowdown), number(m.GPUHours), percent(m.Gap), "", "", ""}
		if !plainJCT {
			cells[2] = number(m.Score)
		}
		if c, ok := ev.Comparison(subject, row); ok {
			cells[6], cells[7] = c.String(), c.Verdict
		}
		var flags []string
		if m.TrainedOn > 0 {
			flags = append(flags, fmt.Sprintf("TRAINED ON %d of these jobs", m.TrainedOn))
		}
		if m.Unfinished > 0 {
			flags = append(flags, fmt.Sprintf("%d jobs unfinished", m.Unfinished))
		}
		cells[8] = strings.Join(flags, "; ")
		rows = append(rows, cells)
	}
	return rows
}

// Details returns the measures that [Evaluation.Table] leaves out, in the same form.
func (ev *Evaluation) Details() [][]string {
	rows := [][]string{{"policy", "score [95%]", "median JCT (s)", "makespan (s)", "queueing (s)", "longest wait (s)", "worst fairness", "utilisation", "restarts a job"}}
	for _, row := range ev.Rows {
		m := row.Summary
		cells := []string{row.Name}
		for _, x := range []stats.Optional{m.Score, m.MedianJCT, m.Makespan, m.MeanQueue, m.LongestWait, m.WorstFairness, m.Utilisation, m.Restarts} {
			cells = append(cells, number(x))
		}
		if m.ScoreLow.Valid() {
			cells[1] += fmt.Sprintf(" [%s, %s]", number(m.ScoreLow), number(m.ScoreHigh))
		}
		if m.Score.Valid() {
			rows = append(rows, cells)
		}
	}
	return rows
}

// Verdict says in a sentence how the subject did.
func (ev *Evaluation) Verdict() string {
	subject, best := ev.Subject(), ev.Best(Baseline)
	m, name := subject.Summary, ev.Scenario.Objective().String()
	text := fmt.Sprintf("On %d jobs, %s scores %s in %s", m.Jobs, subject.Name, number(m.Score), name)
	switch {
	case m.Unfinished > 0:
		return fmt.Sprintf("On %d jobs, %s stopped making progress and left %d unfinished. "+
			"With those then run in order of arrival, it scores %s in %s.", m.Jobs, subject.Name, m.Unfinished, number(m.Score), name)
	case best == subject:
		text += ", the best of the heuristics"
	case best != nil:
		c, _ := ev.Comparison(subject, best)
		verb := map[string]string{
			Better: "beats", Worse: "loses to", Tie: "ties with", Inconclusive: "cannot be told apart from",
		}[c.Verdict]
		text = fmt.Sprintf("On %d jobs, %s %s the best heuristic, %s, in %s: %v", m.Jobs, subject.Name, verb, best.Name, name, c)
		if c.Verdict == Inconclusive {
			text += ", which is inconclusive"
		}
	}
	if m.Gap.Valid() && ev.Scenario.GPUPrice == 0 {
		text += fmt.Sprintf("; no scheduler could lower its mean JCT by more than %.1f%%", 100*m.Gap/(1+m.Gap))
	}
	if m.TrainedOn > 0 {
		text += fmt.Sprintf("; but it was trained on %d of these jobs, so this is no fair test", m.TrainedOn)
	}
	return text + "."
}

// CurveRanges says, if curves are assumed, over what range the subject's gains move with them.
func (ev *Evaluation) CurveRanges() (lines []string) {
	per := len(ev.Curves) / 3
	for i, first := range ev.Curves[:per] {
		low, high := math.Inf(1), math.Inf(-1)
		for k := i; k < len(ev.Curves); k += per {
			low, high = min(low, ev.Curves[k].Change), max(high, ev.Curves[k].Change)
		}
		lines = append(lines, fmt.Sprintf("Over poorly to well scaling assumed curves, %s against %s ranges from %s to %s.",
			first.Policy, first.Against, percent(stats.Optional(high)), percent(stats.Optional(low))))
	}
	return lines
}
