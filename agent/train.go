package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/nn"
)

// A StoppedError tells that a run was interrupted, and was saved. It wraps [context.Canceled].
type StoppedError struct {
	// Dir is the folder from which the run can be resumed. For a run that was to
	// replace an earlier one, Dir is a subfolder, and the earlier run is untouched.
	Dir string
}

func (e *StoppedError) Error() string { return "the run was stopped, and is saved in " + e.Dir }
func (e *StoppedError) Unwrap() error { return context.Canceled }

// Train learns a policy into a run's folder, and returns the policy that it kept. That is the starting
// policy, at iteration 0, unless later weights really did better in validation.
// If the context ends once learning has begun, Train saves the run and returns a [*StoppedError].
func Train(ctx context.Context, p *Problem, o Options) (best *Policy, err error) {
	r, err := newRun(p, o)
	if err != nil {
		return nil, err
	}
	if err := r.checkRanksAgree(); err != nil {
		return nil, err
	}
	spec, err := r.options.spec()
	if err != nil {
		return nil, err
	}
	if r.start != nil {
		spec = r.start.Spec
	}
	device, description, err := r.openDevice(spec)
	if err != nil {
		return nil, err
	}
	r.device = device
	defer func() {
		err = errors.Join(err, r.close())
	}()

	saved, err := r.openFolder()
	if err != nil {
		return nil, err
	}
	r.say("Device: %s.", description)
	if err := r.prepare(ctx, spec, saved); err != nil {
		return nil, err
	}
	firstIteration := 0
	if saved != nil {
		firstIteration = r.checkpoint.Iteration + 1
	}
	err = r.learn(ctx, firstIteration)
	return &r.checkpoint.Best, r.finish(err)
}

// newRun checks the options, and returns a run that has touched neither a device nor its folder.
func newRun(p *Problem, o Options) (*Run, error) {
	var start *Policy
	var err error
	if o.Init != "" {
		start, err = LoadPolicy(o.Init)
		// A run that resumes from a checkpoint no longer needs the policy that it started from.
		if err != nil && !o.Resume {
			return nil, fault.InSetting("init", "%w", err)
		}
	}
	o.Learning, err = o.complete(start)
	if err != nil {
		return nil, err
	}
	parameters, err := parseParameters(o.Parameters)
	if err != nil {
		return nil, err
	}
	if o.Group == nil {
		o.Group = singleProcess{}
	}
	r := &Run{
		problem:    p,
		options:    o,
		parameters: parameters,
		start:      start,
		initRand:   seed.Rand(o.Seed, streamInit),
		pool:       newWorkerPool(o.threads(), o.Group),
	}
	for _, one := range p.all() {
		r.sources = append(r.sources, newSource(one, cmp.Or(one.ValidationJobs, kindDefaults[o.Agent].validationJobs)))
	}
	if len(r.sources) > 1 {
		for _, s := range r.sources {
			s.sampler = s.sampler.Limit(maxSharedWindowJobs)
		}
	}
	return r, nil
}

// checkRanksAgree refuses ranks that were started differently, because their outcomes would be mixed.
func (r *Run) checkRanksAgree() error {
	o := &r.options
	if o.Group.Size() == 1 {
		return nil
	}
	var startWeights []float32
	if r.start != nil {
		startWeights = r.start.Weights
	}
	checks := []struct{ subject, description string }{
		{"builds of Allot", build.ID()},
		{"settings, such as `seed`", fmt.Sprint(o.Learning, o.Budget, o.deviceName(), o.Resume)},
		{"scenarios, jobs or speeds", fmt.Sprint(r.problem.Fingerprints())},
		{"policies for `init`", fmt.Sprint(seed.Text(fmt.Sprint(startWeights)))},
	}
	for _, check := range checks {
		if err := checkAgreement(o.Group, check.subject, check.description); err != nil {
			return err
		}
	}
	return nil
}

// openFolder has rank 0 lock the run's folder. It returns, on every rank, the
// bytes of the checkpoint to resume from, or nil if the run is to begin.
func (r *Run) openFolder() (saved []byte, err error) {
	if r.Group().Rank() == 0 {
		r.folder, saved, err = openFolder(&r.options)
		if err != nil {
			return nil, err
		}
	}
	return r.Group().Broadcast(saved)
}

// prepare loads the saved checkpoint or makes the first one, and readies the networks.
func (r *Run) prepare(ctx context.Context, spec nn.Spec, saved []byte) error {
	// The settings are stored only once a resume has accepted them, but before the slow fitting of a new run.
	if saved != nil {
		if err := r.resume(saved); err != nil {
			return err
		}
	}
	if r.folder != nil {
		if err := WriteSettings(r.folder.dir, r.problem.Scenario, &r.options); err != nil {
			return err
		}
	}
	if saved == nil {
		if err := r.begin(ctx, spec); err != nil {
			return err
		}
	}
	if err := r.makePlayers(); err != nil {
		return err
	}
	if saved == nil {
		return r.chooseStart()
	}
	return r.revalidateBest()
}

// makePlayers makes as many players as the device wants to run at once, and gives the pool a thread for each.
func (r *Run) makePlayers() error {
	networks, err := r.device.Networks(r.Spec(), r.Threads())
	if err != nil {
		return err
	}
	for _, network := range networks {
		r.players = append(r.players, &player{
			network: network,
			policy:  r.checkpoint.Best.withNetwork(network),
			weights: make([]float32, r.Spec().Size()),
		})
	}
	r.pool = newWorkerPool(len(networks), r.Group())
	return nil
}

// revalidateBest scores the best policy again if another build of Allot began the run.
// The score to beat must come from the same simulator as the scores to come.
func (r *Run) revalidateBest() error {
	best := &r.checkpoint.Best
	if best.Build == build.ID() {
		return nil
	}
	r.say("Another build of Allot began this run, so its best policy is validated again.")
	v, err := r.validate(best.Weights)
	best.Validation = v.score
	r.checkpoint.Record = record{Score: v.score, Iteration: r.checkpoint.Iteration}
	return err
}

// finish takes the error with which learning ended, and returns the error for the
// caller of [Train]. A complete run first takes the place of any run that it is to replace.
func (r *Run) finish(err error) error {
	switch {
	case r.folder == nil:
		return err
	case errors.Is(err, context.Canceled):
		return &StoppedError{Dir: r.folder.dir}
	case err != nil:
		return err
	}
	return r.folder.replaceEarlier()
}

// close releases the run's folder and its device.
func (r *Run) close() error {
	var err error
	if r.folder != nil {
		err = r.folder.close()
	}
	return errors.Join(err, r.device.Close())
}
