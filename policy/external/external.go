// Package external runs a scheduler that is written in any language.
//
// The scheduler is a process that lives for many rounds. For each it reads one
// line from its standard input, an [env.Snapshot] as JSON, and writes one line to
// its standard output, an [env.Decision]. Its standard error is passed through.
package external

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/allot-sched/allot/env"
)

const maxAnswerBytes = 64 << 20

// A Policy asks another process. Close it to end the process.
type Policy struct {
	Command string        // split as a shell would, but run without one
	Timeout time.Duration // for each answer

	cmd     *exec.Cmd
	stdin   io.WriteCloser
	answers *bufio.Scanner
}

func (p *Policy) start() error {
	words, err := shellwords.Parse(p.Command)
	if err != nil || len(words) == 0 {
		return errors.New("write exec:COMMAND, with any quotes closed")
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.answers = cmd, bufio.NewScanner(stdout)
	p.answers.Buffer(nil, maxAnswerBytes)
	return nil
}

// Decide implements the Policy interface.
func (p *Policy) Decide(obs *env.Observation, plan *env.Plan) {
	if err := p.decide(obs, plan); err != nil {
		plan.Abort(fmt.Errorf("exec:%s, at %g s: %w", p.Command, obs.Now, err))
	}
}

func (p *Policy) decide(obs *env.Observation, plan *env.Plan) error {
	if p.cmd == nil {
		if err := p.start(); err != nil {
			return err
		}
	}
	line, err := p.ask(obs.Snapshot())
	if err != nil {
		return err
	}
	var d env.Decision
	answer := json.NewDecoder(bytes.NewReader(line))
	answer.DisallowUnknownFields()
	if err := answer.Decode(&d); err != nil || d.Jobs == nil {
		return errors.Join(fmt.Errorf(`it answered %.200q; write {"jobs": [{"id": "7", "workers": 2, "ps": 0}]} on one line, and logs to standard error`, line), err)
	}
	if err := d.Fill(obs, plan); err != nil {
		return fmt.Errorf("infeasible answer: %w", err)
	}
	return nil
}

// ask sends and receives in other goroutines, since a pipe to a stuck process blocks.
func (p *Policy) ask(s *env.Snapshot) ([]byte, error) {
	stdin, answers, answered := p.stdin, p.answers, make(chan bool, 1)
	go func() {
		_ = json.NewEncoder(stdin).Encode(s) // a process that has gone shows in the answer
		answered <- answers.Scan()
	}()
	select {
	case ok := <-answered:
		if ok {
			return answers.Bytes(), nil
		}
		return nil, errors.Join(fmt.Errorf("it exited without answering (%s)", p.stop()), answers.Err())
	case <-time.After(p.Timeout):
		p.stop()
		return nil, fmt.Errorf("no answer within %v; flush standard output after each line, or raise `exec-timeout`", p.Timeout)
	}
}

// stop gives the process a moment to exit by itself, and returns how it ended.
func (p *Policy) stop() string {
	cmd := p.cmd
	p.cmd = nil
	_ = p.stdin.Close()
	defer time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the state says it all
	return cmd.ProcessState.String()
}

// Close ends the process, if it was started.
func (p *Policy) Close() error {
	if p.cmd != nil {
		p.stop()
	}
	return nil
}
