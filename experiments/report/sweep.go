package report

import (
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/sweep"
	"github.com/allot-sched/allot/stats"
)

const (
	panelColumns = 3

	// These sizes are in points.
	panelWidth  = 340
	panelHeight = 240
	dotRadius   = 2.2

	// A panel's axis of scores reaches scoreMargin times beyond its points,
	// and is logarithmic if it spans more than the factor maxLinearSpan.
	scoreMargin   = 1.01
	maxLinearSpan = 3
)

// WriteSweep draws a sweep as SVG, with a panel for each scenario. Scores are
// relative to the first policy's, so that small differences show. A score is the
// geometric mean over the rolling origins, if there are any.
func WriteSweep(w io.Writer, rows []sweep.Row) error {
	rows = sweep.MergeOrigins(rows)
	policies := policiesOf(rows)
	var panels []*plot.Plot
	for _, ofScenario := range splitByScenario(rows) {
		panels = append(panels, sweepPanel(ofScenario, policies))
	}
	tiles := draw.Tiles{
		Cols:     min(len(panels), panelColumns),
		Rows:     (len(panels) + panelColumns - 1) / panelColumns,
		PadX:     14,
		PadY:     14,
		PadTop:   6,
		PadLeft:  6,
		PadRight: 8,
	}
	canvas := vgsvg.New(vg.Length(tiles.Cols*panelWidth), vg.Length(tiles.Rows*panelHeight))
	for i, p := range panels {
		p.Draw(tiles.At(draw.New(canvas), i%panelColumns, i/panelColumns))
	}
	_, err := canvas.WriteTo(w)
	return err
}

// policiesOf lists the policies of a sweep, without the single seeds.
// A policy's place in the list gives the policy one colour in all panels.
func policiesOf(rows []sweep.Row) []string {
	var policies []string
	for _, row := range rows {
		if !slices.Contains(policies, row.Policy) && !strings.HasPrefix(row.Policy, sweep.SeedPrefix) {
			policies = append(policies, row.Policy)
		}
	}
	return policies
}

// splitByScenario cuts the rows wherever the scenario changes.
func splitByScenario(rows []sweep.Row) [][]sweep.Row {
	var groups [][]sweep.Row
	for i, row := range rows {
		if i == 0 || row.Scenario != rows[i-1].Scenario {
			groups = append(groups, nil)
		}
		last := len(groups) - 1
		groups[last] = append(groups[last], row)
	}
	return groups
}

// sweepPanel draws the rows of one scenario, with a line for each policy over the varied values.
func sweepPanel(rows []sweep.Row, allPolicies []string) *plot.Plot {
	p := newChart(rows[0].Scenario, rows[0].Setting, "score, relative to "+label(rows[0].Policy))
	scores := relativeScoresOf(rows)
	for _, policy := range scores.policies {
		series := max(slices.Index(allPolicies, policy), 0)
		ink := colour(series)
		if policy == experiments.LowerBound {
			ink = color.NRGBA{A: 255}
		}
		points := scores.points[policy]
		line := addLine(p, policy, ink, points)
		if series >= len(colours) {
			line.Dashes = []vg.Length{3, 2} // Dashes tell apart two lines of one colour.
		}
		addDots(p, ink, points, slices.Repeat([]vg.Length{dotRadius}, len(points)))
	}
	setSweepAxes(p, scores.values)
	return p
}

// relativeScores are the lines of a panel.
type relativeScores struct {
	values   []string // A point's X is an index into these values of the varied setting.
	policies []string
	points   map[string]plotter.XYs // The key is a policy.
}

// relativeScoresOf divides each score of a scenario by the score of its cell's subject, which is the cell's first row.
func relativeScoresOf(rows []sweep.Row) relativeScores {
	s := relativeScores{points: map[string]plotter.XYs{}}
	var subjectScore stats.Optional
	for _, row := range rows {
		score := row.Score
		switch {
		case !slices.Contains(s.values, row.Value):
			s.values = append(s.values, row.Value)
			subjectScore = score
		case row.Policy == experiments.LowerBound:
			score = row.MeanJCT
		case row.Verdict == "" && rows[0].Policy == sweep.Learned:
			continue // The row is one of the seeds of which the subject is the mean.
		}
		if s.points[row.Policy] == nil {
			s.policies = append(s.policies, row.Policy)
		}
		point := plotter.XY{X: float64(len(s.values) - 1), Y: float64(score / subjectScore)}
		s.points[row.Policy] = append(s.points[row.Policy], point)
	}
	return s
}

// setSweepAxes fits a panel's axes to its lines, and labels the varied values.
func setSweepAxes(p *plot.Plot, values []string) {
	labels := make([]string, len(values))
	for i, value := range values {
		labels[i] = label(value)
	}
	p.NominalX(labels...)
	p.X.Min = -0.2
	p.X.Max = 1.6*float64(len(values)-1) + 0.4 // The right of the panel is left free for the legend.
	p.Y.Min /= scoreMargin
	p.Y.Max *= scoreMargin

	// On a linear axis, one poor heuristic would squeeze all the others together.
	if p.Y.Max > maxLinearSpan*p.Y.Min {
		p.Y.Scale = plot.LogScale{}
		p.Y.Tick.Marker = plot.TickerFunc(doublingTicks)
	}
}

// doublingTicks labels the powers of 2 on a logarithmic axis.
func doublingTicks(least, most float64) []plot.Tick {
	var ticks []plot.Tick
	for y := math.Exp2(math.Ceil(math.Log2(least))); y <= most; y *= 2 {
		ticks = append(ticks, plot.Tick{Value: y, Label: strconv.FormatFloat(y, 'g', -1, 64)})
	}
	return ticks
}
