// Package report draws evaluations: one as a self-contained HTML page, and a
// sweep of many as a plot.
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

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
)

//go:embed report.html
var pageTemplate string

type page struct {
	Subject, Verdict string
	Notes            []string
	Tables           []textTable
	Sections         []section
}

type textTable struct {
	Title, Caption string
	Rows           [][]string
}

type section struct {
	Title, Caption string
	Small          bool
	Figures        []figure
}

// A figure is an image, in which no text of a user's can be taken for markup.
type figure struct {
	Title  string
	Source template.URL
}

// Write writes the report of an evaluation.
func Write(ctx context.Context, w io.Writer, ev *experiments.Evaluation) error {
	shown := []*experiments.Row{ev.Subject().Played()}
	for _, row := range []*experiments.Row{ev.Best(experiments.Baseline), ev.Row("fifo")} {
		if row != nil && !slices.Contains(shown, row) && len(shown) < 2 {
			shown = append(shown, row)
		}
	}
	schedules := make([][]env.Allocation, len(shown))
	for i, row := range shown {
		var err error
		if schedules[i], err = ev.AllocationsOf(ctx, row, 0); err != nil {
			return err
		}
	}
	p := page{Subject: ev.Subject().Name, Verdict: ev.Verdict(), Notes: slices.Concat(ev.Notes, ev.CurveRanges()), Tables: []textTable{
		{"Comparison", "All policies played the same jobs. A difference is a tie if its whole interval is within 2%, and otherwise inconclusive if the interval holds 0.", ev.Table()},
		{"Other measures", "The score is " + ev.Scenario.Objective().String() + ". Fairness is a job's JCT over what an equal share of the cluster would give it.", ev.Details()},
	}}
	episode := "In episode " + ev.Test[0].Name
	for _, s := range []struct {
		section
		plots []*plot.Plot
	}{
		{section{Title: "Learning and completion times"}, append(learningCurves(ev), distribution(ev, "JCT (s)", (*env.Result).JCT), distribution(ev, "slowdown", (*env.Result).Slowdown))},
		{section{Title: "Who held what", Caption: episode + ". Each band is one job's GPUs, with the earliest job at the bottom."}, holdings(ev, shown, schedules)},
		{section{Title: "Utilisation", Caption: episode + "."}, utilisation(ev, shown, schedules)},
		{section{Title: "Speeds, and the shapes that " + shown[0].Name + " chose", Small: true,
			Caption: episode + ", for the most used models. A circle's area is the time spent at that shape; darker cells are faster."}, surfaces(ev, schedules[0])},
	} {
		for _, chart := range s.plots {
			f, err := render(chart, s.Small)
			if err != nil {
				return fmt.Errorf("drawing %q: %w", chart.Title.Text, err)
			}
			s.Figures = append(s.Figures, f)
		}
		p.Sections = append(p.Sections, s.section)
	}
	return template.Must(template.New("").Parse(pageTemplate)).Execute(w, p)
}

func render(chart *plot.Plot, small bool) (figure, error) {
	width, height := vg.Length(420), vg.Length(230)
	if small {
		width, height = 210, 170
	}
	image, err := chart.WriterTo(width, height, "svg")
	if err != nil {
		return figure{}, err
	}
	var svg bytes.Buffer
	_, err = image.WriteTo(&svg)
	return figure{chart.Title.Text, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes()))}, err
}
