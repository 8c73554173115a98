package agent

import (
	"math"
	"math/rand/v2"

	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/window"
	"github.com/allot-sched/allot/traces"
)

// A sample is one action of the window agent, and what came of it.
type sample struct {
	legal, advice  window.Mask
	action         int
	logProbability float64
	reward         float64
	credit         float64 // The credit is set only with [JobCredit].
	discount       float64 // The discount applies to everything that follows the action.
	terminated     bool    // The episode ended with the action.
	truncated      bool    // The episode would go on after the action, but was not played further.

	value, nextValue  float64 // These are the critic's estimates before and after the action.
	advantage, target float64
}

// estimateAdvantages does generalised advantage estimation (Schulman et al., 2016) over consecutive samples:
//
//	advantage[t] = reward[t] + discount[t]*(nextValue[t] + traceDecay*advantage[t+1]) - value[t]
//
// After a termination the future is worth nothing. After a truncation it is worth what the critic says.
func estimateAdvantages(samples []sample, traceDecay float64) {
	nextAdvantage := 0.0
	for i := len(samples) - 1; i >= 0; i-- {
		s := &samples[i]
		var future float64
		switch {
		case s.terminated:
			future = 0
		case s.truncated:
			future = s.nextValue
		default:
			future = s.nextValue + traceDecay*nextAdvantage
		}
		s.advantage = s.reward + s.discount*future - s.value
		s.target = s.advantage + s.value
		nextAdvantage = s.advantage
	}
}

// A rolloutEnv is one of the environments of a [vectorEnv].
type rolloutEnv struct {
	env         *window.Env
	state       *window.State
	jobs        []job.Job
	roundReward float64   // This sums the rewards since the present round began.
	uncredited  []*sample // With [JobCredit], these are the samples of the present round.
}

// restart begins an episode at a random moment, up to which the teacher plays. Rollouts
// are far shorter than episodes, and would otherwise see only empty clusters.
func (e *rolloutEnv) restart(sampler traces.Sampler, rng *rand.Rand) error {
	e.jobs = sampler.Draw(e.jobs, rng)
	e.state = e.env.Reset(e.jobs)
	e.roundReward = 0

	// A third of the rollouts begin at the last submission, and so see the cluster drain.
	count := len(e.jobs)
	first := min(rng.IntN(count+count/2), count-1)
	return e.env.Skip(e.jobs[first].Submit)
}

// rolloutSampler returns a sampler of short windows, because the teacher plays most of a window for each rollout.
func rolloutSampler(run *Run) traces.Sampler {
	const (
		fewestJobs = 320
		jobsPerGPU = 2
	)
	return run.Sampler().Limit(max(fewestJobs, jobsPerGPU*run.Config().Cluster().Capacity().GPUs))
}

// A vectorEnv is several environments that step together, so that the network gets batches.
type vectorEnv struct {
	envs    [vectorSize]*rolloutEnv
	sampler traces.Sampler
	horizon int
	credit  Credit

	// Discounting is by simulated time, so that a round with many actions is not made to look long.
	discountPerSlot float64

	// The sample of environment k at step t has the index k*horizon + t.
	samples []sample

	// features has a row for each sample, and then a row for the state after each truncated sample.
	// The indexes of those samples are in truncated.
	features  []float32
	truncated []int

	// These are the network's inputs and outputs for one step of all the environments.
	inputs [vectorSize * window.Features]float32
	logits [vectorSize * window.Actions]float32

	// These totals cover the rounds that were played to their end.
	decisions int
	lostSlots float64
}

func newVectorEnv(run *Run, teacher heuristic.Heuristic) *vectorEnv {
	settings := run.Learning()
	v := &vectorEnv{
		sampler:         rolloutSampler(run),
		horizon:         settings.Horizon,
		credit:          settings.Credit,
		discountPerSlot: settings.Discount.Value,
		samples:         make([]sample, vectorSize*settings.Horizon),
	}
	for k := range v.envs {
		e := window.NewEnv(run.Config())
		e.Teacher = teacher.New(run.Constants(teacher.Name), run.Config().GPUPrice)
		if settings.Credit == JobCredit {
			e.Crediting = &window.Crediting{Decay: settings.TraceDecay.Value, Discount: settings.Discount.Value}
		}
		v.envs[k] = &rolloutEnv{env: e}
	}
	return v
}

