// Package impact answers an operator's questions about an evaluation: what would change
// against the cluster as it is run today, for whom, and how far the simulation can be believed.
package impact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/job"
)

// An Impact sets an evaluation's subject against the row that stands in for today.
type Impact struct {
	// Subject is the first seed's row if the evaluation's subject is a mean over seeds.
	Subject, Today *experiments.Row

	// All has every test job, and Periods has consecutive parts of them, in order of submission.
	All     Group
	Periods []Group

	// Comparison is of the mean JCT of all test jobs, even if the evaluation has another objective.
	Comparison experiments.Comparison

	// Unsuccessful has the jobs that failed, were cancelled or timed out. The log tells how long they ran, and
	// not how much work they had, so they might have ended no sooner on more GPUs. Others has the rest.
	Unsuccessful, Others Group

	// Breakdowns divides the jobs by account, user, partition, size and length, as far as the jobs differ in those.
	Breakdowns []Breakdown

	// Worst lists the jobs that the subject treats worst.
	Worst []Case

	// Fidelity is nil unless the log tells what really happened.
	Fidelity *Fidelity
}

// A Case is one job, and what became of it today and under the subject.
type Case struct {
	Episode       string
	Job           *job.Job
	Before, After *env.Result
}

// Delay returns how much later the job finishes under the subject. It is below 0 if the job finishes sooner.
func (c Case) Delay() float64 {
	return c.After.JCT() - c.Before.JCT()
}

// Of returns the impact of an evaluation's subject, or nil if no other row stands in for today.
func Of(ev *experiments.Evaluation) *Impact {
	im := &Impact{Subject: ev.Subject().Played(), Today: ev.StandIn()}
	if im.Today == nil || im.Today == im.Subject {
		return nil
	}
	im.Comparison = ev.CompareMeanJCT(im.Subject, im.Today)
	im.Unsuccessful.Name = "unsuccessful"
	im.Others.Name = "other"
	var cases []Case
	for e, episode := range ev.Test {
		for i := range episode.Jobs {
			cases = append(cases, Case{
				Episode: episode.Name,
				Job:     &episode.Jobs[i],
				Before:  &im.Today.Results[e][i],
				After:   &im.Subject.Results[e][i],
			})
		}
	}
	for _, c := range cases {
		im.All.add(c)
		if isUnsuccessful(c.Job.Record.State) {
			im.Unsuccessful.add(c)
		} else {
			im.Others.add(c)
		}
	}
	if len(ev.Test) == 1 {
		im.Periods = periodsOf(cases)
	}
	im.Breakdowns = breakdownsOf(cases)
	im.Worst = worstOf(cases)
	im.Fidelity = fidelityOf(ev, im.Today)
	return im
}

// unsuccessfulStates has the beginnings of the states of jobs that did not run to their end.
var unsuccessfulStates = []string{
	"FAIL", "CANCEL", "TIMEOUT", "TIMED", "KILL", "NODE_FAIL",
	"BOOT_FAIL", "OUT_OF_ME", "PREEMPT", "DEADLINE", "REQUEUE",
}

func isUnsuccessful(state string) bool {
	state = strings.ToUpper(state)
	return slices.ContainsFunc(unsuccessfulStates, func(start string) bool { return strings.HasPrefix(state, start) })
}

// IsOfLog reports whether the jobs are those of a real cluster's log, so that "today" means something.
func (im *Impact) IsOfLog() bool {
	return im.Today.Name == experiments.Today || im.Fidelity != nil
}

// UnsuccessfulShare returns the share of all the time saved that the unsuccessful jobs save.
func (im *Impact) UnsuccessfulShare() float64 {
	return im.Unsuccessful.Saved() / im.All.Saved()
}

// worstOfEach is the number of jobs that are listed for each way in which a job can be treated badly.
const worstOfEach = 4

// worstOf returns the jobs that are delayed most, parked longest and restarted most, by falling delay.
func worstOf(cases []Case) []Case {
	harms := []func(Case) float64{
		Case.Delay,
		func(c Case) float64 { return c.After.LongestWait },
		func(c Case) float64 { return float64(c.After.Restarts) },
	}
	sortBy := func(cases []Case, harm func(Case) float64) {
		slices.SortStableFunc(cases, func(a, b Case) int { return cmp.Compare(harm(b), harm(a)) })
	}
	var worst []Case
	for _, harm := range harms {
		harmed := slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return harm(c) <= 0 })
		sortBy(harmed, harm)
		for _, c := range harmed[:min(len(harmed), worstOfEach)] {
			if !slices.Contains(worst, c) {
				worst = append(worst, c)
			}
		}
	}
	sortBy(worst, Case.Delay)
	return worst
}
