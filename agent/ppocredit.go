package agent

import (
	"math/rand/v2"
	"slices"

	"github.com/allot-sched/allot/nn"
)

// A Credit says what [PPO] holds an action responsible for. The default is [JobCredit].
type Credit string

// These are the ways to credit an action.
const (
	// JobCredit gives an action its effect on one job, less the price of its tasks. See [window.Crediting].
	JobCredit Credit = "job"

	// ClusterCredit gives an action all the later rewards of the whole cluster, as plain PPO does.
	ClusterCredit Credit = "cluster"
)

// Choices lists the values that the setting may have.
func (Credit) Choices() []string {
	return []string{string(JobCredit), string(ClusterCredit)}
}

// valueScale returns the return for each unit of the critic's output. The cluster's returns are tens of slots.
func (c Credit) valueScale() float64 {
	if c == ClusterCredit {
		return 50
	}
	return 1
}

// advantagesFromCredits makes each sample's credit the critic's target, so that the critic is only a baseline.
func advantagesFromCredits(samples []sample) {
	for i := range samples {
		s := &samples[i]
		s.target = s.credit
		s.advantage = s.credit - s.value
	}
}

// takeCredits gives the credits of the round that has just ended to the samples that wait for them.
func (e *rolloutEnv) takeCredits() {
	credits := e.env.Credits()
	for i, s := range e.uncredited {
		s.credit = credits[i]
	}
	e.uncredited = e.uncredited[:0]
}

func (e *rolloutEnv) awaitsCredits() bool { return len(e.uncredited) > 0 }

// finishRounds plays on, without recording samples, to the end of each round that the horizon
// has cut short. An action's credit is known only when its round ends.
func (v *vectorEnv) finishRounds(net nn.Network, teacherShare float64, rng *rand.Rand) error {
	for slices.ContainsFunc(v.envs[:], (*rolloutEnv).awaitsCredits) {
		if err := v.forward(net); err != nil {
			return err
		}
		for k, e := range v.envs {
			if !e.awaitsCredits() {
				continue
			}
			var unrecorded sample
			if err := v.act(k, &unrecorded, teacherShare, rng); err != nil {
				return err
			}
		}
	}
	return nil
}
