package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/stats"
	"github.com/allot-sched/allot/traces"
)

const (
	saveEvery     = time.Second
	validateEvery = 50 // iterations, and at each power of 2 before that
)

// validationJobs is by agent: the window policy is far slower to play.
var validationJobs = map[string]int{"bid": 10_000, "window": 500}

// A learner improves the states of a checkpoint.
type learner interface {
	// step does one iteration and returns the job-decisions that it took.
	step(iteration int, m *Metrics) (decisions float64, err error)

	// candidate returns the weights to validate.
	candidate() []float32
}

// A run is one call of [Train] on one rank.
type run struct {
	problem    *Problem
	options    Options
	init       *Policy
	checkpoint *checkpoint
	folder     *folder // nil on all ranks but 0
	crew       *crew
	device     nn.Device
	nets       []nn.Network // by thread
	policies   []policy.Policy
	sampler    traces.Sampler
	validation [][]job.Job
}

func (r *run) spec() nn.Spec { return r.checkpoint.Best.Spec }

func (r *run) say(format string, args ...any) {
	if r.options.Say != nil && r.folder != nil {
		r.options.Say(fmt.Sprintf(format, args...))
	}
}

// A StoppedError tells that a run was interrupted, and was saved. It wraps [context.Canceled].
type StoppedError struct {
	// Dir is the folder from which the run can be resumed. For a run that was to
	// replace an earlier one it is a subfolder, and the earlier run is untouched.
	Dir string
}

func (e *StoppedError) Error() string { return "the run was stopped, and is saved in " + e.Dir }
func (e *StoppedError) Unwrap() error { return context.Canceled }

// Train learns a policy into a run's folder and returns the one that validated
// best. If the context ends once learning has begun, it saves and returns a [*StoppedError].
func Train(ctx context.Context, p *Problem, o Options) (best *Policy, err error) {
	var init *Policy
	if o.Init != "" {
		if init, err = LoadPolicy(o.Init); err != nil && !o.Resume { // a checkpoint does not need it
			return nil, fmt.Errorf("`init`: %w", err)
		}
	}
	if o.Learning, err = o.complete(init); err != nil {
		return nil, err
	}
	if o.Group == nil {
		o.Group = alone{}
	}
	o.Budget = o.OrDefault()
	r := &run{problem: p, sampler: p.sampler(), options: o, init: init, crew: newCrew(p.trainingConfig(), o.threads(), o.Group)}
	if err := r.checkRanksAgree(); err != nil {
		return nil, err
	}
	spec := o.spec(p.Config.Lengths == env.Known)
	device, choice, err := r.openDevice(spec)
	if err != nil {
		return nil, err
	}
	r.device = device
	defer func() { err = errors.Join(err, device.Close()) }()
	var saved []byte
	if o.Group.Rank() == 0 {
		if r.folder, saved, err = openFolder(&o); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, r.folder.close()) }()
	}
	if saved, err = o.Group.Broadcast(saved); err != nil {
		return nil, err
	}
	r.say("Device: %s.", choice)
	if err := r.prepare(ctx, saved); err != nil {
		return nil, err
	}
	err = r.learn(ctx, saved != nil)
	if r.folder != nil && errors.Is(err, context.Canceled) {
		err = &StoppedError{r.folder.dir}
	} else if r.folder != nil && err == nil {
		err = r.folder.replaceEarlier()
	}
	return &r.checkpoint.Best, err
}

// checkRanksAgree refuses ranks that were started differently, whose outcomes would be mixed.
func (r *run) checkRanksAgree() error {
	o := &r.options
	if o.Group.Size() == 1 {
		return nil
	}
	var start []float32
	if r.init != nil {
		start = r.init.Weights
	}
	for _, part := range [][2]string{
		{"builds of Allot", build.ID()},
		{"settings, such as `seed`", fmt.Sprint(o.Learning, o.Budget, cmp.Or(o.Device, "auto"), o.Resume)},
		{"scenarios, jobs or speeds", fmt.Sprint(r.problem.Fingerprints())},
		{"policies for `init`", fmt.Sprint(seed.Text(fmt.Sprint(start)))},
	} {
		if err := r.crew.agree(part[0], part[1]); err != nil {
			return err
		}
	}
	return nil
}

// prepare loads the checkpoint or makes the first, and readies the networks.
func (r *run) prepare(ctx context.Context, saved []byte) (err error) {
	if saved != nil {
		err = r.resume(saved)
	}
	if err == nil && r.folder != nil {
		err = WriteSettings(r.folder.dir, r.problem.Scenario, &r.options)
	}
	if err == nil && saved == nil {
		err = r.begin(ctx)
	}
	if err == nil {
		r.nets, err = r.device.Networks(r.spec(), r.options.threads())
	}
	for _, net := range r.nets {
		r.policies = append(r.policies, r.checkpoint.Best.on(net))
	}
	r.crew = newCrew(r.crew.config, len(r.nets), r.options.Group)
	r.validation = r.problem.Validation(cmp.Or(r.problem.ValidationJobs, validationJobs[r.options.Agent]))
	if err == nil && r.checkpoint.Best.Build != build.ID() {
		// The score to beat must come from the same simulator as the scores to come.
		r.say("Another build of Allot began this run, so its best policy is validated again.")
		best := &r.checkpoint.Best
		best.Validation, err = r.validate(best.Weights)
	}
	return err
}

