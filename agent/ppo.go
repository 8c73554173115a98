package agent

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/allot-sched/allot/internal/parallel"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/window"
	"github.com/allot-sched/allot/stats"
)

// The settings of imitation and PPO. Each rank plays all the squads.
const (
	squads    = 4
	squadSize = 8
	horizon   = 384 // actions in each environment, each iteration
	minibatch = 384

	imitationRate = 1e-3
	teacherFade   = 30 // iterations over which the teacher stops acting
	actorRate     = 2e-5
	criticRate    = 1e-3
	epochs        = 2
	clipRange     = 0.2
	entropyBonus  = 0.0001
	valueScale    = 50 // slots of reward for each unit of the critic's output
)

var criticSpec = nn.Spec{Inputs: window.Features, Width: 64, Depth: 2, Outputs: 1}

// ppo trains the window agent. It first imitates a teacher on the states that it
// reaches itself (DAgger; Ross et al., 2011), and then improves by proximal
// policy optimisation (Schulman et al., 2017). The critic learns throughout.
type ppo struct {
	*run
	actor, critic nn.Trainer
	squads        [squads]squad
	values        []float32

	batch    []*sample // the minibatch
	in       []float32
	measured []measures // for each of its samples
}

// measures are one sample's terms of the metrics.
type measures struct{ loss, entropy, kl, clipped float64 }

func (r *run) newPPO() (_ *ppo, err error) {
	p := &ppo{run: r, batch: make([]*sample, minibatch), in: make([]float32, minibatch*window.Features), measured: make([]measures, minibatch)}
	teacher, err := heuristic.Find(r.options.Teacher)
	if err != nil {
		return nil, err
	}
	for i := range p.squads {
		for k := range squadSize {
			e := window.NewEnv(r.crew.config)
			e.Teacher = teacher.New(r.checkpoint.Best.Constants[teacher.Name], r.problem.Config.GPUPrice)
			p.squads[i].envs[k] = e
		}
	}
	if p.actor, err = r.device.Trainer(r.spec(), r.options.threads()); err != nil {
		return nil, err
	}
	if p.critic, err = r.device.Trainer(criticSpec, r.options.threads()); err != nil {
		return nil, err
	}
	return p, errors.Join(p.actor.Load(r.checkpoint.states[0]), p.critic.Load(r.checkpoint.states[1]))
}

func (p *ppo) candidate() []float32 { return p.checkpoint.states[0].Weights }

func (p *ppo) step(iteration int, m *Metrics) (decisions float64, err error) {
	imitating := iteration <= p.options.Imitate
	teacherShare := 0.0
	if imitating {
		teacherShare = 1 - float64(iteration-1)/teacherFade
	}
	if err := p.collect(iteration, teacherShare); err != nil {
		return 0, err
	}
	decisions = p.summarise(m)

	loss, rate, passes := p.ppoLoss, actorRate, epochs
	if imitating {
		loss, rate, passes = p.imitationLoss, imitationRate*(1.05-float64(iteration)/float64(p.options.Imitate)), 1
	}
	rng := seed.Rand(p.options.Seed, streamShuffle, uint64(iteration))
	var sum measures
	for range passes {
		order := rng.Perm(squads * squadSize * horizon)
		for ; len(order) > 0 && err == nil; order = order[minibatch:] {
			p.gather(order[:minibatch])
			err = errors.Join(p.actor.Step(p.in, nil, loss, float32(rate), p.share()), p.critic.Step(p.in, nil, p.valueLoss, criticRate, p.share()))
			for _, x := range p.measured {
				sum = measures{sum.loss + x.loss, sum.entropy + x.entropy, sum.kl + x.kl, sum.clipped + x.clipped}
			}
		}
	}
	mean := func(total float64) stats.Optional {
		return stats.Optional(total / float64(passes*squads*squadSize*horizon))
	}
	if m.Entropy = mean(sum.entropy); imitating {
		m.ImitationLoss = mean(sum.loss)
	} else {
		m.KL, m.ClipFraction = mean(sum.kl), mean(sum.clipped)
	}
	total := []float64{decisions}
	err = errors.Join(err, p.actor.Save(p.checkpoint.states[0]), p.critic.Save(p.checkpoint.states[1]), p.options.Group.Sum(total))
	return total[0], err
}

