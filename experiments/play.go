package experiments

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/batch"
	"github.com/allot-sched/allot/traces"
)

// A recording says what to keep of an episode beyond its results.
type recording struct {
	allocations bool
	snapshots   io.Writer // The writer may be nil.
	watcher     Watcher   // The watcher may be nil.
}

// ownSettings is like [Entrant.Config], with the estimator and the rounds that a published scheduler brings.
func (e Entrant) ownSettings(c env.Config) env.Config {
	if e.Heuristic != nil {
		c = e.Heuristic.Settings(c)
	}
	return e.Config(c)
}

// play plays a row's policy on one test episode, and stores the outcome in the row.
func (ev *Evaluation) play(ctx context.Context, row *Row, episode int, keep recording) error {
	simulator := env.New(row.ownSettings(ev.config))
	p := &watchedPolicy{ctx: ctx, policy: row.New(), watcher: keep.watcher}
	if closer, ok := p.policy.(io.Closer); ok {
		defer closer.Close()
	}
	if keep.allocations {
		simulator.OnAllocation = func(a env.Allocation) {
			if a.Job < 0 {
				row.BacklogAllocations[episode] = append(row.BacklogAllocations[episode], a)
			} else {
				row.Allocations[episode] = append(row.Allocations[episode], a)
			}
		}
	}
	if keep.snapshots != nil {
		p.encoder = json.NewEncoder(keep.snapshots)
		simulator.OnPlaced = p.writeSnapshot
	}
	if keep.watcher != nil {
		simulator.OnPlaced = keep.watcher.Placed
	}
	if err := playEpisode(simulator, p, ev.Test[episode]); err != nil {
		return fmt.Errorf("episode %s: %w", ev.Test[episode].Name, err)
	}
	row.Results[episode] = simulator.Results()
	return nil
}

// playEpisode plays an episode from the state in which its past has left the cluster.
func playEpisode(simulator *env.Env, p *watchedPolicy, e traces.Episode) error {
	simulator.Backlog = e.Backlog
	if scheduler, ok := p.policy.(*batch.Scheduler); ok {
		scheduler.Recall(e.Past, e.Jobs[0].Submit)
	}
	_, err := policy.Play(simulator, p, e.Jobs)
	return cmp.Or(err, p.writeErr)
}

// playInTurn plays a row's policy on each test episode, in order.
func (ev *Evaluation) playInTurn(ctx context.Context, row *Row, keep recording) error {
	for episode := range ev.Test {
		if err := ev.play(ctx, row, episode, keep); err != nil {
			return err
		}
	}
	return nil
}

// AllocationsOf returns a row's allocations in one episode. It plays the episode again if they were not kept.
func (ev *Evaluation) AllocationsOf(ctx context.Context, row *Row, episode int) ([]env.Allocation, error) {
	if row.Allocations[episode] == nil {
		if err := ev.play(ctx, row, episode, recording{allocations: true}); err != nil {
			return nil, err
		}
	}
	return row.Allocations[episode], nil
}

// A watchedPolicy wraps a policy for one episode. It ends the episode when the
// context ends, and can write down what the policy saw and chose in each round.
type watchedPolicy struct {
	ctx     context.Context
	policy  policy.Policy
	watcher Watcher // The watcher may be nil.

	encoder  *json.Encoder     // The encoder is nil unless snapshots are wanted.
	snapshot *cluster.Snapshot // The snapshot is what the policy saw in this round.
	writeErr error
}

// Decide implements [policy.Policy].
func (p *watchedPolicy) Decide(obs *env.Observation, plan *env.Plan) {
	if p.encoder != nil {
		p.snapshot = obs.Snapshot()
	}
	if err := cmp.Or(p.writeErr, p.ctx.Err()); err != nil {
		plan.Abort(err)
		return
	}
	if p.watcher != nil {
		p.watcher.Decide(p.policy, obs, plan)
		return
	}
	p.policy.Decide(obs, plan)
}

// writeSnapshot writes the round's snapshot with its decision, once the plan has been placed.
func (p *watchedPolicy) writeSnapshot(obs *env.Observation) {
	p.snapshot.Decision = obs.Decision()
	p.writeErr = p.encoder.Encode(p.snapshot)
}
