package report

import (
	"image/color"
	"math"
	"strconv"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// colours are Paul Tol's muted and bright ones, which the colour-blind can tell apart.
var colours = []color.NRGBA{
	{0x00, 0x77, 0xbb, 255}, {0xee, 0x77, 0x33, 255}, {0x00, 0x99, 0x88, 255}, {0xcc, 0x33, 0x11, 255}, {0xaa, 0x44, 0x99, 255},
	{0x99, 0x99, 0x33, 255}, {0x33, 0x22, 0x88, 255}, {0x88, 0xcc, 0xee, 255}, {0x88, 0x22, 0x55, 255}, {0xdd, 0xcc, 0x77, 255}, {0x77, 0x77, 0x77, 255},
}

func colour(i int) color.NRGBA { return colours[i%len(colours)] }

// label shortens a user's text, and drops what SVG cannot hold.
func label(s string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, s))
	if len(runes) > 40 {
		return string(runes[:39]) + "…"
	}
	return string(runes)
}

func newChart(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = label(title), x, y
	for _, style := range []*text.Style{&p.Title.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font.Variant, style.Font.Size = "Sans", 9
	}
	p.Title.TextStyle.Font.Size, p.Legend.Top = 11, true
	p.X.Tick.Marker, p.Y.Tick.Marker = plainTicks{plot.DefaultTicks{}}, plainTicks{plot.DefaultTicks{}}
	return p
}

// plainTicks labels ticks with as few digits as they need.
type plainTicks struct{ plot.Ticker }

func (t plainTicks) Ticks(least, most float64) []plot.Tick {
	ticks := t.Ticker.Ticks(least, most)
	for i, tick := range ticks {
		if tick.Label != "" {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'f', -1, 32)
		}
	}
	return ticks
}

// logAxis makes an axis logarithmic, over whole powers of ten.
func logAxis(a *plot.Axis) {
	a.Scale, a.Tick.Marker = plot.LogScale{}, plainTicks{plot.LogTicks{}}
	a.Min, a.Max = math.Pow(10, math.Floor(math.Log10(a.Min))), math.Pow(10, math.Floor(math.Log10(a.Max))+1)
}

// addLine adds a line, and puts it in the legend if it has a name.
func addLine(p *plot.Plot, name string, c color.Color, points plotter.XYs) *plotter.Line {
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: 1.3}}
	if p.Add(line); name != "" {
		p.Legend.Add(label(name), line)
	}
	return line
}

// addDots adds circles, each with its radius.
func addDots(p *plot.Plot, c color.Color, points plotter.XYs, radius func(i int) vg.Length) {
	style := func(i int) draw.GlyphStyle {
		return draw.GlyphStyle{Color: c, Radius: radius(i), Shape: draw.CircleGlyph{}}
	}
	p.Add(&plotter.Scatter{XYs: points, GlyphStyleFunc: style})
}
