// Package report draws an evaluation as a self-contained HTML page, and a sweep as a plot.
package report

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/summary"
)

//go:embed report.html
var pageTemplate string

// The sizes of figures, in points.
var (
	largeFigure = vg.Point{X: 420, Y: 230}
	smallFigure = vg.Point{X: 210, Y: 170}
)

// A page holds what the template shows.
type page struct {
	Subject  string
	Verdict  string
	Notes    []string
	Tables   []textTable
	Sections []section
}

type textTable struct {
	Title   string
	Caption string
	Rows    [][]string // The first row is the header.
}

// A section is a group of charts under one title.
type section struct {
	Title   string
	Caption string
	Small   bool
	Figures []figure // The method render makes the figures from the charts.

	charts []*plot.Plot
}

// A figure is a chart as an image, in which no text of a user's can be taken for markup.
type figure struct {
	Title  string
	Source template.URL
}

// Write writes the report of an evaluation.
func Write(ctx context.Context, w io.Writer, ev *experiments.Evaluation) error {
	shown, err := firstEpisodeOf(ctx, ev)
	if err != nil {
		return err
	}
	p := page{
		Subject:  ev.Subject().Name,
		Verdict:  summary.Verdict(ev),
		Notes:    slices.Concat(ev.Notes, summary.CurveRanges(ev)),
		Tables:   tables(ev),
		Sections: sections(ev, shown),
	}
	if c := ev.Calibration; c != nil {
		p.Tables = append(p.Tables, calibrationTable(c))
		p.Sections = append(p.Sections, calibrationSection(c))
	}
	for i := range p.Sections {
		if err := p.Sections[i].render(); err != nil {
			return err
		}
	}
	return template.Must(template.New("").Parse(pageTemplate)).Execute(w, p)
}

func tables(ev *experiments.Evaluation) []textTable {
	return []textTable{
		{
			Title: "Comparison",
			Caption: "All policies played the same jobs. A difference is a tie if its whole interval " +
				"is within 2%, and otherwise inconclusive if the interval holds 0.",
			Rows: summary.Table(ev),
		},
		{
			Title: "Other measures",
			Caption: "The score is " + ev.Scenario.Objective().String() + ". " +
				"Fairness is a job's JCT over what an equal share of the cluster would give it.",
			Rows: summary.Details(ev),
		},
	}
}

func sections(ev *experiments.Evaluation, shown *shownEpisode) []section {
	inEpisode := "In episode " + shown.Name
	subject := shown.schedules[0]
	return []section{
		{
			Title:  "Learning and completion times",
			charts: outcomeCharts(ev),
		},
		{
			Title:   "Who held what",
			Caption: inEpisode + ". Each band is one job's GPUs, with the earliest job at the bottom.",
			charts:  shown.holdingCharts(),
		},
		{
			Title:   "Utilisation",
			Caption: inEpisode + ".",
			charts:  shown.utilisationCharts(),
		},
		{
			Title: "Speeds, and the shapes that " + subject.policy + " chose",
			Caption: inEpisode + ", for the most used models. " +
				"A circle's area is the time spent at that shape; darker cells are faster.",
			Small:  true,
			charts: shown.surfaceCharts(subject),
		},
	}
}

// render fills in the section's figures.
func (s *section) render() error {
	size := largeFigure
	if s.Small {
		size = smallFigure
	}
	for _, chart := range s.charts {
		source, err := dataURL(chart, size)
		if err != nil {
			return fmt.Errorf("drawing %q: %w", chart.Title.Text, err)
		}
		s.Figures = append(s.Figures, figure{Title: chart.Title.Text, Source: source})
	}
	return nil
}

// dataURL draws a chart as SVG, and returns a URL that holds the whole image.
func dataURL(chart *plot.Plot, size vg.Point) (template.URL, error) {
	image, err := chart.WriterTo(size.X, size.Y, "svg")
	if err != nil {
		return "", err
	}
	var svg bytes.Buffer
	if _, err := image.WriteTo(&svg); err != nil {
		return "", err
	}
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), nil
}
