package agent

import (
	"errors"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/window"
	"github.com/allot-sched/allot/stats"
)

const (
	// Each rank plays vectorEnvs groups of vectorSize environments.
	vectorEnvs = 4
	vectorSize = 8
	ppoEnvs    = vectorEnvs * vectorSize

	// The step size of imitation falls linearly from imitationStart times its setting. It ends just above 0.
	imitationStart = 1.05

	// These terms keep a division from being by 0 when all the advantages or targets are equal.
	deviationFloor = 1e-8
	varianceFloor  = 1e-12
)

var criticSpec = nn.Spec{Inputs: window.Features, Width: 64, Depth: 2, Outputs: 1}

// ppo trains the window agent. The agent first imitates a teacher on the states that the
// agent itself reaches (DAgger; Ross et al., 2011), and then improves by proximal policy
// optimisation (Schulman et al., 2017), with the advantages that its [Credit] gives. The critic learns throughout.
type ppo struct {
	run      *Run
	settings Learning

	actor, critic           nn.Trainer
	actorState, criticState *nn.State

	envs   [vectorEnvs]*vectorEnv
	values []float32 // The critic writes its outputs for one vector environment here.
	batch  *minibatch
}

func newPPO(run *Run) (Learner, error) {
	settings := run.Learning()
	p := &ppo{
		run:         run,
		settings:    settings,
		actorState:  run.State(policyState, nil),
		criticState: run.State(criticState, criticSpec.Init),
		batch:       newMinibatch(settings),
	}
	teacher, err := heuristic.Find(settings.Teacher)
	if err != nil {
		return nil, err
	}
	for i := range p.envs {
		p.envs[i] = newVectorEnv(run, teacher)
	}
	p.actor, err = newTrainer(run, run.Spec(), p.actorState)
	if err != nil {
		return nil, err
	}
	p.critic, err = newTrainer(run, criticSpec, p.criticState)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// newTrainer returns a trainer on the run's device that starts from a state.
func newTrainer(run *Run, spec nn.Spec, state *nn.State) (nn.Trainer, error) {
	trainer, err := run.Device().Trainer(spec, run.Threads())
	if err != nil {
		return nil, err
	}
	return trainer, trainer.Load(state)
}

// Candidate returns the actor's weights.
func (p *ppo) Candidate() []float32 { return p.actorState.Weights }

// Step collects samples with the present policy, and fits the actor and the critic to them.
func (p *ppo) Step(iteration int, m *Metrics) error {
	if err := p.collect(iteration); err != nil {
		return err
	}
	decisions := p.measureRollouts(m)
	p.standardiseAdvantages(m)
	if err := p.update(iteration, m); err != nil {
		return err
	}
	if err := errors.Join(p.actor.Save(p.actorState), p.critic.Save(p.criticState)); err != nil {
		return err
	}
	return p.run.CountDecisions(decisions)
}

func (p *ppo) imitating(iteration int) bool { return iteration <= p.settings.Imitate }

// collect plays the present policy, and has the critic estimate the advantage of each action.
func (p *ppo) collect(iteration int) error {
	teacherShare := 0.0
	if p.imitating(iteration) {
		teacherShare = 1 - float64(iteration-1)/p.settings.TeacherFade.Value
	}
	networks := p.run.Networks()
	err := parallel.For(len(networks), len(p.envs), func(thread, i int) error {
		if err := networks[thread].SetWeights(p.actorState.Weights); err != nil {
			return err
		}
		rng := p.run.Rand(streamEpisode, uint64(iteration), uint64(p.run.Group().Rank()), uint64(i))
		return p.envs[i].play(networks[thread], teacherShare, rng)
	})
	if err != nil {
		return err
	}
	for _, v := range p.envs {
		rows := len(v.features) / window.Features
		p.values = scratch.Grow(p.values, rows)
		if err := p.critic.Forward(p.values, v.features, nil); err != nil {
			return err
		}
		v.setValues(p.values)
		if p.settings.Credit == JobCredit {
			advantagesFromCredits(v.samples)
		} else {
			estimateAdvantages(v.samples, p.settings.TraceDecay.Value)
		}
	}
	return nil
}

// measureRollouts sets the training score, and returns the job-decisions of the rollouts. The
// score is the slots that jobs lost for each job-decision, because a rollout seldom spans an episode.
func (p *ppo) measureRollouts(m *Metrics) (decisions int) {
	lostSlots := 0.0
	for _, v := range p.envs {
		decisions += v.decisions
		lostSlots += v.lostSlots
	}
	m.TrainScore = stats.Optional(lostSlots / float64(max(decisions, 1)))
	return decisions
}

// standardiseAdvantages gives the advantages a mean of 0 and a deviation of 1. It also
// measures the share of the targets' variance that the critic explains.
func (p *ppo) standardiseAdvantages(m *Metrics) {
	var advantages, targets []float64
	for _, v := range p.envs {
		for i := range v.samples {
			advantages = append(advantages, v.samples[i].advantage)
			targets = append(targets, v.samples[i].target)
		}
	}
	mean, deviation := stat.MeanStdDev(advantages, nil)
	for _, v := range p.envs {
		for i := range v.samples {
			s := &v.samples[i]
			s.advantage = (s.advantage - mean) / (deviation + deviationFloor)
		}
	}
	m.ExplainedVariance = stats.Optional(1 - deviation*deviation/(stat.Variance(targets, nil)+varianceFloor))
}

// update fits the actor by imitation or by PPO, whichever the iteration calls for, and sets the metrics of that loss.
func (p *ppo) update(iteration int, m *Metrics) error {
	if p.imitating(iteration) {
		progress := float64(iteration) / float64(p.settings.Imitate)
		rate := p.settings.ImitationRate.Value * (imitationStart - progress)
		mean, err := p.fit(iteration, p.batch.imitationLoss, rate, 1)
		m.Entropy = stats.Optional(mean.entropy)
		m.ImitationLoss = stats.Optional(mean.loss)
		return err
	}
	mean, err := p.fit(iteration, p.batch.ppoLoss, p.settings.ActorRate.Value, p.settings.Epochs)
	m.Entropy = stats.Optional(mean.entropy)
	m.KL = stats.Optional(mean.kl)
	m.ClipFraction = stats.Optional(mean.clipped)
	return err
}

// fit makes passes over the samples in random order, with one step of the actor and of
// the critic for each minibatch. It returns the means of the samples' statistics.
func (p *ppo) fit(iteration int, loss nn.Loss, rate float64, epochs int) (lossStats, error) {
	rng := p.run.Rand(streamShuffle, uint64(iteration))
	samples := ppoEnvs * p.settings.Horizon
	var total lossStats
	for range epochs {
		order := rng.Perm(samples)
		for first := 0; first < samples; first += p.settings.Minibatch {
			p.gather(order[first:][:p.settings.Minibatch])
			if err := p.descend(loss, rate); err != nil {
				return lossStats{}, err
			}
			for _, s := range p.batch.stats {
				total.add(s)
			}
		}
	}
	return total.dividedBy(float64(epochs * samples)), nil
}

// gather fills the minibatch with the samples of some indexes, which count through all the vector environments.
func (p *ppo) gather(indexes []int) {
	samplesEach := vectorSize * p.settings.Horizon
	for row, index := range indexes {
		v := p.envs[index/samplesEach]
		i := index % samplesEach
		p.batch.samples[row] = &v.samples[i]
		copy(featureRow(p.batch.features, row), featureRow(v.features, i))
	}
}

// descend takes one step of the actor and one of the critic on the minibatch.
func (p *ppo) descend(loss nn.Loss, rate float64) error {
	// Ranks sum their gradients. They need not divide by their number, because Adam ignores a gradient's scale.
	var allReduce func([]float32) error
	if group := p.run.Group(); group.Size() > 1 {
		allReduce = group.Sum32
	}
	if err := p.actor.Step(p.batch.features, nil, loss, float32(rate), allReduce); err != nil {
		return err
	}
	return p.critic.Step(p.batch.features, nil, p.batch.valueLoss, float32(p.settings.CriticRate.Value), allReduce)
}
