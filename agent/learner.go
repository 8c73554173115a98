package agent

import (
	"fmt"

	"github.com/allot-sched/allot/internal/registry"
)

// A Learner improves the weights of a policy, one iteration at a time. [Train] does the
// rest: it validates the learner's candidates, keeps the best one, logs, and writes checkpoints.
//
// For a resumed run to equal an unbroken one, a learner must keep everything that it carries
// from one iteration to the next in [Run.State], and take its random numbers from [Run.Rand].
type Learner interface {
	// Step does one iteration of learning. Iterations count from 1. Step may fill in the metrics
	// that it measures. The training score defaults to that of the episodes of [Run.Play].
	Step(iteration int, m *Metrics) error

	// Candidate returns the weights to validate. Before the first step they are the starting weights.
	Candidate() []float32
}

// A Method describes a way to learn, and makes the [Learner] of each run.
type Method struct {
	// New returns the learner of a run that begins or resumes.
	New func(*Run) (Learner, error)

	// Parameters declares the learner's hyperparameters.
	Parameters []Parameter

	// Agent, if set, is the only kind of policy that the learner can train.
	Agent Kind

	// NeedsGradients is true if the learner uses an [nn.Trainer], which only the built-in network has.
	NeedsGradients bool
}

// A LearnerName names a registered [Method] in a setting.
type LearnerName string

// These are the built-in learners.
const (
	Combined  LearnerName = "combined"  // Combined is Gradient, where that applies, and then Evolution.
	Gradient  LearnerName = "gradient"  // Gradient is backpropagation toward marginal values.
	Evolution LearnerName = "evolution" // Evolution is evolution strategies.
	PPO       LearnerName = "ppo"       // PPO is imitation of a heuristic, and then proximal policy optimisation.
)

// Choices lists the names that the setting may have.
func (LearnerName) Choices() []string {
	return methods.Names()
}

var methods = registry.New("learner", map[string]Method{
	string(Combined):  {New: newCombined, Agent: Bid},
	string(Gradient):  {New: newGradient, Agent: Bid, NeedsGradients: true},
	string(Evolution): {New: newEvolution},
	string(PPO):       {New: newPPO, Agent: Window, NeedsGradients: true},
})

// RegisterLearner makes a way to learn available to the setting learner, under a name. It panics if
// the name is taken or is not in lower case, if m.New is nil, or if a parameter's default is out of range.
func RegisterLearner(name LearnerName, m Method) {
	if m.New == nil {
		panic(fmt.Sprintf("allot: the learner %q has no function New", name))
	}
	if _, err := completeParameters(name, m.Parameters, nil); err != nil {
		panic(fmt.Sprintf("allot: the learner %q has a wrong default: %v", name, err))
	}
	methods.Add(string(name), m)
}
