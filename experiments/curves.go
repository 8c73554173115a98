package experiments

import (
	"context"
	"slices"
)

// A CurveGain is how the subject did against another row under one assumption
// about speed curves: a row of curves.csv.
type CurveGain struct {
	Curves  string  `csv:"curves"`
	Policy  string  `csv:"policy"`
	Against string  `csv:"against"`
	Score   float64 `csv:"score"`
	Other   float64 `csv:"other_score"`
	Change  float64 `csv:"change"`
}

// varyCurves plays the subject again with poorly and with well scaling curves,
// against what an operator has today and against the best heuristic.
func (ev *Evaluation) varyCurves(ctx context.Context, threads int) error {
	var entrants []Entrant
	for _, row := range []*Row{ev.Subject().Played(), ev.Row("fifo"), ev.Best(Baseline)} {
		if row != nil && !slices.ContainsFunc(entrants, func(e Entrant) bool { return e.Name == row.Name }) {
			entrants = append(entrants, row.Entrant)
		}
	}
	for _, curves := range []string{"poor", "mixed", "good"} {
		other := ev
		if curves != ev.Scenario.Curves {
			w, err := ev.withCurves(curves)
			if err != nil {
				return err
			}
			w.Notes = nil
			w.Scenario.Prior = ev.config.Prior
			if other, err = Evaluate(ctx, w, entrants, Options{Threads: threads, NoBound: true, NoCurves: true}); err != nil {
				return err
			}
		}
		subject := other.Row(entrants[0].Name)
		for _, e := range append([]Entrant{{Name: AsLogged}}, entrants[1:]...) {
			if row := other.Row(e.Name); row != nil {
				score, against := float64(subject.Summary.Score), float64(row.Summary.Score)
				ev.Curves = append(ev.Curves, CurveGain{curves, subject.Name, row.Name, score, against, score/against - 1})
			}
		}
	}
	return nil
}