// collect plays the present policy and has the critic judge its actions.
func (p *ppo) collect(iteration int, teacherShare float64) error {
	err := parallel.For(len(p.nets), squads, func(thread, i int) error {
		if err := p.nets[thread].SetWeights(p.candidate()); err != nil {
			return err
		}
		rng := seed.Rand(p.options.Seed, streamEpisode, uint64(iteration), uint64(p.options.Group.Rank()), uint64(i))
		return p.squads[i].play(p.nets[thread], p.sampler, teacherShare, rng)
	})
	for i := 0; i < squads && err == nil; i++ {
		q := &p.squads[i]
		p.values = scratch.Grow(p.values, len(q.features)/window.Features+1)
		err = p.critic.Forward(p.values[:len(p.values)-1], q.features, nil)
		q.judge(p.values)
	}
	return err
}

// summarise standardises the advantages and measures the rollouts. Their score is
// the slots lost for each job-decision, since they seldom span an episode.
func (p *ppo) summarise(m *Metrics) (decisions float64) {
	var advantages, targets []float64
	lost := 0.0
	for i := range p.squads {
		decisions, lost = decisions+float64(p.squads[i].decisions), lost+p.squads[i].lost
		for _, s := range p.squads[i].samples {
			advantages, targets = append(advantages, s.advantage), append(targets, s.target)
		}
	}
	mean, deviation := stat.MeanStdDev(advantages, nil)
	for i := range p.squads {
		for k := range p.squads[i].samples {
			s := &p.squads[i].samples[k]
			s.advantage = (s.advantage - mean) / (deviation + 1e-8)
		}
	}
	m.TrainScore = stats.Optional(lost / max(decisions, 1))
	m.ExplainedVariance = stats.Optional(1 - deviation*deviation/(stat.Variance(targets, nil)+1e-12))
	return decisions
}

func (p *ppo) gather(indexes []int) {
	for row, index := range indexes {
		q, i := &p.squads[index/(squadSize*horizon)], index%(squadSize*horizon)
		p.batch[row] = &q.samples[i]
		copy(p.in[row*window.Features:], q.features[i*window.Features:][:window.Features])
	}
}

// share sums gradients over the ranks. Adam does not mind their scale.
func (p *ppo) share() func([]float32) error {
	if p.options.Group.Size() == 1 {
		return nil
	}
	return p.options.Group.Sum32
}

// eachRow gives each sample of a loss its logits and their derivatives, which
// hold the probabilities of the legal actions at first.
func (p *ppo) eachRow(first int, out, dOut []float32, do func(s *sample, logits, d []float32, logSum float64, m *measures)) {
	for row := range len(out) / window.Actions {
		s, m := p.batch[first+row], &p.measured[first+row]
		logits, d := out[row*window.Actions:][:window.Actions], dOut[row*window.Actions:][:window.Actions]
		logSum := s.legal.Softmax(d, logits)
		*m = measures{}
		for a, probability := range d {
			m.entropy -= float64(probability) * (float64(logits[a]) - logSum)
		}
		do(s, logits, d, logSum, m)
	}
}

// imitationLoss is minus the log probability of taking any advised action. The
// order in which a teacher's tasks are handed out does not matter, so the agent
// is not made to learn one.
func (p *ppo) imitationLoss(first int, out, dOut []float32) {
	p.eachRow(first, out, dOut, func(s *sample, logits, d []float32, logSum float64, m *measures) {
		var advised [window.Actions]float32
		m.loss = logSum - s.advice.Softmax(advised[:], logits)
		for a := range d {
			d[a] -= advised[a]
		}
	})
}

// ppoLoss is minus the clipped surrogate objective and the entropy bonus.
func (p *ppo) ppoLoss(first int, out, dOut []float32) {
	p.eachRow(first, out, dOut, func(s *sample, logits, d []float32, logSum float64, m *measures) {
		logRatio := min(float64(logits[s.action])-logSum-s.logProbability, 10)
		ratio := math.Exp(logRatio)
		pull := ratio * s.advantage // the objective's derivative by the action's log probability
		if m.kl = ratio - 1 - logRatio; math.Abs(ratio-1) > clipRange {
			if m.clipped = 1; (ratio > 1) == (s.advantage > 0) {
				pull = 0
			}
		}
		m.loss = -min(ratio*s.advantage, min(max(ratio, 1-clipRange), 1+clipRange)*s.advantage) - entropyBonus*m.entropy
		for a := range d {
			d[a] *= float32(pull + entropyBonus*(float64(logits[a])-logSum+m.entropy))
		}
		d[s.action] -= float32(pull)
	})
}

func (p *ppo) valueLoss(first int, out, dOut []float32) {
	for row, value := range out {
		dOut[row] = value - float32(p.batch[first+row].target/valueScale)
	}
}
