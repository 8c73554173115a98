package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/traces"
)

// begin fits the heuristics and makes the first checkpoint of a new run.
func (r *Run) begin(ctx context.Context, spec nn.Spec) error {
	if r.options.Init != "" && r.start == nil {
		return fault.InSetting("init", "cannot load the policy of %s", r.options.Init)
	}
	if err := r.checkStart(spec); err != nil {
		return err
	}
	p := r.problem
	r.say("Fitting the heuristics' constants to the training jobs.")
	constants, err := fitAll(ctx, r.pool, p, heuristic.All)
	if err != nil {
		return err
	}
	first := Policy{
		Agent:           r.options.Agent,
		Spec:            spec,
		Features:        r.options.Features,
		Objective:       p.Config.Measure,
		GPUPrice:        p.Config.GPUPrice,
		Seed:            r.options.Seed,
		Hyperparameters: hashWithoutSeed(r.options.Learning, r.start),
		Scenario:        p.Scenario,
		Constants:       constants,
		Inputs:          p.Fingerprints(),
		Others:          len(p.Others),
		Build:           build.ID(),
		Prior:           p.Config.Prior,
		Speeds:          p.Speeds,
	}
	r.setStartingWeights(&first)
	for _, one := range p.all() {
		first.addTrainedJobs(one)
	}
	r.checkpoint = &checkpoint{Learning: r.options.Learning, Best: first, states: map[string]*nn.State{}}
	return nil
}

// addTrainedJobs records that the policy learns from the jobs of a problem, unless they are generated.
func (p *Policy) addTrainedJobs(problem *Problem) {
	if problem.Generated {
		return
	}
	for _, part := range problem.Parts {
		for _, j := range part.Jobs {
			p.trained = append(p.trained, traces.Fingerprint(j))
		}
	}
	slices.Sort(p.trained)
	p.trained = slices.Compact(p.trained)
}

// resume loads a saved checkpoint, unless the run's inputs or settings have changed since it was written.
func (r *Run) resume(saved []byte) error {
	path := filepath.Join(r.options.Dir, CheckpointFile)
	c, err := decodeCheckpoint(saved)
	if err != nil {
		return fmt.Errorf("cannot resume from %s: %w; its policy is untouched, and `init` can start from that",
			path, err)
	}
	if c.Best.Others > 0 && len(r.problem.Others) == 0 {
		return fmt.Errorf("cannot resume from %s: the run has learned from further scenarios; give `also` again", path)
	}
	if change := c.Best.Inputs.changeIn(r.problem); change != "" {
		return fmt.Errorf("cannot resume from %s: %s have changed since it was written; "+
			"restore the inputs, or start a new run from it with `init`", path, change)
	}
	if differences := c.Learning.differences(r.options.Learning); len(differences) > 0 {
		return fmt.Errorf("cannot resume from %s: the learner's settings have changed from %s; "+
			"leave out the settings that differ", path, strings.Join(differences, ", "))
	}
	c.Best.upgradeForResume(r.problem)
	if c.Best.NoPrior {
		r.sources[0].training.Prior = nil
		r.sources[0].validating.Prior = nil
	}
	r.checkpoint = c
	r.say("Resuming after iteration %d.", c.Iteration)
	return nil
}
