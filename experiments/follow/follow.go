// Package follow keeps a policy learning from trace files as they appear.
//
// Each file is one pass. A pass starts from the published policy and trains on the
// first 80% of the file's jobs, with those of the last few files. The result is
// published only if it does no worse than that policy on the other 20%.
package follow

import (
	"bytes"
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
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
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
	Pass     int            `csv:"pass"`
	Data     string         `csv:"data"`
	Checksum string         `csv:"sha256"`
	Jobs     int            `csv:"jobs"`
	Score    stats.Optional `csv:"score"`           // of the new policy, on the held-out jobs
	Before   stats.Optional `csv:"published_score"` // of the one that was published
	Outcome  string         `csv:"outcome"`         // published, rejected, or why the file was skipped
	Policy   string         `csv:"policy"`          // in the run's folder, until it is pruned
	Load     float64        `csv:"load_s"`
	Train    float64        `csv:"train_s"`

	// Settings is a hash of the scenario and the build. A skipped file is tried again when it changes.
	Settings string `csv:"settings"`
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
	settings string // See [Pass.Settings].
}

// Run follows a folder until the context ends or the passes are done. The
// published policy is that of the run's folder. A restart goes on from the record.
func Run(ctx context.Context, s experiments.Scenario, training agent.Options, o Options) error {
	if training.Say == nil {
		training.Say = func(string) {}
	}
	if _, err := os.ReadDir(o.Inbox); err != nil {
		return fmt.Errorf("`follow`: %w", err)
	}
	if output.SameFile(o.Inbox, training.Dir) {
		return errors.New("`follow` and `out` name one folder, so the run would read its own files; choose another `out`")
	}
	lock, err := output.Lock(training.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	f := &follower{scenario: s, training: training, inbox: inbox{Options: o, say: training.Say, seen: map[string]sighting{}}}
	if err := f.open(); err != nil {
		return err
	}
	for {
		if err := f.publishAndPrune(); err != nil {
			return err
		}
		if o.Passes > 0 && f.passesDone() >= o.Passes {
			return nil
		}
		if err := f.nextPass(ctx); err != nil {
			return err
		}
	}
}

// readRecord returns the passes of a run. Its error is [fault.ErrForeign] for a file that is no record.
func readRecord(dir string) ([]Pass, error) {
	path := filepath.Join(dir, RecordFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(text, []byte("pass,data,sha256,jobs,score,published_score,")) {
		return nil, fmt.Errorf("%s %w; move it, or choose another `out`", path, fault.ErrForeign)
	}
	return table.ReadBack[Pass](path)
}

func (f *follower) writeRecord() error { return output.Write(f.path(RecordFile), output.CSV(f.record)) }

// open reads the record of an earlier start, or else claims the folder.
func (f *follower) open() (err error) {
	o := &f.training
	f.record, err = readRecord(o.Dir)
	restarted := err == nil
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	policy := output.Batch{
		Dir: o.Dir, Names: []string{agent.PolicyFile}, Force: restarted || o.Force || o.Resume,
		Recognise: func(name string) bool { return agent.IsRunFile(o.Dir, name) },
	}
	if err := policy.Check(); err != nil {
		return err
	}
	if !restarted {
		if err := f.keepFirstPolicy(); err != nil {
			return err
		}
	}
	if err := f.storeSettings(restarted || o.Resume); err != nil {
		return err
	}
	return f.writeRecord()
}

// keepFirstPolicy copies the policy to start from, if there is one, to where publishing will not replace it.
func (f *follower) keepFirstPolicy() error {
	o := &f.training
	if o.Init == "" && o.Resume && agent.IsRunFile(o.Dir, agent.PolicyFile) {
		o.Init = o.Dir
	}
	if o.Init == "" {
		return nil
	}
	policy, err := agent.LoadPolicy(o.Init)
	if err != nil {
		return fmt.Errorf("`init`: %w", err)
	}
	if o.Init, err = filepath.Abs(f.path("passes/0000")); err != nil {
		return err
	}
	if err := os.MkdirAll(o.Init, 0o777); err != nil {
		return err
	}
	return policy.Save(filepath.Join(o.Init, agent.PolicyFile))
}

// isDue reports whether a pass skipped its file under other settings, with which it may now be read.
func (f *follower) isDue(p Pass) bool { return p.Policy == "" && p.Settings != f.settings }

func (f *follower) passesDone() int {
	return len(slices.DeleteFunc(slices.Clone(f.record), f.isDue))
}

func (f *follower) nextPass(ctx context.Context) (err error) {
	taken := map[string]bool{}
	for _, p := range f.record {
		if !f.isDue(p) {
			taken[p.Checksum] = true
		}
	}
	p := Pass{Pass: len(f.record) + 1, Score: stats.None, Before: stats.None, Settings: f.settings}
	if p.Data, p.Checksum, err = f.inbox.next(ctx, taken); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := f.pass(ctx, &p); err != nil {
		return err
	}
	f.record = append(f.record, p)
	f.training.Say(fmt.Sprintf("Pass %d, %s: %s.", p.Pass, p.Data, p.Outcome))
	return f.writeRecord()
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
			if err := agent.RemoveRun(dir); err != nil {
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

// incumbent returns the policy that stands, if any: the last published, or else that of the setting init.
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
	o.Resume = earlier != nil && earlier.Inputs == problem.Fingerprints() && earlier.Seed == o.Seed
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
	s.AllowUnmatched = true               // One file need not have every value that `where` names.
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
	if p.Score > p.Before || ev.Row("new").Summary.Unfinished > 0 {
		p.Outcome = rejected
	}
	return nil
}
