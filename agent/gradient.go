package agent

import (
	"math/rand/v2"
	"slices"

	"github.com/allot-sched/allot/agent/marginal"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/bid"
)

// These are the names of the gradient learner's states in a checkpoint.
const (
	valueState     = "value"
	candidateState = "value-candidate"
)

const (
	// An iteration keeps episodeSamples rows from each episode, and makes valueEpochs passes over them.
	episodeSamples = 1024
	valueBatch     = 256
	valueEpochs    = 4

	// A round gives a sample with a chance that rises with its jobs, up to certainty at busyRoundJobs.
	// So idle rounds, in which bids decide nothing, count little, and one huge queue does not drown the others.
	busyRoundJobs = 8

	// Prices are compared after smallPrice is added to them, since it hardly matters how small a small price is.
	smallPrice = 0.05

	// maxPriceRatio caps the pull of one sample.
	maxPriceRatio = 20

	// minNewShare is the least share of the newest weights in the average that is played.
	minNewShare = 0.15
)

// gradient learns the bid policy from marginal values. In each iteration it plays some episodes, labels a sample
// of the jobs that the policy saw with the values that package [marginal] finds in hindsight, and fits the policy's
// [bid.ValueNetwork] to those labels by backpropagation. Where evolution gets one number from an episode, this
// learner gets one for every job. It knows nothing of restarts, and minimises only the mean JCT.
type gradient struct {
	run     *Run
	network bid.ValueNetwork
	trainer nn.Trainer

	state     *nn.State // This state holds the value network.
	candidate *nn.State // This state holds the policy, with the running average of the value network.
}

func newGradient(run *Run) (Learner, error) {
	if err := run.checkGradientApplies(); err != nil {
		return nil, err
	}
	g := &gradient{run: run, network: bid.NewValueNetwork(run.Spec())}
	g.candidate = run.State(candidateState, func(rng *rand.Rand) []float32 {
		weights := slices.Clone(run.checkpoint.Best.Weights)
		if !g.network.IsStarted(weights) {
			weights = run.Spec().Init(rng)
			g.network.Start(weights, g.network.Spec.Init(rng))
		}
		return weights
	})
	g.state = run.State(valueState, func(*rand.Rand) []float32 {
		return g.network.Extract(g.candidate.Weights)
	})
	var err error
	g.trainer, err = run.Device().Trainer(g.network.Spec, run.Threads())
	if err != nil {
		return nil, err
	}
	return g, g.trainer.Load(g.state)
}

// Candidate returns the policy with the running average of the value network.
func (g *gradient) Candidate() []float32 { return g.candidate.Weights }

// Step plays some episodes, and fits the value network to their labels.
func (g *gradient) Step(iteration int, _ *Metrics) error {
	samples, err := g.collect(iteration)
	if err != nil {
		return err
	}
	if err := g.fit(samples, g.run.Rand(streamShuffle, uint64(iteration))); err != nil {
		return err
	}

	// All labels of an episode share its luck, so the weights of one iteration are far noisier than their average.
	share := max(1/float32(iteration+1), minNewShare)
	average := g.network.Extract(g.candidate.Weights)
	for i, weight := range g.state.Weights {
		average[i] += share * (weight - average[i])
	}
	g.network.Embed(g.candidate.Weights, average)
	return nil
}

// sampleWidth returns the numbers in a sample, which are the value network's inputs and then the label.
func (g *gradient) sampleWidth() int { return g.network.Spec.Inputs + 1 }

// collect plays the episodes of an iteration. It returns the same samples on every rank.
func (g *gradient) collect(iteration int) ([]float32, error) {
	episodes := g.run.Learning().ValueEpisodes
	perEpisode := episodeSamples * g.sampleWidth()
	samples := make([]float32, episodes*perEpisode)
	_, err := g.run.Play(episodes, func(e *Episode) {
		rng := g.run.Rand(streamEpisode, uint64(iteration), uint64(e.Index))
		e.Weights = g.candidate.Weights
		e.DrawJobs(rng)
		c := &collector{network: g.network, episode: e, rng: rng, samples: samples[e.Index*perEpisode:][:perEpisode]}
		e.OnDecision = c.watch
		e.OnFinish = c.label
	})
	if err != nil {
		return nil, err
	}
	return samples, g.run.Group().Sum32(samples)
}

// fit takes steps of Adam on random batches of the samples. With q the ratio of a label to the predicted
// price, the loss is q - ln q, which is least where the prediction is the mean of the labels.
func (g *gradient) fit(samples []float32, rng *rand.Rand) error {
	width := g.sampleWidth()
	count := len(samples) / width
	inputs := make([]float32, valueBatch*(width-1))
	labels := make([]float32, valueBatch)
	loss := func(first int, out, dOut []float32) {
		for i, output := range out {
			price := g.network.Price(output)
			ratio := min((float64(labels[first+i])+smallPrice)/(price+smallPrice), maxPriceRatio)
			dOut[i] = float32((1 - ratio) * price / (price + smallPrice) / valueBatch)
		}
	}
	rate := float32(g.run.Learning().ValueRate.Value)
	for range valueEpochs * count / valueBatch {
		for i := range labels {
			sample := samples[rng.IntN(count)*width:][:width]
			copy(inputs[i*(width-1):], sample[:width-1])
			labels[i] = sample[width-1]
		}
		if err := g.trainer.Step(inputs, []int{valueBatch}, loss, rate, nil); err != nil {
			return err
		}
	}
	return g.trainer.Save(g.state)
}

// A collector keeps a uniform sample of the rows that it is offered in one episode, and then labels them.
type collector struct {
	network bid.ValueNetwork
	episode *Episode
	rng     *rand.Rand

	samples []float32
	jobs    [episodeSamples]int // These are the positions in the episode of the samples' jobs.
	offered int
	gpus    float64 // This is the sum, over the rows offered, of the cluster's effective size.
}

// sample returns the memory of one sample.
func (c *collector) sample(index int) []float32 {
	width := len(c.samples) / episodeSamples
	return c.samples[index*width:][:width]
}

// watch looks at a round, and may keep the row of one of its jobs in place of an earlier row.
func (c *collector) watch(obs *env.Observation, _ *env.Plan) {
	index := c.rng.IntN(max(len(obs.Jobs), busyRoundJobs))
	if c.offered == 0 {
		index = 0 // Every episode must give a sample.
	}
	if index >= len(obs.Jobs) {
		return
	}
	place := c.offered
	c.offered++
	c.gpus += bid.EffectiveGPUs(obs)
	if place >= episodeSamples {
		place = c.rng.IntN(c.offered)
	}
	if place < episodeSamples {
		j := obs.Jobs[index]
		c.network.Inputs(c.sample(place), c.episode.player.policy.(*bid.Policy).Row(j))
		c.jobs[place] = j.Arrival
	}
}

// label gives each sample the price that its job's work turned out to have. If there are too few samples, they repeat.
func (c *collector) label(results []env.Result) {
	jobs := c.episode.Jobs
	values := marginal.Values(jobs, results, c.gpus/float64(c.offered))
	for i, index := range c.jobs {
		sample := c.sample(i)
		if i >= c.offered {
			copy(sample, c.sample(i-c.offered))
			continue
		}
		price := marginal.Price(jobs[index].Class, values[index])
		sample[len(sample)-1] = float32(max(price, bid.MinPrice))
	}
}
