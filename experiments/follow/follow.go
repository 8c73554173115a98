// Package follow keeps a policy learning from trace files as they appear.
//
// Each file is one pass. A pass starts from the published policy and trains on the
// first 80% of the file's jobs, with those of the last few files. The result is
// published only if it does no worse than that policy on the other 20%.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
)

// Options say what to follow.
type Options struct {
	Inbox  string
	Settle time.Duration // for which a file must not have changed
	Passes int           // after which to stop, counting those before a restart; 0 never stops
}

// RecordFile lists the passes, in the run's folder.
const RecordFile = "passes.csv"

// A Pass is a row of the record.
type Pass struct {
	Pass     int                  `csv:"pass"`
	Data     string               `csv:"data"`
	Checksum string               `csv:"sha256"`
	Jobs     int                  `csv:"jobs"`
	Score    experiments.Optional `csv:"score"`           // of the new policy, on the held-out jobs
	Before   experiments.Optional `csv:"published_score"` // of the one that was published
	Outcome  string               `csv:"outcome"`         // published, rejected, or why the file was skipped
	Policy   string               `csv:"policy"`          // in the run's folder, until it is pruned
	Load     float64              `csv:"load_s"`
	Train    float64              `csv:"train_s"`
}

const (
	published = "published"
	rejected  = "rejected"

	replayed   = 3 // earlier files that a pass trains on too
	keptPasses = 3 // besides the published one
)

type follower struct {
	scenario experiments.Scenario
	training agent.Options
	inbox    inbox
	record   []Pass
}

// Run follows a folder until the context ends or the passes are done. The
// published policy is that of the run's folder. A restart goes on from the record.
func Run(ctx context.Context, s experiments.Scenario, training agent.Options, o Options) error {
	if training.Say == nil {
		training.Say = func(string) {}
	}
	f := &follower{scenario: s, training: training, inbox: inbox{Options: o, say: training.Say, seen: map[string]sighting{}}}
	lock, err := output.Lock(training.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if f.record, err = table.ReadBack[Pass](f.path(RecordFile)); errors.Is(err, fs.ErrNotExist) {
		if err = output.Claim(training.Dir, training.Force, agent.PolicyFile, agent.CheckpointFile); err == nil {
			err = output.WriteCSV(f.path(RecordFile), f.record)
		}
	}
	for err == nil {
		if err = f.publishAndPrune(); err != nil || o.Passes > 0 && len(f.record) >= o.Passes {
			break
		}
		p := Pass{Pass: len(f.record) + 1, Score: table.None, Before: table.None}
		if p.Data, p.Checksum, err = f.inbox.next(ctx, f.record); err == nil {
			err = f.pass(ctx, &p)
		}
		if err == nil {
			f.record = append(f.record, p)
			err = output.WriteCSV(f.path(RecordFile), f.record)
			training.Say(fmt.Sprintf("Pass %d, %s: %s.", p.Pass, p.Data, p.Outcome))
		}
	}
	return err
}

func (f *follower) path(name string) string {
	return filepath.Join(f.training.Dir, filepath.FromSlash(name))
}

// current returns the last pass that was published, or nil.
func (f *follower) current() *Pass {
	for i := range slices.Backward(f.record) {
		if f.record[i].Outcome == published {
			return &f.record[i]
		}
	}
	return nil
}

// publishAndPrune makes the folder agree with the record, which is written first.
func (f *follower) publishAndPrune() error {
	current := f.current()
	for i, p := range f.record[:max(len(f.record)-keptPasses, 0)] {
		if dir := filepath.Dir(f.path(p.Policy)); &f.record[i] != current && filepath.Dir(dir) == f.path("passes") {
			if err := os.RemoveAll(dir); err != nil {
				return err
			}
		}
	}
	policy, _, err := f.incumbent()
	if policy == nil {
		return err
	}
	return policy.Save(f.path(agent.PolicyFile))
}

// incumbent returns the policy that stands, if any: the last published, or else that of --init.
func (f *follower) incumbent() (policy *agent.Policy, path string, err error) {
	if path = f.training.Init; f.current() != nil {
		path = f.path(f.current().Policy)
	}
	if path != "" {
		policy, err = agent.LoadPolicy(path)
	}
	return policy, path, err
}

func (f *follower) pass(ctx context.Context, p *Pass) (err error) {
	start, o := time.Now(), f.training
	var incumbent *agent.Policy
	if incumbent, o.Init, err = f.incumbent(); err != nil {
		return err
	}
	w, err := f.load(p.Data, incumbent)
	if err != nil {
		p.Outcome = "skipped: " + err.Error()
		return nil
	}
	problem, err := w.Problem()
	if err != nil {
		return err
	}
	p.Jobs, p.Load = len(w.Train[0].Jobs)+len(w.Test[0].Jobs), time.Since(start).Seconds()

	// A pass that was cut off resumes, unless what it had started on has changed.
	start, p.Policy = time.Now(), fmt.Sprintf("passes/%04d/%s", p.Pass, agent.PolicyFile)
	o.Dir, o.Seed, o.Say = filepath.Dir(f.path(p.Policy)), o.Seed+uint64(p.Pass), nil
	earlier, _ := agent.LoadPolicy(o.Dir)
	o.Resume = earlier != nil && earlier.Inputs == problem.Fingerprints()
	o.Force = !o.Resume
	learned, err := agent.Train(ctx, problem, o)
	if err != nil {
		return err
	}
	p.Train = time.Since(start).Seconds()
	return p.judge(ctx, w, learned, incumbent, o.Threads)
}

// load returns a file's workload, with the last few files as more training jobs.
func (f *follower) load(name string, incumbent *agent.Policy) (*experiments.Workload, error) {
	s := f.scenario
	s.Trace, s.TestTrace, s.Split = []string{filepath.Join(f.inbox.Inbox, name)}, nil, "time"
	if s.Nodes == 0 && incumbent != nil { // the first file sized the cluster
		first, err := experiments.ScenarioOf(incumbent)
		if s.Nodes = first.Nodes; err != nil {
			return nil, err
		}
	}
	w, err := s.Load()
	if err != nil {
		return nil, err
	}
	s, used := w.Scenario, []string{name}
	for _, p := range slices.Backward(f.record) {
		if p.Policy == "" || slices.Contains(used, p.Data) || len(used) > replayed {
			continue
		}
		s.Trace, s.Split, used = []string{filepath.Join(f.inbox.Inbox, p.Data)}, "all", append(used, p.Data)
		if old, err := s.Load(); err == nil { // it may have been cleared away
			w.AddTraining(old.Train[0])
		}
	}
	return w, nil
}

func (p *Pass) judge(ctx context.Context, w *experiments.Workload, learned, incumbent *agent.Policy, threads int) error {
	entrants := []experiments.Entrant{experiments.Learned("new", learned)}
	if incumbent != nil {
		entrants = append(entrants, experiments.Learned("old", incumbent))
	}
	ev, err := experiments.Evaluate(ctx, w, entrants, experiments.Options{Threads: threads, NoBound: true, NoCurves: true})
	if err != nil {
		return err
	}
	if p.Score, p.Outcome = ev.Row("new").Summary.Score, published; incumbent != nil {
		p.Before = ev.Row("old").Summary.Score
	}
	if p.Score > p.Before {
		p.Outcome = rejected
	}
	return nil
}
