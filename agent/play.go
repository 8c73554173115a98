package agent

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy"
)

// An Episode is one play of some jobs by a policy with some weights. A learner fills it in for [Run.Play].
type Episode struct {
	// Index is the episode's position among those of one call of Play.
	Index int

	// Weights are the weights to play with. At first the slice is scratch memory of
	// the right length. The learner fills that memory, or sets a slice of its own.
	Weights []float32

	// Jobs are the jobs to play, in order of submission. [Episode.DrawJobs] sets them.
	Jobs []job.Job

	// OnDecision, if set, is called in each round once the policy has made its plan.
	// OnFinish, if set, is called with the results of the jobs. Both are called on the
	// goroutine and rank that play the episode, and must copy what they want to keep.
	OnDecision func(*env.Observation, *env.Plan)
	OnFinish   func([]env.Result)

	run    *Run
	player *player
	config *env.Config // These are the settings of the problem that the jobs are from.
}

// DrawJobs sets the episode's jobs to a random window of the training jobs. Generators
// with equal keys give equal windows, so that weights can be compared on the same jobs.
func (e *Episode) DrawJobs(rng *rand.Rand) {
	from := e.run.sources[e.run.drawSource(rng)]
	e.player.jobs = from.sampler.Draw(e.player.jobs, rng)
	e.Jobs = e.player.jobs
	e.config = &from.training
}

// Play plays count training episodes in parallel, and returns the objective's score of each. Lower is better.
//
// Play calls prepare to fill in each episode just before it is played. Those calls come from many
// goroutines, and the ranks of a group share them out, but every rank gets all the scores.
func (r *Run) Play(count int, prepare func(*Episode)) ([]float64, error) {
	scores, decisions, err := r.play(count, prepare)
	if err != nil {
		return nil, err
	}
	r.scores = append(r.scores, scores...)
	r.checkpoint.Decisions += decisions
	return scores, nil
}

// play is like [Run.Play], but does not count the episodes as training.
func (r *Run) play(count int, prepare func(*Episode)) (scores []float64, decisions int64, err error) {
	return r.pool.play(count, func(thread, index int) (task, error) {
		player := r.players[thread]
		episode := &Episode{Index: index, Weights: player.weights, run: r, player: player}
		episode.config = &r.sources[0].training
		prepare(episode)
		return player.load(episode)
	})
}

// playPairs plays pairs of training episodes, to which prepare gives only their weights. Both episodes of a pair
// play the same jobs. It returns the even episode's score less the odd one's, over the mean score of the pairs from
// the same problem. So a problem's episodes count as they would in a test, and all problems count alike.
func (r *Run) playPairs(pairs int, stream uint64, iteration int, prepare func(*Episode)) ([]float64, error) {
	randOf := func(pair int) *rand.Rand { return r.Rand(stream, uint64(iteration), uint64(pair)) }
	scores, err := r.Play(2*pairs, func(e *Episode) {
		prepare(e)
		e.DrawJobs(randOf(e.Index / 2))
	})
	if err != nil {
		return nil, err
	}
	sourceOf := make([]int, pairs)
	sums := make([]float64, len(r.sources))
	episodes := make([]float64, len(r.sources))
	for pair := range pairs {
		source := r.drawSource(randOf(pair))
		sourceOf[pair] = source
		sums[source] += scores[2*pair] + scores[2*pair+1]
		episodes[source] += 2
	}
	differences := make([]float64, pairs)
	for pair, source := range sourceOf {
		differences[pair] = (scores[2*pair] - scores[2*pair+1]) * episodes[source] / sums[source]
	}
	return differences, nil
}

// A player holds the policy and the scratch memory with which one thread plays episodes.
type player struct {
	network nn.Network
	policy  policy.Policy // The policy runs on the network.
	weights []float32
	jobs    []job.Job
}

// load gives the player's network the weights of an episode, and returns the task of playing that episode.
func (p *player) load(e *Episode) (task, error) {
	if len(e.Weights) != len(p.weights) {
		return task{}, fmt.Errorf("the learner gave %d weights for a network of %d", len(e.Weights), len(p.weights))
	}
	if len(e.Jobs) == 0 {
		return task{}, errors.New("the learner gave an episode no jobs")
	}
	t := task{config: e.config, policy: p.policy, jobs: e.Jobs, onFinish: e.OnFinish}
	if e.OnDecision != nil {
		t.policy = policy.Func(func(obs *env.Observation, plan *env.Plan) {
			p.policy.Decide(obs, plan)
			e.OnDecision(obs, plan)
		})
	}
	return t, p.network.SetWeights(e.Weights)
}
