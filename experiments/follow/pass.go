package follow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/stats"
)

// replayedFiles is the number of earlier files on which a pass also trains.
const replayedFiles = 3

// nextPass waits for a new file, makes its pass, and adds the pass to the record.
func (f *follower) nextPass(ctx context.Context) error {
	taken := map[string]bool{}
	for _, p := range f.finalPasses() {
		taken[p.Checksum] = true
	}
	name, checksum, err := f.inbox.next(ctx, taken)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p := Pass{
		Pass:     len(f.record) + 1,
		Data:     name,
		Checksum: checksum,
		Score:    stats.None,
		Before:   stats.None,
		Settings: f.settingsHash,
	}
	if err := f.runPass(ctx, &p); err != nil {
		return err
	}
	f.record = append(f.record, p)
	f.training.Say(fmt.Sprintf("Pass %d, %s: %s.", p.Pass, p.Data, p.Outcome))
	return f.writeRecord()
}

// runPass trains on a pass's file and fills in the rest of the pass. A file that cannot be used is no error.
func (f *follower) runPass(ctx context.Context, p *Pass) error {
	start := time.Now()
	published, err := f.publishedPolicy()
	if err != nil {
		return err
	}
	w, err := f.load(p.Data, published)
	if err != nil {
		p.Outcome = skipped(err)
		return nil
	}
	problem, err := w.Problem()
	if err != nil {
		return err
	}
	p.Jobs = len(w.Train[0].Jobs) + len(w.Test[0].Jobs)
	p.Load = time.Since(start).Seconds()

	start = time.Now()
	learned, err := f.train(ctx, problem, p.Pass)
	if err != nil {
		return err
	}
	p.Policy = passFolder(p.Pass) + "/" + agent.PolicyFile
	p.Train = time.Since(start).Seconds()
	return f.judge(ctx, p, w, learned, published)
}

// load returns a file's workload, with the last few files as more training jobs. The published policy may be nil.
func (f *follower) load(name string, published *agent.Policy) (*experiments.Workload, error) {
	s := f.scenario
	s.Trace = []string{f.inbox.path(name)}
	s.TestTrace = nil
	s.Split = experiments.SplitTime
	s.Origin = experiments.Origin{} // The run that is followed on from may have had one.
	s.AllowUnmatched = true         // One file need not have every value that the setting where names.
	if s.Nodes == 0 && len(s.Pools) == 0 && published != nil {
		// The first file sized the cluster, and later files keep that size.
		trainedOn, err := experiments.ScenarioOf(published)
		if err != nil {
			return nil, err
		}
		s.Nodes = trainedOn.Nodes
	}
	w, err := s.Load()
	if err != nil {
		return nil, err
	}
	f.addEarlierFiles(w, name)
	return w, nil
}

// addEarlierFiles adds the files of the latest passes, other than the named file, to a workload's training jobs.
func (f *follower) addEarlierFiles(w *experiments.Workload, name string) {
	s := w.Scenario
	s.Split = experiments.SplitAll
	var added []string
	for _, p := range slices.Backward(f.record) {
		if len(added) == replayedFiles {
			break
		}
		if p.wasSkipped() || p.Data == name || slices.Contains(added, p.Data) {
			continue
		}
		added = append(added, p.Data)
		s.Trace = []string{f.inbox.path(p.Data)}

		// The file may have been cleared away since its pass, and then training does without it.
		if earlier, err := s.Load(); err == nil {
			w.AddTraining(earlier.Train[0])
		}
	}
}

// train trains the policy of a pass in the pass's own folder, starting from the published policy.
func (f *follower) train(ctx context.Context, problem *agent.Problem, pass int) (*agent.Policy, error) {
	o := f.training
	o.Init = f.publishedPath()
	if f.lastPublished() != nil {
		o.Start = "" // The setting start is only for the first policy.
	}
	o.Dir = f.path(passFolder(pass))
	o.Seed += uint64(pass)
	o.Say = nil

	// A pass that was cut off resumes, unless its problem or its seed has changed since.
	cutOff, err := agent.LoadPolicy(o.Dir)
	o.Resume = err == nil && cutOff.Inputs.Match(problem) && cutOff.Seed == o.Seed
	o.Force = !o.Resume
	return agent.Train(ctx, problem, o)
}

// judge plays the new policy and the published policy, which may be nil,
// on the held-out jobs, and fills in the pass's scores and outcome.
func (f *follower) judge(
	ctx context.Context, p *Pass, w *experiments.Workload, learned, published *agent.Policy,
) error {
	const newName, oldName = "new", "old"
	entrants := []experiments.Entrant{experiments.Learned(newName, learned)}
	if published != nil {
		entrants = append(entrants, experiments.Learned(oldName, published))
	}
	options := experiments.Options{Threads: f.training.Threads, NoBound: true, NoCurves: true}
	ev, err := experiments.Evaluate(ctx, w, entrants, options)
	if err != nil {
		return err
	}
	measures := ev.Row(newName).Summary
	p.Score = measures.Score
	if published != nil {
		p.Before = ev.Row(oldName).Summary.Score
	}

	// A comparison with a missing score is false, so a first policy is published if it finishes every job.
	if p.Score > p.Before || measures.Unfinished > 0 {
		p.Outcome = Rejected
	} else {
		p.Outcome = Published
	}
	return nil
}
