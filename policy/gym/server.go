package gym

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/traces"
)

// These bytes begin the requests to a server.
const (
	resetRequest = 'R'
	stepRequest  = 'S'
)

// keepSeed asks for the next episode of the seed that an environment has already.
const keepSeed = -1

const (
	maxEnvs       = 16384
	maxFrameBytes = 1 << 30
)

// A Server runs environments for an agent that is being trained. Their episodes are
// the varied windows that [traces.Sampler.Draw] cuts from the training jobs.
type Server struct {
	Settings
	Config env.Config
	Train  []traces.Episode
	Notes  []string // The notes are passed on in the greeting.

	Envs     int // Envs is the number of environments, which take their steps together.
	MaxSteps int // MaxSteps, if it is above 0, truncates an episode after that many steps.
	Threads  int // Zero means one thread for each core. No result depends on it.
}

// Serve answers an agent's requests, until the agent closes the connection.
func (s Server) Serve(conn io.ReadWriter) error {
	if err := s.validate(); err != nil {
		return err
	}
	v := s.newVector()
	greeting := s.greeting()
	greeting.Notes = s.Notes
	if err := greeting.write(conn); err != nil {
		return err
	}
	requests := bufio.NewReader(conn)
	for {
		request, err := requests.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := v.answer(request, requests); err != nil {
			return err
		}
		if _, err := conn.Write(v.frame.message); err != nil {
			return err
		}
	}
}

func (s Server) validate() error {
	err := errors.Join(
		s.Settings.validate(),
		fault.OutOfRange("envs", s.Envs, 1, maxEnvs),
		fault.OutOfRange("max-episode-steps", s.MaxSteps, 0, math.MaxInt32),
	)
	if err == nil && frameBytes(s.greeting(), s.Envs) > maxFrameBytes {
		return fmt.Errorf("one step's observations would take over %d MiB, which is %w; lower `envs` or `max-jobs`",
			maxFrameBytes>>20, fault.ErrLimit)
	}
	return err
}

// answer reads the rest of a request, and fills the frame with the answer.
func (v *vector) answer(request byte, r io.Reader) error {
	switch request {
	case resetRequest:
		seeds := make([]int64, len(v.envs))
		if _, err := io.ReadFull(r, scratch.View[byte](seeds)); err != nil {
			return err
		}
		return v.forEach(func(e *environment) error { return e.reset(seeds[e.index]) })
	case stepRequest:
		if err := v.frame.readActions(r); err != nil {
			return err
		}
		return v.forEach((*environment).step)
	}
	return fmt.Errorf("%q begins no request", request)
}
