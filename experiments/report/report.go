// Package report draws an evaluation as a self-contained HTML page, and other results as figures.
package report

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/summary"
)

//go:embed report.html
var pageTemplate string

// A page holds what the template shows. An operator's answers come first, and then a researcher's tables.
type page struct {
	Subject  string
	Headline string
	Doubts   []string
	Tiles    []tile
	Lead     []string // These paragraphs follow the tiles.

	Sections []section
}

// A tile shows one of the main measures, under the subject and today.
type tile struct {
	Title, After, Before string
}

// A section has paragraphs, then tables, then figures, and then a list.
type section struct {
	Title      string
	Paragraphs []string
	Tables     []textTable
	Figures    []*Figure
	Small      bool // This tells that the figures are small.
	List       []string
}

type textTable struct {
	Rows    [][]string // The first row is the header.
	Marked  string     // The row whose first cell is this stands out.
	Prose   bool       // This tells that the cells are phrases and not numbers.
	Caption string
}

// Write writes the report of an evaluation.
func Write(ctx context.Context, w io.Writer, ev *experiments.Evaluation) error {
	return WriteWithImpact(ctx, w, ev, impact.Of(ev))
}

// WriteWithImpact is like [Write], for a caller that has the result of [impact.Of] already.
func WriteWithImpact(ctx context.Context, w io.Writer, ev *experiments.Evaluation, im *impact.Impact) error {
	shown, err := firstEpisodeOf(ctx, ev)
	if err != nil {
		return err
	}
	p := page{Subject: ev.Subject().Name, Headline: summary.Verdict(ev)}
	if im != nil {
		p.addAnswers(ev, im)
	}
	p.Sections = append(p.Sections, assumptionsSection(ev), shown.section())
	p.Sections = append(p.Sections, researchSections(ev, shown)...)

	functions := template.FuncMap{"source": dataURL, "title": titleOf, "tone": toneOf}
	return template.Must(template.New("").Funcs(functions).Parse(pageTemplate)).Execute(w, p)
}

func assumptionsSection(ev *experiments.Evaluation) section {
	return section{
		Title:  "What was assumed?",
		Tables: []textTable{{Rows: summary.Settings(ev), Prose: true}},
		List:   ev.Notes,
	}
}

func researchSections(ev *experiments.Evaluation, shown *shownEpisode) []section {
	subject := ev.Subject().Name
	sections := []section{
		{
			Title:      "How do other schedulers compare?",
			Paragraphs: append([]string{summary.Verdict(ev)}, summary.CurveRanges(ev)...),
			Tables: []textTable{
				{
					Rows:   summary.Table(ev),
					Marked: subject,
					Caption: "All policies played the same jobs. A difference is a tie if its whole interval " +
						"is within 2%, and otherwise inconclusive if the interval holds 0.",
				},
				{
					Rows:   summary.Details(ev),
					Marked: subject,
					Caption: "The score is " + ev.Scenario.Objective().String() + ", with times in seconds. " +
						"Fairness is a job's JCT over what an equal share of the cluster would give it.",
				},
			},
		},
		{Title: "Learning and completion times", Figures: outcomeFigures(ev)},
	}
	if surfaces := shown.surfaceSection(); len(surfaces.Figures) > 0 {
		sections = append(sections, surfaces)
	}
	if ev.Calibration != nil {
		sections = append(sections, calibrationSection(ev.Calibration))
	}
	return sections
}

// dataURL returns a URL that holds a whole figure. In an image, no text of a user's can be taken for markup.
func dataURL(f *Figure) (template.URL, error) {
	var svg bytes.Buffer
	err := f.WriteSVG(&svg)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), err
}

func titleOf(f *Figure) string {
	return f.panels[0].Title.Text
}

// toneOf returns the class of a table's cell, which colours the cell if it tells of a fall or a rise.
func toneOf(cell string) string {
	switch {
	case strings.HasSuffix(cell, "% lower"):
		return "good"
	case strings.HasSuffix(cell, "% higher"):
		return "bad"
	}
	return ""
}
