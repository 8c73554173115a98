// Package external runs a scheduler that is written in any language.
//
// The scheduler is a process that lives for many rounds. In each round it reads one
// line from its standard input, a [cluster.Snapshot] as JSON, and writes one line to
// its standard output, a [cluster.Decision]. Its standard error is passed through.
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

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
)

const (
	maxAnswerBytes = 64 << 20
	exitGrace      = time.Second // A process has this long to exit by itself once its input is closed.
)

// answerAdvice follows an answer that cannot be read.
const answerAdvice = `write {"jobs": [{"id": "7", "workers": 2, "ps": 0}]} on one line, and logs to standard error`

// A Policy asks another process, which it starts at the first round. Close the Policy to end the process.
type Policy struct {
	Command string        // Command is split into words as a shell would split it, but runs without a shell.
	Timeout time.Duration // Timeout limits the wait for each answer.

	cmd     *exec.Cmd // This is nil while no process runs.
	stdin   io.WriteCloser
	answers *bufio.Scanner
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
	decision, err := parseAnswer(line)
	if err != nil {
		return err
	}
	if err := decision.Fill(obs, plan); err != nil {
		return fmt.Errorf("infeasible answer: %w", err)
	}
	return nil
}

// start starts the process.
func (p *Policy) start() error {
	parser := shellwords.NewParser()
	words, err := parser.Parse(p.Command)
	if err != nil || len(words) == 0 {
		return errors.New("write exec:COMMAND, with any quotes closed")
	}
	if parser.Position >= 0 { // The parser has stopped at an operator, and dropped what follows.
		return errors.New("no shell runs the command, so it cannot have |, ;, &, < or >; write exec:sh -c 'COMMAND'")
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd = cmd
	p.stdin = stdin
	p.answers = bufio.NewScanner(stdout)
	p.answers.Buffer(nil, maxAnswerBytes)
	return nil
}

// ask sends a snapshot to the process, and returns the line that the process answers.
func (p *Policy) ask(s *cluster.Snapshot) ([]byte, error) {
	// A pipe to a stuck process blocks, so another goroutine does the writing and reading.
	// That goroutine may outlive a timeout, and so must not use the fields of p.
	stdin, answers := p.stdin, p.answers
	answered := make(chan bool, 1)
	go func() {
		_ = json.NewEncoder(stdin).Encode(s) // If the process has exited, the missing answer reports that.
		answered <- answers.Scan()
	}()
	select {
	case ok := <-answered:
		if ok {
			return answers.Bytes(), nil
		}
		ending := p.stop()
		return nil, errors.Join(fmt.Errorf("it exited without answering (%s)", ending), answers.Err())
	case <-time.After(p.Timeout):
		p.stop()
		return nil, fmt.Errorf("no answer within %v; flush standard output after each line, or raise `exec-timeout`",
			p.Timeout)
	}
}

// parseAnswer reads a decision from a line of JSON.
func parseAnswer(line []byte) (*cluster.Decision, error) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	var decision cluster.Decision
	if err := decoder.Decode(&decision); err != nil || decision.Jobs == nil {
		return nil, errors.Join(fmt.Errorf("it answered %.200q; %s", line, answerAdvice), err)
	}
	return &decision, nil
}

// stop closes the process's input, and kills the process unless it soon exits by itself.
// It returns a description of how the process ended.
func (p *Policy) stop() string {
	cmd := p.cmd
	p.cmd = nil
	_ = p.stdin.Close()
	killed := make(chan struct{})
	kill := time.AfterFunc(exitGrace, func() {
		killTree(cmd.Process)
		close(killed)
	})
	_ = cmd.Wait() // The process's state says more than this error does.
	if !kill.Stop() {
		<-killed
	}
	return cmd.ProcessState.String()
}

// Close ends the process, if it was started.
func (p *Policy) Close() error {
	if p.cmd != nil {
		p.stop()
	}
	return nil
}
