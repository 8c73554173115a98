// Package decide answers snapshots of a real cluster with a policy's decisions.
package decide

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
)

// A Decider answers snapshots, one at a time.
type Decider struct {
	Policy policy.Policy
	Config env.Config
	Sizer  job.Sizer

	// MayGuess tells that the policy can do without lengths. A snapshot in which some job states
	// no remaining work is then answered with unknown lengths, even if Config has them known.
	MayGuess bool

	// Emit, if set, adds Kubernetes patches to each answer. It is the kind of the
	// objects whose manifests name none.
	Emit kube.Kind

	// Warn, if set, is told of each job and each snapshot that could not be answered.
	Warn func(error)
}

// An Answer is a decision and its patches, or the reason why a snapshot has none.
type Answer struct {
	*cluster.Decision
	Patches []kube.Patch `json:"patches,omitzero"`
	Error   string       `json:"error,omitempty"`
}

// Answer decides for one snapshot. A job with a fault gets an error of its own in
// the decision, and is left as it is.
func (d *Decider) Answer(s *cluster.Snapshot) (Answer, error) {
	s = s.WithKeptJobs()
	var objects kube.Objects
	if d.Emit != "" {
		objects = kube.Prepare(s, d.Emit, &d.Sizer)
	}
	config := d.Config
	if d.MayGuess && slices.ContainsFunc(s.Jobs, func(j cluster.JobState) bool { return j.Remaining == 0 }) {
		config.Lengths = env.Unknown
	}
	decision, err := policy.Answer(d.Policy, config, d.Sizer, s)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Decision: decision}
	if d.Emit != "" {
		answer.Patches = objects.Patches(decision)
	}
	return answer, nil
}

// Stream writes a line of JSON for each snapshot that it reads. It goes on after a
// snapshot that cannot be answered, and then returns an error at the end.
func (d *Decider) Stream(answers io.Writer, snapshots io.Reader) error {
	reader := newSnapshotReader(snapshots)
	encoder := json.NewEncoder(answers)
	count := 0
	failed := 0
	for {
		snapshot, problem, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		var answer Answer
		if problem == nil {
			answer, problem = d.Answer(snapshot)
		}
		if problem != nil {
			answer.Error = problem.Error()
			failed++
		}
		count++
		d.warn(count, answer)
		if err := encoder.Encode(answer); err != nil {
			return err
		}
	}
	if count == 0 {
		return errors.New("there is no snapshot")
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d snapshots could not be answered", failed, count)
	}
	return nil
}

func (d *Decider) warn(number int, a Answer) {
	if d.Warn == nil {
		return
	}
	if a.Decision == nil {
		d.Warn(fmt.Errorf("snapshot %d: %s", number, a.Error))
		return
	}
	for _, j := range a.Jobs {
		if j.Error != "" {
			d.Warn(fmt.Errorf("snapshot %d: job %.60q: %s", number, j.ID, j.Error))
		}
	}
}