// play fills the samples. With the probability teacherShare, an action is one that the teacher advises.
func (v *vectorEnv) play(net nn.Network, teacherShare float64, rng *rand.Rand) error {
	v.features = scratch.Grow(v.features, len(v.samples)*window.Features)
	v.truncated = v.truncated[:0]
	v.decisions = 0
	v.lostSlots = 0
	for t := range v.horizon {
		if err := v.observe(t, rng); err != nil {
			return err
		}
		if err := v.forward(net); err != nil {
			return err
		}
		for k := range v.envs {
			if err := v.record(k, t, teacherShare, rng); err != nil {
				return err
			}
		}
	}
	return v.finishRounds(net, teacherShare, rng)
}

// observe records the features of every environment at step t. It first restarts those that have no episode in play.
func (v *vectorEnv) observe(t int, rng *rand.Rand) error {
	for k, e := range v.envs {
		index := k*v.horizon + t
		if t == 0 || v.samples[index-1].terminated {
			if err := e.restart(v.sampler, rng); err != nil {
				return err
			}
		}
		copy(featureRow(v.features, index), e.state.Features[:])
	}
	return nil
}

// forward computes the logits of every environment's present state.
func (v *vectorEnv) forward(net nn.Network) error {
	for k, e := range v.envs {
		copy(featureRow(v.inputs[:], k), e.state.Features[:])
	}
	return net.Forward(v.logits[:], v.inputs[:], nil)
}

// record takes the action of environment k at step t, and records its sample.
func (v *vectorEnv) record(k, t int, teacherShare float64, rng *rand.Rand) error {
	e := v.envs[k]
	index := k*v.horizon + t
	s := &v.samples[index]
	if v.credit == JobCredit {
		e.uncredited = append(e.uncredited, s)
	}
	if err := v.act(k, s, teacherShare, rng); err != nil {
		return err
	}
	s.truncated = !s.terminated && t == v.horizon-1
	if s.truncated {
		v.truncated = append(v.truncated, index)
		v.features = append(v.features, e.state.Features[:]...)
	}
	return nil
}

// act takes an action in environment k, and describes it in a sample.
func (v *vectorEnv) act(k int, s *sample, teacherShare float64, rng *rand.Rand) error {
	e := v.envs[k]
	*s = sample{legal: e.state.Legal, advice: e.env.Advice()}
	choices := &s.legal
	if rng.Float64() < teacherShare {
		choices = &s.advice
	}
	s.action, s.logProbability = drawAction(choices, actionRow(v.logits[:], k), rng)

	step, err := e.env.Step(s.action)
	if err != nil {
		return err
	}
	s.reward = step.Reward
	s.discount = math.Pow(v.discountPerSlot, step.Slots)
	s.terminated = step.Done()

	e.roundReward += step.Reward
	if step.Decisions > 0 { // The action ended a round.
		v.decisions += step.Decisions
		v.lostSlots -= e.roundReward
		e.roundReward = 0
		e.takeCredits()
	}
	return nil
}

// drawAction draws one of the choices from the softmax of their logits.
func drawAction(choices *window.Mask, logits []float32, rng *rand.Rand) (action int, logProbability float64) {
	var probabilities [window.Actions]float32
	logSum := choices.Softmax(probabilities[:], logits)
	remaining := rng.Float32()
	for action, probability := range probabilities {
		remaining -= probability
		if remaining < 0 {
			return action, float64(logits[action]) - logSum
		}
	}
	// Rounding has left the sum of the probabilities just below the number that was drawn.
	action = choices.Best(logits)
	return action, float64(logits[action]) - logSum
}

// setValues gives the samples their values, from the critic's output for each row of features.
func (v *vectorEnv) setValues(outputs []float32) {
	valueScale := v.credit.valueScale()
	for i := range v.samples {
		s := &v.samples[i]
		s.value = valueScale * float64(outputs[i])
		if !s.terminated && !s.truncated {
			s.nextValue = valueScale * float64(outputs[i+1])
		}
	}
	for n, i := range v.truncated {
		v.samples[i].nextValue = valueScale * float64(outputs[len(v.samples)+n])
	}
}
