package serve

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/experiments"
)

// defaultScenario gives its settings to a policy that brings none. Its jobs are like those of a real cluster.
const defaultScenario = "allreduce"

// A Policy is a scheduler with the settings under which it runs.
type Policy struct {
	*experiments.Deployment
	Entrant  experiments.Entrant
	Scenario experiments.Scenario

	source PolicySource
	file   string      // This is empty unless the policy came from a file.
	seen   os.FileInfo // This describes the file when it was last read, whether it could be used or not.
}

// A PolicySource names a policy and its settings.
type PolicySource struct {
	// Name is as for [experiments.OpenEntrant], and so is Timeout.
	Name    string
	Timeout time.Duration

	Selection experiments.Selection
}

// Open returns the policy as it is now. The caller must close it.
func (source PolicySource) Open() (*Policy, error) {
	p := &Policy{source: source}
	p.findFile()
	selection := source.Selection
	if selection.Name == "" && p.file == "" {
		selection.Name = defaultScenario
	}
	entrants, scenario, err := selection.OpenEntrants([]string{source.Name}, source.Timeout)
	if err != nil {
		return nil, err
	}
	if err := scenario.ValidateExceptNodes(); err != nil {
		return nil, err
	}
	p.Entrant = entrants[0]
	p.Scenario = scenario
	p.Deployment, err = scenario.Deploy(entrants[0])
	return p, err
}

// findFile notes the policy's file, if the source names a file or a run's folder.
func (p *Policy) findFile() {
	if p.source.Name == experiments.Builtin {
		return
	}
	path := agent.PolicyPath(p.source.Name)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		p.file = path
		p.seen = info
	}
}

// Close ends a scheduler that runs in another process.
func (p *Policy) Close() error {
	if closer, ok := p.Policy.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// fileHasChanged reports whether the policy's file differs from what the last call, or else Open, saw.
func (p *Policy) fileHasChanged() bool {
	info, err := os.Stat(p.file)
	if err != nil {
		return false // There is no file, or it is being replaced.
	}
	before := p.seen
	p.seen = info
	return !os.SameFile(info, before) || info.Size() != before.Size() || !info.ModTime().Equal(before.ModTime())
}

// reloadPolicy takes up a newly published policy. If the new one cannot be used, the old one stays.
func (s *Service) reloadPolicy() {
	if !s.policy.fileHasChanged() {
		return
	}
	next, err := s.policy.source.Open()
	if err != nil {
		s.metrics.policies.WithLabelValues("refused").Inc()
		s.note(Action{Event: Event{Reason: "PolicyRefused", Message: fmt.Sprint("the old policy stays: ", err)}})
		return
	}
	s.metrics.policies.WithLabelValues("loaded").Inc()
	s.note(Action{Event: Event{Reason: "PolicyLoaded", Message: "the policy was read again from " + next.file}})
	s.policy = next
	s.dropState()
}
