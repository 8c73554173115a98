package agent

import (
	"slices"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
)

// A Start is what a run starts from.
type Start string

// These are the values of [Start]. It is empty in a policy of format version 1.
const (
	FromGeneral Start = "general" // This is [Problem.General].
	FromTuned   Start = "tuned"   // This is the tuned heuristic, with its fitted constants.
	FromInit    Start = "init"    // This is the policy that the setting init names.
	FromNothing Start = "nothing" // These are untrained weights.
)

// Choices lists the values that the setting may have.
func (Start) Choices() []string {
	return []string{string(FromGeneral), string(FromTuned)}
}

// describe names a start in a sentence.
func (s Start) describe() string {
	switch s {
	case FromGeneral:
		return "the general policy"
	case FromTuned:
		return "the tuned heuristic"
	case FromInit:
		return "the policy of `init`"
	case FromNothing:
		return "the untrained weights"
	}
	return "the starting policy"
}

// checkStart returns an error if the run cannot start as its settings say.
func (r *Run) checkStart(spec nn.Spec) error {
	general := r.problem.General
	switch start := r.options.Start; {
	case start == "":
		return nil
	case r.options.Init != "":
		return fault.InSetting("start", "a run with `init` starts from that policy; leave one of them out")
	case start == FromGeneral && (general == nil || general.Spec != spec):
		return fault.InSetting("start", "the general policy has the default `agent`, `width`, `depth`, "+
			"`network` and `features`; leave those out")
	case start != FromGeneral && (start != FromTuned || r.options.Agent != Bid || spec.Custom() != nil):
		return fault.InSetting("start", "it cannot be %q for this kind of policy; leave it out", start)
	}
	return nil
}

// setStartingWeights gives a new policy the network of the policy to fine-tune. Failing that,
// it gives the general policy's network if that has the right shape, and otherwise fresh weights.
func (r *Run) setStartingWeights(p *Policy) {
	general := r.problem.General
	switch {
	case r.start != nil:
		p.Start = FromInit
		p.Weights = r.start.Weights
		p.OnlyGuesses = r.start.OnlyGuesses && r.problem.hidesLengths()
		p.trained = slices.Clone(r.start.trained)
		p.FromGeneral = r.start.FromGeneral
	case general != nil && general.Spec == p.Spec && r.options.Start != FromTuned:
		p.Start = FromGeneral
		p.Weights = general.Weights
		p.FromGeneral = true
	default:
		r.setFreshWeights(p)
	}
}

// setFreshWeights gives a policy weights that have learned nothing. With the built-in
// network, those make the bid policy act as the tuned heuristic.
func (r *Run) setFreshWeights(p *Policy) {
	p.Start = FromNothing
	p.Weights = p.Spec.Init(r.initRand)
	p.OnlyGuesses = p.Agent == Bid && r.problem.hidesLengths()
	p.FromGeneral = false
	if p.Agent == Bid && p.Spec.Custom() == nil {
		p.Start = FromTuned
		heuristic.NewTuned(p.Constants[heuristic.Tuned], p.GPUPrice).Imitate(p.Spec, p.Weights)
	}
}

// chooseStart validates the starting weights. Unless it was asked for, the general policy gives way to
// the tuned heuristic if that really does better, as it may on an unusual cluster or objective.
func (r *Run) chooseStart() error {
	best := &r.checkpoint.Best
	v, err := r.validate(best.Weights)
	if err != nil {
		return err
	}
	if best.Start == FromGeneral && r.options.Start == "" {
		tuned := *best
		r.setFreshWeights(&tuned)
		rival, err := r.validate(tuned.Weights)
		if err != nil {
			return err
		}
		if rival.reallyBeats(v) {
			*best = tuned
			v = rival
		}
	}
	best.Validation = v.score
	r.startValidation = &v
	r.checkpoint.Record = record{Score: v.score}
	r.say("Starting from %s.", best.Start.describe())
	return nil
}
