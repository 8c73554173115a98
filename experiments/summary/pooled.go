package summary

import (
	"fmt"

	"github.com/allot-sched/allot/experiments"
)

// PooledTable returns the cells of a table of the comparisons that [experiments.Pool] made. The table has all
// comparisons of the first policy, and sets each further policy against the best heuristic. The header comes first.
func PooledTable(unit experiments.Unit, all []experiments.Pooled) [][]string {
	table := [][]string{{
		"policy", "against", string(unit) + "s", "change [95%]", "verdict", "worst " + string(unit), "change there", "",
	}}
	for _, p := range all {
		if p.Policy != all[0].Policy && p.Against != experiments.BestHeuristic {
			continue
		}
		table = append(table, []string{
			p.Policy, p.Against, fmt.Sprint(p.Units), Change(p.Comparison), string(p.Verdict),
			p.Worst, percent(p.WorstChange),
			warnings(experiments.Measures{TrainedOn: p.TrainedOn, Unfinished: p.Unfinished}),
		})
	}
	return table
}

// PooledVerdict says in a sentence how the first policy of one or more pooled comparisons
// did against the best heuristic, or else against its closest rival.
func PooledVerdict(unit experiments.Unit, all []experiments.Pooled) string {
	p := all[0]
	rival := "each log's best heuristic"
	switch {
	case p.Against != experiments.BestHeuristic:
		p = closestRival(all)
		rival = "its closest rival, " + p.Against
	case len(p.Rivals) == 1:
		rival = "the best heuristic, " + p.Rivals[0]
	}
	units := fmt.Sprintf("%d %ss", p.Units, unit)
	if p.Units == 1 {
		units = "1 distinct " + string(unit)
	}
	text := fmt.Sprintf("Over %s, %s %s %s: %s", units, p.Policy, verbs[p.Verdict], rival, Change(p.Comparison))
	if p.Verdict == experiments.Inconclusive {
		text += ", which is inconclusive"
	}
	text += fmt.Sprintf("; its worst %s is %s, at %s", unit, p.Worst, percent(p.WorstChange))
	if p.Unfinished > 0 {
		text += fmt.Sprintf("; it left %d jobs unfinished", p.Unfinished)
	}
	if p.TrainedOn > 0 {
		text += fmt.Sprintf("; but it was trained on %d of these jobs, so this is no fair test", p.TrainedOn)
	}
	return text + "."
}

// closestRival returns the first policy's comparison with the greatest change.
func closestRival(all []experiments.Pooled) experiments.Pooled {
	closest := all[0]
	for _, p := range all {
		if p.Policy == closest.Policy && p.Change > closest.Change {
			closest = p
		}
	}
	return closest
}
