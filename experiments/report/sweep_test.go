package report

import (
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/stats"
)

func TestSweepPanelShowsEveryPoint(t *testing.T) {
	row := func(value, policy string, score stats.Optional) sweep.Row {
		measures := experiments.Measures{Score: score}
		return sweep.Row{Value: value, Policy: policy, Verdict: experiments.Better, Measures: measures}
	}
	rows := []sweep.Row{
		row("1", "a", 10), row("1", "b", 12), row("1", "c", 400),
		row("2", "a", 10), row("2", "b", 5), row("2", "c", 90),
	}
	axis := sweepPanel(rows, []string{"a", "b", "c"}).Y
	if axis.Min > 0.5 || axis.Max < 40 {
		t.Errorf("the axis runs from %g to %g, but the points from 0.5 to 40", axis.Min, axis.Max)
	}
}
