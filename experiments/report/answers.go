package report

import (
	"fmt"
	"slices"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/human"
)

// A table of more groups than these together shows only those that fare worst and best.
const (
	worstGroups = 8
	bestGroups  = 4
)

// addAnswers adds a section for each of an operator's questions. On a log, the gain over today becomes the headline.
func (p *page) addAnswers(ev *experiments.Evaluation, im *impact.Impact) {
	answers := summary.Answer(ev, im)
	p.Doubts = answers.Doubts
	p.Tiles = tilesOf(im)
	if im.IsOfLog() {
		p.Lead = []string{answers.Range, answers.Agreement, p.Headline}
		p.Headline = answers.Gain
	} else {
		p.Lead = []string{answers.Gain, answers.Range}
	}

	beforeAndAfter := fmt.Sprintf("“Before” is %s, and “after” is %s.", summary.StandInName(im.Today), im.Subject.Name)
	p.Sections = append(p.Sections,
		section{
			Title:      "What does the gain depend on?",
			Paragraphs: []string{chance(im), answers.Unsuccessful},
			Tables:     []textTable{{Rows: summary.Range(ev, im), Caption: beforeAndAfter}},
		},
		section{
			Title: "What does it cost?",
			Paragraphs: []string{
				answers.Cost + " A job that gets more GPUs finishes sooner, but seldom in proportion, so it uses " +
					"more GPU time. If that time costs money, train with a price on it (the setting gpu-price).",
			},
		},
		section{
			Title: "Who gains and who loses?",
			Paragraphs: []string{fmt.Sprintf("%s A change is noticeable if it is more than %s and more than %s.",
				answers.Winners, human.Percent(impact.NoticeableShare), human.Duration(impact.NoticeableSeconds))},
			Tables: groupTables(im),
		},
		worstSection(ev, im, answers.Worst),
	)
}

func tilesOf(im *impact.Impact) []tile {
	after := im.Subject.Summary
	before := im.Today.Summary
	return []tile{
		{"Mean time to finish", human.Duration(float64(after.MeanJCT)), human.Duration(float64(before.MeanJCT))},
		{"Mean wait", human.Duration(float64(after.MeanWait)), human.Duration(float64(before.MeanWait))},
		{"Longest wait", human.Duration(float64(after.LongestWait)), human.Duration(float64(before.LongestWait))},
		{"GPU-hours", human.Number(float64(after.GPUHours)), human.Number(float64(before.GPUHours))},
	}
}

// chance gives the interval of the change in mean JCT.
func chance(im *impact.Impact) string {
	return fmt.Sprintf("The test has %s jobs. With its 95%% interval, the change in mean JCT is %s.",
		human.Count(im.All.Jobs), summary.Change(im.Comparison))
}

func groupTables(im *impact.Impact) []textTable {
	var tables []textTable
	for _, b := range im.Breakdowns {
		var table textTable
		groups := b.Groups
		if n := len(groups); n > worstGroups+bestGroups {
			groups = slices.Concat(groups[:worstGroups], groups[n-bestGroups:])
			table.Caption = fmt.Sprintf(
				"These are the %d that fare worst and the %d that fare best. groups.csv has all %d.",
				worstGroups, bestGroups, n)
		}
		table.Rows = summary.Groups(b.By, groups)
		tables = append(tables, table)
	}
	return tables
}

func worstSection(ev *experiments.Evaluation, im *impact.Impact, answer string) section {
	s := section{Title: "Which jobs fare worst?", Paragraphs: []string{answer}}
	if len(im.Worst) > 0 {
		s.Tables = []textTable{{
			Rows: summary.WorstJobs(ev, im),
			Caption: "These are the jobs that are delayed most, wait longest and are restarted most. " +
				"jobs.csv has every job.",
		}}
	}
	return s
}
