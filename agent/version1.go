package agent

// This file holds all that is needed to read, and to resume, the runs of format version 1.
// Its values and formulas describe files that exist, so they must never change.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/tensorfile"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/settings"
	"github.com/allot-sched/allot/traces"
)

// upgradeVersion1 marks a policy that learned to guess lengths without a prior, since version 1 had no priors.
func (p *Policy) upgradeVersion1() {
	p.NoPrior = strings.Contains(p.Scenario, "\nlengths: unknown\n")
}

// hasVersion1Network reports whether a policy is a bid policy with the inputs and outputs of version 1.
// So is any policy that was resumed or fine-tuned from one.
func (p *Policy) hasVersion1Network() bool {
	fits := func(lengthsKnown bool) bool {
		return p.Spec == bid.Version1Spec(p.Spec.Width, p.Spec.Depth, lengthsKnown)
	}
	return p.Agent == Bid && len(p.Features) == 0 && p.Spec.Validate() == nil && (fits(true) || fits(false))
}

// upgradeForResume gives a policy what version 1 did not store, from the problem that its fingerprints match.
func (p *Policy) upgradeForResume(problem *Problem) {
	p.Speeds = problem.Speeds
	p.Objective = problem.Config.Measure
	if p.Inputs.Version != fingerprintVersion {
		p.Inputs = problem.Fingerprints()
	}
}

// upgradeVersion1 sets the learner and its constants, which were not settings in version 1.
func (l *Learning) upgradeVersion1() {
	switch l.Agent {
	case Bid:
		l.Learner = Evolution
		l.Noise = NumberOf(0.05)
		l.StepSize = NumberOf(0.01)
		l.StepHalfLife = NumberOf(200)
		l.Averaging = NumberOf(0.1)
		l.SignalCap = NumberOf(3)
	case Window:
		l.Learner = PPO
		l.setVersion1Constants()
	}
}

// upgradeVersion1 completes a checkpoint that names no learner, given the contents of its file.
// Such a checkpoint has exactly two states, which have numbers in place of names.
func (c *checkpoint) upgradeVersion1(data []byte) error {
	c.Learning.upgradeVersion1()
	var header struct {
		Steps [2]int `json:"adam_steps"`
	}
	file, _, err := tensorfile.Decode(data, &header)
	if err != nil {
		return err
	}
	names := [2]string{policyState, averageState}
	if c.Learning.Agent == Window {
		names[1] = criticState
	}
	for i, name := range names {
		c.states[name], err = readState(file, fmt.Sprintf("state%d", i), header.Steps[i])
		if err != nil {
			return err
		}
	}
	return nil
}

// areVersion1Options reports whether the assignments of a file of options lack the key learner.
func areVersion1Options(assignments []settings.Assignment) bool {
	return !slices.ContainsFunc(assignments, func(a settings.Assignment) bool {
		return a.Key == "learner"
	})
}

// version1OptionsText returns the file of options as version 1 wrote it.
func version1OptionsText(o *Options) ([]byte, error) {
	return yaml.Marshal(struct {
		Agent      Kind        `yaml:"agent"`
		Seed       uint64      `yaml:"seed"`
		Width      int         `yaml:"width"`
		Depth      int         `yaml:"depth"`
		Pairs      int         `yaml:"pairs"`
		Teacher    string      `yaml:"teacher"`
		Imitate    int         `yaml:"imitate"`
		Iterations int         `yaml:"iterations"`
		Time       job.Seconds `yaml:"time"`
		Init       string      `yaml:"init,omitempty"`
	}{
		Agent:      o.Agent,
		Seed:       o.Seed,
		Width:      o.Width,
		Depth:      o.Depth,
		Pairs:      o.Pairs,
		Teacher:    o.Teacher,
		Imitate:    o.Imitate,
		Iterations: o.Iterations,
		Time:       o.Time,
		Init:       o.Init,
	})
}

// version1Fingerprints returns the fingerprints that version 1 stored for a problem.
func version1Fingerprints(p *Problem) Fingerprints {
	f := Fingerprints{Settings: version1SettingsFingerprint(p)}
	classes := map[*job.Class]uint64{}
	for _, part := range p.Parts {
		for _, j := range part.Jobs {
			if _, ok := classes[j.Class]; !ok {
				classes[j.Class] = version1ClassFingerprint(j.Class)
			}
			user := seed.Text(j.Record.User)
			f.Jobs = seed.Mix(f.Jobs, traces.Fingerprint(j), roundedBits(j.Submit), roundedBits(j.LengthError), user)
			f.Speeds = seed.Mix(f.Speeds, classes[j.Class], roundedBits(j.Work))
		}
	}
	return f
}

func version1ClassFingerprint(c *job.Class) (hash uint64) {
	for _, point := range c.Frontier {
		hash = seed.Mix(hash, uint64(point.Workers), uint64(point.PS), roundedBits(point.Speed))
	}
	return hash
}

// version1SettingsFingerprint returns the fingerprint that version 1 stored for a problem's settings.
// If the problem has a setting that version 1 did not know, the result matches no stored fingerprint.
func version1SettingsFingerprint(p *Problem) uint64 {
	c := p.Config
	text := fmt.Sprintf("{%d {%d %d}} ", c.Nodes, c.CPUsPerNode, c.GPUsPerNode) +
		fmt.Sprint(c.Slot, c.Restart, c.Hold, c.Lengths, c.MaxWait, c.Measure, c.GPUPrice, p.Seed, p.Pinned)
	return seed.Text(text) + newHasher(false).hash(withoutVersion1Settings(p.settingsOnly()))
}

// withoutVersion1Settings returns a problem in which every setting that version 1 knew is zero.
func withoutVersion1Settings(p Problem) Problem {
	p.Seed = 0
	p.Pinned = nil
	p.Config.Nodes = 0
	p.Config.GPUsPerNode = 0
	p.Config.CPUsPerNode = 0
	p.Config.Slot = 0
	p.Config.Restart = 0
	p.Config.Hold = 0
	p.Config.Lengths = ""
	p.Config.MaxWait = 0
	p.Config.Measure = ""
	p.Config.GPUPrice = 0
	return p
}
