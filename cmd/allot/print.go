package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/stats"
)

// stdout is standard output. It keeps its first error, which main reports.
var stdout = &checkedWriter{w: os.Stdout}

type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.err = cmp.Or(c.err, err)
	return n, err
}

func say(lines ...string) {
	for _, line := range lines {
		_, _ = fmt.Fprintln(stdout, withFlags(line))
	}
}

func printTable(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		_, _ = io.WriteString(columns, strings.Join(cells, "\t")+"\t\n")
	}
	_ = columns.Flush() // a strings.Builder takes all
	for line := range strings.Lines(text.String()) {
		say(strings.TrimRight(line, " \n"))
	}
}

func printEvaluation(ev *experiments.Evaluation) {
	say("")
	printTable(ev.Table())
	say("", ev.Verdict())
	say(ev.CurveRanges()...)
}

// A progress shows a bar on a terminal, and a line now and then elsewhere.
type progress struct {
	budget agent.Budget
	bar    *progressbar.ProgressBar
	start  time.Time
	shown  time.Time
	first  stats.Optional // validation scores
	best   stats.Optional
}

const barSteps = 1000

func (p *progress) update(m agent.Metrics) {
	if p.start.IsZero() {
		p.start = time.Now()
		if term.IsTerminal(int(os.Stderr.Fd())) {
			p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(20), progressbar.OptionShowDescriptionAtLineEnd())
		}
	}
	if score := m.ValidationScore; score.Valid() && p.first == 0 {
		p.first, p.best = score, score
	} else if score < p.best {
		p.best = score
	}
	text := fmt.Sprintf("iteration %d", m.Iteration)
	if p.first != 0 {
		text += fmt.Sprintf(", validation %.6g (%+.1f%%)", p.best, 100*(p.best/p.first-1))
	}
	if p.bar != nil {
		done := 0.0
		if p.budget.Iterations > 0 {
			done = float64(m.Iteration) / float64(p.budget.Iterations)
		}
		if p.budget.Time > 0 {
			done = max(done, time.Since(p.start).Seconds()/float64(p.budget.Time))
		}
		p.bar.Describe(text)
		_ = p.bar.Set(min(int(done*barSteps), barSteps-1)) // a terminal that has gone must not stop the run
	} else if time.Since(p.shown) > 5*time.Second {
		p.shown = time.Now()
		say(fmt.Sprintf("%6.1f s, %s", m.Elapsed, text))
	}
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
