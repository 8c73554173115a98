package summary

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/human"
	"github.com/allot-sched/allot/job"
)

// Settings returns a table of what the evaluation assumes, and of the settings that change each assumption.
func Settings(ev *experiments.Evaluation) [][]string {
	s := ev.Scenario
	table := [][]string{
		{"what", "is taken to be", "setting"},
		{"The cluster", s.DescribeCluster(), "nodes, pool"},
	}
	add := func(what, settings, format string, args ...any) {
		table = append(table, []string{what, fmt.Sprintf(format, args...), settings})
	}
	if len(s.GPUSpeeds) > 0 {
		add("Relative speeds of GPUs", "gpu-speed", "%s", describeGPUSpeeds(s.GPUSpeeds))
	}
	if len(s.Pools) > 1 {
		add("The types that an elastic job may use", "may-use", "%s", cmp.Or(s.MayUse, job.AnyGPUType))
	}
	counts := countByElasticity(ev)
	add("Jobs", "rigid, pinned, interactive", "%s elastic, %s rigid (may be paused) and %s pinned (never touched)",
		human.Count(counts[job.Elastic]), human.Count(counts[job.Rigid]), human.Count(counts[job.Pinned]))
	if s.ElasticShare < 1 {
		add("Elastic jobs that can be resized", "elastic-share", "%s", human.Percent(s.ElasticShare))
	}
	if ev.Assumed > 0 {
		add("Speed on more or fewer GPUs", "curves, speeds", "assumed for %s jobs, from %s curves of measured models",
			human.Count(ev.Assumed), s.Curves)
		add("Size of such a job", "elastic-range", "from 1/%g to %[1]g times its request", s.ElasticRange)
	}
	add("A start, resize or move", "restart, model-restart", "costs %s, and loses no work", describeRestarts(s))
	add("Decisions", "slot", "%s apart", human.Duration(float64(s.Slot)))
	add("Job lengths", "lengths, length-error", "%s", describeLengths(s))
	add("Rules", "max-wait, restarts-per-day, quota", "%s", s.DescribeRules())
	add("Node failures", "node-failures, repair", "%s", describeFailures(s))
	add("The objective", "objective, weight, gpu-price", "%s", s.Objective())
	return table
}

func describeGPUSpeeds(speeds []job.GPUSpeed) string {
	var parts []string
	for _, speed := range speeds {
		parts = append(parts, fmt.Sprintf("%s %g", speed.GPUType, speed.Factor))
	}
	return strings.Join(parts, ", ")
}

func describeRestarts(s experiments.Scenario) string {
	var parts []string
	for _, r := range s.Restarts {
		parts = append(parts, human.Duration(float64(r.Time))+" for "+r.Model)
	}
	usual := human.Duration(float64(s.Restart))
	if len(parts) == 0 {
		return usual
	}
	return strings.Join(parts, ", ") + " and " + usual + " for any other model"
}

func describeLengths(s experiments.Scenario) string {
	text := string(s.Lengths) + " to the scheduler"
	if s.Lengths == env.Known && s.LengthError > 0 {
		text += fmt.Sprintf(", with a relative error of %g", s.LengthError)
	}
	return text
}

func describeFailures(s experiments.Scenario) string {
	if s.NodeFailures == 0 {
		return "none"
	}
	return fmt.Sprintf("a node fails every %s on average, and is down for %s",
		human.Duration(float64(s.NodeFailures)), human.Duration(float64(s.RepairTime())))
}

func countByElasticity(ev *experiments.Evaluation) map[job.Elasticity]int {
	counts := map[job.Elasticity]int{}
	for _, e := range ev.Test {
		for _, j := range e.Jobs {
			counts[j.Terms.Elasticity]++
		}
	}
	return counts
}
