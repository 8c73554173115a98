package summary

import (
	"fmt"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
)

// Table returns the cells of a table with each row's main measures, and how the
// subject did against the row. The header comes first.
func Table(ev *experiments.Evaluation) [][]string {
	subject := ev.Subject()

	// If the score is just the mean JCT, which has a column already, the 99th percentile takes its place.
	scoreIsJCT := ev.Scenario.Measure == env.JCT && ev.Scenario.GPUPrice == 0
	secondTitle := "score"
	if scoreIsJCT {
		secondTitle = "p99 JCT (s)"
	}
	table := [][]string{{
		"policy", "mean JCT (s)", secondTitle, "slowdown", "GPU-hours", "over bound",
		subject.Name + " against it [95%]", "verdict", "",
	}}
	for _, row := range ev.Rows {
		m := row.Summary
		second := m.Score
		if scoreIsJCT {
			second = m.P99JCT
		}
		change := ""
		c, compared := ev.Comparison(subject, row)
		if compared {
			change = Change(c)
		}
		table = append(table, []string{
			row.Name, number(m.MeanJCT), number(second), number(m.MeanSlowdown), number(m.GPUHours), percent(m.Gap),
			change, string(c.Verdict), warnings(m),
		})
	}
	return table
}

// warnings lists the reasons not to take a row's measures at face value.
func warnings(m experiments.Measures) string {
	var all []string
	if m.TrainedOn > 0 {
		all = append(all, fmt.Sprintf("TRAINED ON %d of these jobs", m.TrainedOn))
	}
	if m.Unfinished > 0 {
		all = append(all, fmt.Sprintf("%d jobs unfinished", m.Unfinished))
	}
	return strings.Join(all, "; ")
}

// Details returns the measures that [Table] leaves out, in the same form, for each row that has a score.
func Details(ev *experiments.Evaluation) [][]string {
	table := [][]string{{
		"policy", "score [95%]", "median JCT (s)", "makespan (s)", "queueing (s)",
		"longest wait (s)", "worst fairness", "utilisation", "restarts a job",
	}}
	for _, row := range ev.Rows {
		m := row.Summary
		if !m.Score.Valid() {
			continue
		}
		score := number(m.Score)
		if m.ScoreLow.Valid() {
			score += fmt.Sprintf(" [%s, %s]", number(m.ScoreLow), number(m.ScoreHigh))
		}
		table = append(table, []string{
			row.Name, score, number(m.MedianJCT), number(m.Makespan), number(m.MeanQueue),
			number(m.LongestWait), number(m.WorstFairness), number(m.Utilisation), number(m.Restarts),
		})
	}
	return table
}

// Calibration returns the cells of a table of how well job lengths were forecast, in the same form as [Table].
func Calibration(c *experiments.Calibration) [][]string {
	header := []string{"jobs", "log-loss", "a histogram's log-loss", "rank correlation"}
	cells := []string{fmt.Sprint(c.Jobs), number(c.LogLoss), number(c.HistogramLogLoss), number(c.RankCorrelation)}
	for _, share := range c.Within {
		header = append(header, fmt.Sprintf("in the central %.0f%%", 100*share.Predicted))
		cells = append(cells, fmt.Sprintf("%.1f%%", 100*share.Observed))
	}
	return [][]string{header, cells}
}
