package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/impact"
	"github.com/allot-sched/allot/internal/human"
)

// Answers are an operator's answers in plain sentences. An answer is empty if there is nothing to say.
type Answers struct {
	Gain string // Gain is the headline.

	// Doubts stand beside the headline. See [Doubts].
	Doubts []string

	Agreement    string // Agreement says how near the stand-in comes to the log, if the two agree.
	Range        string
	Unsuccessful string
	Cost         string
	Winners      string
	Worst        string
}

// Answer returns the answers about the impact of an evaluation's subject.
func Answer(ev *experiments.Evaluation, im *impact.Impact) Answers {
	return Answers{
		Gain:         gain(im),
		Doubts:       Doubts(im),
		Agreement:    agreement(im),
		Range:        gainRange(ev, im),
		Unsuccessful: unsuccessful(im),
		Cost:         cost(im),
		Winners:      winners(im),
		Worst:        worst(im),
	}
}

// Lines returns the answers that are not empty, in order.
func (a Answers) Lines() []string {
	lines := slices.Concat([]string{a.Gain}, a.Doubts)
	lines = append(lines, a.Agreement, a.Range, a.Unsuccessful, a.Cost, a.Winners, a.Worst)
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// StandInName names the stand-in for today in a sentence.
func StandInName(standIn *experiments.Row) string {
	if standIn.Name == experiments.Today {
		return "today's scheduler"
	}
	return "rigid jobs in order of arrival (" + standIn.Name + ")"
}

func lowerOrHigher(change float64) string {
	return human.Change(change, "lower", "higher")
}

func gain(im *impact.Impact) string {
	all := &im.All
	change := strings.Replace(lowerOrHigher(all.Change()), "unchanged", "no lower", 1)
	return fmt.Sprintf("With the policy %s, the mean job completion time (JCT) is %s than with %s: "+
		"%s in place of %s. The mean wait is %s in place of %s.",
		im.Subject.Name, change, StandInName(im.Today),
		human.Duration(all.Mean(all.After.JCT)), human.Duration(all.Mean(all.Before.JCT)),
		human.Duration(all.Mean(all.After.Wait)), human.Duration(all.Mean(all.Before.Wait)))
}

// Doubts returns the reasons not to take a comparison with today at face value.
func Doubts(im *impact.Impact) []string {
	var sentences []string
	if f := im.Fidelity; f != nil && !f.Agrees() {
		sentences = append(sentences, "The simulation does not match the log, so do not rely on this. "+match(im))
		sentences = append(sentences, f.Causes...)
	}
	if im.Fidelity == nil && im.Today.Name == experiments.Today {
		sentences = append(sentences, "There are no logged starts against which to check the simulation of today.")
	}
	if m := im.Subject.Summary; m.Unfinished > 0 {
		sentences = append(sentences, fmt.Sprintf("%s stopped making progress and left %s jobs unfinished.",
			im.Subject.Name, human.Count(m.Unfinished)))
	}
	if m := im.Subject.Summary; m.TrainedOn > 0 {
		sentences = append(sentences, fmt.Sprintf("%s was trained on %s of these jobs, so this is no fair test.",
			im.Subject.Name, human.Count(m.TrainedOn)))
	}
	// Unfinished jobs make a verdict inconclusive too, but that is no matter of chance.
	if im.Comparison.Verdict == experiments.Inconclusive && im.Subject.Summary.Unfinished == 0 {
		sentences = append(sentences, fmt.Sprintf("Against %s on the present cluster, a test of this length "+
			"cannot tell the change in mean JCT from chance: %s.", StandInName(im.Today), Change(im.Comparison)))
	}
	return sentences
}

func agreement(im *impact.Impact) string {
	if im.Fidelity == nil || !im.Fidelity.Agrees() {
		return ""
	}
	return "The simulation matches the log. " + match(im)
}

// match compares the stand-in with the log.
func match(im *impact.Impact) string {
	simulated := im.Today.Summary
	logged := im.Fidelity.Logged.Summary
	return fmt.Sprintf("The mean JCT of %s is %.2f times the log's %s, and its mean wait is %s where the log has %s.",
		im.Today.Name, im.Fidelity.Ratio, duration(logged.MeanJCT),
		duration(simulated.MeanWait), duration(logged.MeanWait))
}

// gainRange says how far the change in mean JCT moves with each assumption, and from period to period.
func gainRange(ev *experiments.Evaluation, im *impact.Impact) string {
	all := []float64{im.All.Change()}
	var parts []string
	describe := func(changes []float64, cause string) {
		if len(changes) > 0 {
			all = append(all, changes...)
			parts = append(parts, fmt.Sprintf("%s, it is %s.", cause, span(changes)))
		}
	}
	describe(changesOf(ev, experiments.AssumedCurves), "Depending on how well the jobs are assumed to scale")
	describe(changesOf(ev, experiments.AssumedElastic), "If none to all of the jobs can be resized")
	describe(changesOf(ev, experiments.AssumedGPUTypes), "If each job must stay on its type of GPU")
	var byPeriod []float64
	for _, period := range im.Periods {
		byPeriod = append(byPeriod, period.Change())
	}
	describe(byPeriod, "In the four quarters of the test")
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("Over all assumptions and periods, the mean JCT is %s. %s", span(all), strings.Join(parts, " "))
}

func changesOf(ev *experiments.Evaluation, a experiments.Assumption) (changes []float64) {
	for _, v := range ev.Variations {
		if v.Assumption == a {
			changes = append(changes, v.Change)
		}
	}
	return changes
}

// span writes the range of some changes, from the worst to the best, as in "12% to 40% lower".
func span(changes []float64) string {
	worst := lowerOrHigher(slices.Max(changes))
	best := lowerOrHigher(slices.Min(changes))
	amount, direction, _ := strings.Cut(worst, " ")
	switch {
	case worst == best:
		return worst
	case strings.HasSuffix(best, " "+direction):
		return amount + " to " + best
	}
	return worst + " to " + best
}

func unsuccessful(im *impact.Impact) string {
	if im.Unsuccessful.Jobs == 0 {
		return ""
	}
	text := fmt.Sprintf("%s of the jobs failed, were cancelled or timed out, so the log does not tell their work.",
		human.Percent(float64(im.Unsuccessful.Jobs)/float64(im.All.Jobs)))
	if share := im.UnsuccessfulShare(); im.All.Saved() > 0 {
		text += fmt.Sprintf(" They make %s of the gain.", human.Percent(max(share, 0)))
	}
	if im.Others.Jobs > 0 {
		text += fmt.Sprintf(" The mean JCT of the other jobs is %s.", lowerOrHigher(im.Others.Change()))
	}
	return text
}

func cost(im *impact.Impact) string {
	return fmt.Sprintf("GPU-hours are %s: %s in place of %s.", lowerOrHigher(im.All.GPUChange()),
		gpuHours(im.All.After.GPUSeconds), gpuHours(im.All.Before.GPUSeconds))
}

func gpuHours(gpuSeconds float64) string {
	const secondsPerHour = 3600
	return human.Number(gpuSeconds / secondsPerHour)
}

func winners(im *impact.Impact) string {
	all := &im.All
	text := fmt.Sprintf("Of %s jobs, %s finish noticeably sooner and %s noticeably later.",
		human.Count(all.Jobs), human.Count(all.Sooner), human.Count(all.Later))
	var losers []string
	for _, b := range im.Breakdowns {
		if b.By != impact.ByAccount && b.By != impact.ByUser {
			continue
		}
		losing := slices.DeleteFunc(slices.Clone(b.Groups), func(g impact.Group) bool { return !g.Loses() })
		losers = append(losers, fmt.Sprintf("%d of %d %ss", len(losing), len(b.Groups), b.By))
	}
	if len(losers) > 0 {
		text += fmt.Sprintf(" The mean JCT rises by over %.0f%% for %s.",
			100*experiments.TieMargin, strings.Join(losers, " and "))
	}
	return text
}

func worst(im *impact.Impact) string {
	m := im.Subject.Summary
	text := fmt.Sprintf("The longest that a job waits at a stretch is %s, in place of %s. "+
		"No job is restarted more than %s times.",
		duration(m.LongestWait), duration(im.Today.Summary.LongestWait), human.Number(float64(m.MostRestarts)))
	if len(im.Worst) > 0 && im.Worst[0].Delay() > 0 {
		text += " The job that loses most finishes " + human.Duration(im.Worst[0].Delay()) + " later."
	}
	return text
}
