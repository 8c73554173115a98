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

// WriteSweep draws a sweep as SVG, with a panel for each scenario. Scores are
// relative to the first policy's, so that small differences show.
func WriteSweep(w io.Writer, rows []sweep.Row) error {
	const columns, width, height = 3, 340, 240
	var panels []*plot.Plot
	var policies []string // so that each has one colour throughout
	for _, row := range rows {
		if !slices.Contains(policies, row.Policy) && !strings.HasPrefix(row.Policy, "seed-") {
			policies = append(policies, row.Policy)
		}
	}
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].Scenario == rows[0].Scenario {
			n++
		}
		panels, rows = append(panels, sweepPanel(rows[:n], policies)), rows[n:]
	}
	tiles := draw.Tiles{Cols: min(len(panels), columns), Rows: (len(panels) + columns - 1) / columns, PadX: 14, PadY: 14, PadTop: 6, PadLeft: 6, PadRight: 8}
	canvas := vgsvg.New(vg.Length(tiles.Cols*width), vg.Length(tiles.Rows*height))
	for i, p := range panels {
		p.Draw(tiles.At(draw.New(canvas), i%columns, i/columns))
	}
	_, err := canvas.WriteTo(w)
	return err
}

func sweepPanel(rows []sweep.Row, everyPolicy []string) *plot.Plot {
	p := newChart(rows[0].Scenario, rows[0].Setting, "score, relative to "+label(rows[0].Policy))
	var values, policies []string
	var subject stats.Optional
	lines := map[string]plotter.XYs{}
	for _, row := range rows {
		score := row.Score
		switch {
		case !slices.Contains(values, row.Value):
			values, subject = append(values, row.Value), score
		case row.Policy == experiments.LowerBound:
			score = row.MeanJCT
		case row.Verdict == "" && rows[0].Policy == sweep.Learned:
			continue // one of its seeds
		}
		if lines[row.Policy] == nil {
			policies = append(policies, row.Policy)
		}
		lines[row.Policy] = append(lines[row.Policy], plotter.XY{X: float64(len(values) - 1), Y: float64(score / subject)})
	}
	for _, name := range policies {
		ink, i := color.NRGBA{A: 255}, max(slices.Index(everyPolicy, name), 0)
		if name != experiments.LowerBound {
			ink = colour(i)
		}
		if line := addLine(p, name, ink, lines[name]); i >= len(colours) {
			line.Dashes = []vg.Length{3, 2}
		}
		addDots(p, ink, lines[name], func(int) vg.Length { return 2.2 })
	}
	for i := range values {
		values[i] = label(values[i])
	}
	p.NominalX(values...)
	p.X.Min = -0.2
	p.X.Max = 1.6*float64(len(values)-1) + 0.4 // The right of the panel is left free for the legend.
	p.Y.Min /= 1.01
	p.Y.Max *= 1.01
	if p.Y.Max > 3*p.Y.Min { // On a linear axis, one poor heuristic would squeeze all the others together.
		p.Y.Scale = plot.LogScale{}
		p.Y.Tick.Marker = plot.TickerFunc(doublingTicks)
	}
	return p
}

// doublingTicks labels the powers of 2 on a logarithmic axis.
func doublingTicks(least, most float64) (ticks []plot.Tick) {
	for y := math.Exp2(math.Ceil(math.Log2(least))); y <= most; y *= 2 {
		ticks = append(ticks, plot.Tick{Value: y, Label: strconv.FormatFloat(y, 'g', -1, 64)})
	}
	return ticks
}
