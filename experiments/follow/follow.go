// Package follow keeps a policy learning from trace files as they appear.
//
// Each file is one pass. A pass starts from the published policy and trains on the
// first 80% of the file's jobs, with the jobs of the last few files. The new policy is
// published only if it does no worse than the published policy on the other 20%.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/output"
)

// Options say what to follow.
type Options struct {
	// Inbox is the folder in which trace files appear.
	Inbox string

	// Settle is how long a file must have stayed the same before it is taken.
	Settle time.Duration

	// Passes is the number of passes after which to stop, counting those before a restart. Zero means no limit.
	Passes int
}

const (
	// passesFolder, in the run's folder, has a numbered subfolder for each pass.
	passesFolder = "passes"

	// keptPasses is how many of the latest passes keep their folders, besides the published pass.
	keptPasses = 3
)

// A follower is one call of [Run].
type follower struct {
	scenario experiments.Scenario
	training agent.Options
	inbox    *inbox
	record   []Pass

	// settingsHash is the value of [Pass.Settings] for the passes that this follower makes.
	settingsHash string
}

// Run follows a folder until the context ends or the passes are done. The published policy
// is the policy of the run's folder, training.Dir. A restart goes on from the folder's record.
func Run(ctx context.Context, s experiments.Scenario, training agent.Options, o Options) error {
	if training.Say == nil {
		training.Say = func(string) {}
	}
	if _, err := os.ReadDir(o.Inbox); err != nil {
		return fault.InSetting("follow", "%w", err)
	}
	if output.SameFile(o.Inbox, training.Dir) {
		return errors.New("`follow` and `out` name one folder, so the run would read its own files; " +
			"choose another `out`")
	}
	lock, err := output.Lock(training.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	f := &follower{scenario: s, training: training, inbox: newInbox(o, training.Say)}
	if err := f.open(); err != nil {
		return err
	}
	for {
		if err := f.prune(); err != nil {
			return err
		}
		if err := f.publish(); err != nil {
			return err
		}
		if o.Passes > 0 && len(f.finalPasses()) >= o.Passes {
			return nil
		}
		if err := f.nextPass(ctx); err != nil {
			return err
		}
	}
}

// path returns the path of a file in the run's folder, whose name is written with slashes.
func (f *follower) path(name string) string {
	return filepath.Join(f.training.Dir, filepath.FromSlash(name))
}

// passFolder returns the name of a pass's folder. Pass 0 stands for the policy from which the run started.
func passFolder(pass int) string {
	return fmt.Sprintf("%s/%04d", passesFolder, pass)
}

// open reads the record of an earlier start, or else claims the folder.
func (f *follower) open() error {
	o := f.training
	record, err := readRecord(o.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.record = record
	restarted := err == nil

	policyFile := output.Batch{
		Dir:       o.Dir,
		Names:     []string{agent.PolicyFile},
		Force:     restarted || o.Force || o.Resume,
		Recognise: func(name string) bool { return agent.IsRunFile(o.Dir, name) },
	}
	if err := policyFile.Check(); err != nil {
		return err
	}
	if !restarted {
		if err := f.keepFirstPolicy(); err != nil {
			return err
		}
	}
	if restarted || o.Resume {
		if err := f.checkSameRules(); err != nil {
			return err
		}
	}
	if err := f.storeSettings(); err != nil {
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
		return fault.InSetting("init", "%w", err)
	}
	o.Init, err = filepath.Abs(f.path(passFolder(0)))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(o.Init, 0o777); err != nil {
		return err
	}
	return policy.Save(filepath.Join(o.Init, agent.PolicyFile))
}

// prune removes the folders of old passes, except that of the published pass.
func (f *follower) prune() error {
	published := f.lastPublished()
	for i := range max(len(f.record)-keptPasses, 0) {
		pass := &f.record[i]
		dir := filepath.Dir(f.path(pass.Policy))

		// A skipped pass has no folder, and an edited record could name any folder.
		if pass == published || filepath.Dir(dir) != f.path(passesFolder) {
			continue
		}
		if err := agent.RemoveRun(dir); err != nil {
			return err
		}
	}
	return nil
}

// publish makes the policy of the run's folder agree with the record, which is always written first.
func (f *follower) publish() error {
	policy, err := f.publishedPolicy()
	if err != nil || policy == nil {
		return err
	}
	return policy.Save(f.path(agent.PolicyFile))
}

// publishedPath returns the path of the policy that stands: that of the last published
// pass, or else that of the setting init. The path is empty if there is neither.
func (f *follower) publishedPath() string {
	if pass := f.lastPublished(); pass != nil {
		return f.path(pass.Policy)
	}
	return f.training.Init
}

// publishedPolicy returns the policy that stands, or nil.
func (f *follower) publishedPolicy() (*agent.Policy, error) {
	path := f.publishedPath()
	if path == "" {
		return nil, nil
	}
	return agent.LoadPolicy(path)
}