func (r *run) resume(saved []byte) (err error) {
	path := filepath.Join(r.options.Dir, CheckpointFile)
	if r.checkpoint, err = decodeCheckpoint(saved); err != nil {
		return fmt.Errorf("cannot resume from %s: %w; its policy is untouched, and `init` can start from that", path, err)
	}
	c := r.checkpoint
	if what := c.Best.Inputs.changed(r.problem.Fingerprints()); what != "" {
		return fmt.Errorf("cannot resume from %s: %s changed since it was written; restore the inputs, or start a new run from it with `init`", path, what)
	}
	if c.Learning != r.options.Learning {
		return fmt.Errorf("cannot resume from %s: the learner's settings have changed from %+v; leave out the flags that differ", path, c.Learning)
	}
	c.Best.Speeds = r.problem.Speeds // A checkpoint of format version 1 has none.
	if c.Best.NoPrior {
		r.crew.config.Prior = nil
	}
	r.say("Resuming after iteration %d.", c.Iteration)
	return nil
}

func (r *run) begin(ctx context.Context) error {
	p, o := r.problem, &r.options
	r.say("Fitting the heuristics' constants to the training jobs.")
	constants, err := r.crew.fitAll(ctx, p, heuristic.All)
	if err != nil {
		return err
	}
	best := Policy{
		Agent: o.Agent, Spec: o.spec(p.Config.Lengths == env.Known), GPUPrice: p.Config.GPUPrice, Seed: o.Seed,
		Scenario: p.Scenario, Constants: constants, Inputs: p.Fingerprints(),
		Build: build.ID(), Prior: p.Config.Prior, Speeds: p.Speeds,
	}
	rng := seed.Rand(o.Seed, streamInit)
	switch {
	case r.init != nil:
		best.Spec, best.Weights, best.trained = r.init.Spec, r.init.Weights, r.init.trained
	case o.Init != "":
		return fmt.Errorf("`init`: cannot load the policy of %s", o.Init)
	case o.Agent == "bid":
		best.Weights = best.Spec.Init(rng)
		heuristic.NewTuned(constants[heuristic.Tuned], p.Config.GPUPrice).Imitate(best.Spec, best.Weights)
	default:
		best.Weights = best.Spec.Init(rng)
	}
	if !p.Generated {
		for _, part := range p.Parts {
			for _, j := range part.Jobs {
				best.trained = append(best.trained, traces.Fingerprint(j))
			}
		}
	}
	slices.Sort(best.trained)
	best.trained = slices.Compact(best.trained)

	second := slices.Clone(best.Weights)
	if o.Agent == "window" {
		second = criticSpec.Init(rng)
	}
	r.checkpoint = &checkpoint{Learning: o.Learning, Best: best, states: [2]*nn.State{nn.NewState(slices.Clone(best.Weights)), nn.NewState(second)}}
	return nil
}

func (r *run) newLearner() (learner, error) {
	if r.options.Agent == "window" {
		return r.newPPO()
	}
	return r.newEvolution(), nil
}

// learn iterates until the budget is spent. Iteration 0 only validates.
func (r *run) learn(ctx context.Context, resumed bool) (err error) {
	c, budget, iteration, before := r.checkpoint, r.options.Budget, 0, 0.0
	if resumed {
		iteration = c.Iteration + 1
	}
	l, err := r.newLearner()
	if err == nil && r.folder != nil {
		before, err = r.folder.rewind(iteration)
	}
	start := time.Now()
	for savedAt := (time.Time{}); err == nil; iteration++ {
		spent := budget.Iterations > 0 && iteration > budget.Iterations || iteration > 1 && budget.Time > 0 && time.Since(start).Seconds() >= float64(budget.Time)
		if spent, err = r.crew.any(iteration > 0 && (spent || ctx.Err() != nil)); spent || err != nil {
			break
		}
		m := newMetrics(iteration)
		if err := r.iterate(l, &m); err != nil {
			return fmt.Errorf("iteration %d: %w; the last checkpoint and its policy are untouched", iteration, err)
		}
		if m.Elapsed = math.Round((before+time.Since(start).Seconds())*1000) / 1000; r.folder == nil {
			continue
		}
		if err = r.folder.log(m); err == nil && time.Since(savedAt) >= saveEvery {
			err, savedAt = r.folder.save(c), time.Now()
		}
		if r.options.Progress != nil {
			r.options.Progress(m)
		}
	}
	if err == nil && r.folder != nil {
		err = r.folder.save(c)
	}
	if err != nil {
		return err
	}
	return r.crew.cancelled(ctx)
}

func (r *run) iterate(l learner, m *Metrics) error {
	c, i := r.checkpoint, m.Iteration
	if i > 0 {
		decisions, err := l.step(i, m)
		if err != nil {
			return err
		}
		c.Decisions += int64(decisions)
	}
	c.Iteration, m.Decisions = i, c.Decisions
	if err := c.finite(); err != nil {
		return err
	}
	if i%validateEvery != 0 && (i > validateEvery || i&(i-1) != 0) {
		return nil
	}
	weights := l.candidate()
	score, err := r.validate(weights)
	if m.ValidationScore = stats.Optional(score); err == nil && (i == 0 || score < c.Best.Validation) {
		c.Best.Weights, c.Best.Validation, c.Best.Iteration = slices.Clone(weights), score, i
	}
	return err
}

// validate returns the score of some weights on the validation windows.
func (r *run) validate(weights []float32) (float64, error) {
	outcomes, err := r.crew.play(len(r.validation), func(thread, task int) (policy.Policy, []job.Job, error) {
		return r.policies[thread], r.validation[task], r.nets[thread].SetWeights(weights)
	})
	return pool(outcomes).score, err
}
