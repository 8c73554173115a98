package agent

import (
	"cmp"
	"errors"

	"github.com/allot-sched/allot/fault"
)

// These constants limit the settings of the built-in learners.
const (
	maxPairs         = 1 << 16
	maxValueEpisodes = 1 << 12
	maxIterations    = 1e9
	maxHorizon       = 1 << 14
	minPositive      = 1e-9 // This is the least value of a setting that must be above 0.
)

// completeConstants fills in and checks the settings of the chosen built-in learner. It
// refuses the settings of the other built-in learners, which would have no effect.
func (l *Learning) completeConstants(fineTuning bool) error {
	return errors.Join(l.completeGradient(), l.completeEvolution(), l.completePPO(fineTuning))
}

func (l *Learning) completeGradient() error {
	c := constantChecker{owner: Gradient, chosen: l.Learner}
	c.count(&l.ValueEpisodes, Parameter{Name: "value-episodes", Default: 16, Min: 1, Max: maxValueEpisodes})
	c.number(&l.ValueRate, Parameter{Name: "value-rate", Default: 3e-3, Max: 1})
	c.owner = Combined
	c.count(&l.ValueIterations, Parameter{Name: "value-iterations", Default: 8, Min: 1, Max: maxIterations})
	return c.err
}

// changesGradient reports whether complete settings of [Combined] differ from the defaults of its first phase.
func (l Learning) changesGradient() bool {
	defaults := Learning{Learner: Combined}
	_ = defaults.completeGradient() // The defaults are valid.
	return l.ValueIterations != defaults.ValueIterations ||
		l.ValueEpisodes != defaults.ValueEpisodes || l.ValueRate != defaults.ValueRate
}

func (l *Learning) completeEvolution() error {
	c := constantChecker{owner: Evolution, chosen: l.Learner}
	// Every learner accepts `pairs`, so that a sweep can set it once for all of its learners.
	if c.applies() || l.Pairs != 0 {
		l.Pairs = cmp.Or(l.Pairs, 16)
		c.add(fault.OutOfRange("pairs", l.Pairs, 1, maxPairs))
	}
	c.number(&l.Noise, Parameter{Name: "noise", Default: 0.05, Min: minPositive, Max: 10})
	c.number(&l.StepSize, Parameter{Name: "step-size", Default: 0.01, Max: 10})
	c.number(&l.StepHalfLife, Parameter{Name: "step-half-life", Default: 200, Min: 1, Max: maxIterations})
	c.number(&l.Averaging, Parameter{Name: "averaging", Default: 0.1, Min: minPositive, Max: 1})
	c.number(&l.SignalCap, Parameter{Name: "signal-cap", Default: 3, Min: minPositive, Max: maxPairs})
	return c.err
}

// A constantChecker fills in and checks the settings of one built-in learner, and collects the errors.
type constantChecker struct {
	owner  LearnerName // The settings belong to this learner.
	chosen LearnerName // The run uses this learner.
	err    error
}

func (c *constantChecker) applies() bool {
	return c.owner == c.chosen || c.chosen == Combined && c.owner != PPO
}

func (c *constantChecker) add(err error) {
	c.err = errors.Join(c.err, err)
}

// accepts reports whether the run uses a setting. It records an error for a setting that is given in vain.
func (c *constantChecker) accepts(name string, given bool) bool {
	if given && !c.applies() {
		c.add(fault.InSetting(name, "it is for `learner: %s`, and this run has `learner: %s`", c.owner, c.chosen))
	}
	return c.applies()
}

// number completes a setting that is a real number.
func (c *constantChecker) number(setting *Number, p Parameter) {
	if !c.accepts(p.Name, setting.IsSet) {
		return
	}
	if !setting.IsSet {
		*setting = NumberOf(p.Default)
	}
	c.add(fault.OutOfRange(p.Name, setting.Value, p.Min, p.Max))
}

// count completes a setting that is a whole number above 0.
func (c *constantChecker) count(setting *int, p Parameter) {
	if !c.accepts(p.Name, *setting != 0) {
		return
	}
	*setting = cmp.Or(*setting, int(p.Default))
	c.add(fault.OutOfRange(p.Name, *setting, int(p.Min), int(p.Max)))
}
