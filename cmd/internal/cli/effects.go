package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/settings"
)

// CheckEffects returns an error if a flag gives a setting that could change no decision of the one policy that
// schedules a real cluster. The scenario has the flags' values. An evaluation has no need of this
// check, since its settings also serve its other policies and its score.
func CheckEffects(flags []settings.Assignment, e experiments.Entrant, s experiments.Scenario) error {
	for _, a := range flags {
		if problem := whyNoEffect(a, e, s); problem != "" {
			return fault.InSetting(a.Key, "%s", problem)
		}
	}
	return nil
}

// whyNoEffect returns why a flag has no effect, or "" if it may have one.
func whyNoEffect(a settings.Assignment, e experiments.Entrant, s experiments.Scenario) string {
	isForAnother := func(constant string) bool {
		owner, _, _ := strings.Cut(constant, ".")
		return e.Heuristic == nil || !strings.EqualFold(owner, e.Heuristic.Name)
	}
	setsRule := a.Key == "quota" && len(s.Quotas) > 0 || a.Key == "max-wait" && s.MaxWait > 0
	setsWeights := a.Key == "weight" && len(s.Weights) > 0 || a.Key == "objective" && s.Measure == env.Weighted
	switch {
	case a.Key == "constant" && slices.ContainsFunc(a.Values, isForAnother):
		return "the policy is " + e.Name + ", and a constant counts only for the heuristic that it names"
	case a.Key == "gpu-price" && e.Learned != nil && e.Learned.GPUPrice != s.GPUPrice:
		return fmt.Sprintf("a learned policy keeps the price that it was trained with, which is %.10g; "+
			"train one with the new price, or use `policy: %s`", e.Learned.GPUPrice, heuristic.Tuned)
	case a.Key == "gpu-price" && e.Learned == nil && !isTuned(e) && s.GPUPrice != 0:
		return fmt.Sprintf("%s takes no account of a price; use `policy: %s`, or train a policy with the price",
			e.Name, heuristic.Tuned)
	case setsRule && e.Heuristic != nil && e.Heuristic.StandsForToday:
		return e.Name + " never stops a job, so the rules do not bind it; use another `policy`"
	case setsWeights && !heedsWeights(e):
		return e.Name + " takes no account of weights; use a learned bid policy, tuned or srtf"
	case setsWeights && s.Measure != env.Weighted:
		return "weights count only with `objective: weighted`"
	case a.Key == "objective" && s.Measure != env.Weighted && s.Measure != env.JCT:
		return "here it only says whether weights count, so it must be jct or weighted; " +
			"for another objective, train a policy with that one"
	}
	return ""
}

// heedsWeights reports whether the jobs' weights can change an entrant's decisions.
// A scheduler in another process is told only of each job's own weight, whatever the settings.
func heedsWeights(e experiments.Entrant) bool {
	if e.Heuristic != nil {
		return isTuned(e) || e.Heuristic.Name == "srtf"
	}
	return e.Learned != nil && e.Learned.Agent != agent.Window
}

func isTuned(e experiments.Entrant) bool {
	return e.Heuristic != nil && e.Heuristic.Name == heuristic.Tuned
}
