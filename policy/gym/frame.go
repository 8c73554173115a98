package gym

import (
	"encoding/json"
	"io"
	"unsafe"

	"github.com/allot-sched/allot/internal/scratch"
	"github.com/allot-sched/allot/policy/window"
)

// Protocol is the version of the protocol. It must rise with any change that an older client could misread.
const Protocol = 1

// A Greeting is the first thing that Allot writes to an agent.
type Greeting struct {
	Protocol int `json:"protocol"`

	// Features names the values along an observation's last axis, and Outputs does so for
	// an action of bids. For the window, Outputs names the actions.
	Features []string `json:"features"`
	Outputs  []string `json:"outputs"`

	ObservationShape []int `json:"observation_shape"`

	// An action is an array of ActionShape, or else a whole number below Choices.
	ActionShape []int `json:"action_shape,omitempty"`
	Choices     int   `json:"choices,omitempty"`

	// Notes say what was read and assumed. Folder is where an evaluation's files will be.
	Notes  []string `json:"notes,omitempty"`
	Folder string   `json:"folder,omitempty"`
}

func (g Greeting) write(w io.Writer) error {
	g.Protocol = Protocol
	return json.NewEncoder(w).Encode(g)
}

// A status is all that goes with one observation. Its fields leave no gaps in memory, so it is sent as it is.
type status struct {
	Reward float64
	Now    float64 // Now is the episode's clock, in seconds.
	Jobs   int32   // Jobs counts all the jobs of the round.
	First  int32   // First counts those of the jobs that earlier observations of the round have shown.

	Terminated bool
	Truncated  bool

	// These fields are for the window's actions. Illegal tells that the last action had to be replaced.
	Illegal bool
	Legal   window.Mask
}

// A frame is the memory of one exchange with an agent, for some environments.
type frame struct {
	message  []byte // This is the memory of statuses and observations.
	statuses []status

	// These hold the values of all environments, one after another.
	observations []float32
	actions      []float32
}

func newFrame(g Greeting, envs int) frame {
	statusBytes := envs * int(unsafe.Sizeof(status{}))
	words := make([]uint64, (frameBytes(g, envs)+7)/8) // Words are aligned as a status must be.
	message := scratch.View[byte](words)[:frameBytes(g, envs)]
	return frame{
		message:      message,
		statuses:     scratch.View[status](message[:statusBytes]),
		observations: scratch.View[float32](message[statusBytes:]),
		actions:      make([]float32, envs*size(g.ActionShape)),
	}
}

// frameBytes returns the size of a frame's message.
func frameBytes(g Greeting, envs int) int {
	const floatBytes = 4
	return envs * (int(unsafe.Sizeof(status{})) + floatBytes*size(g.ObservationShape))
}

// observation returns the observation of one environment.
func (f *frame) observation(index int) []float32 {
	n := len(f.observations) / len(f.statuses)
	return f.observations[index*n:][:n]
}

// action returns the action of one environment.
func (f *frame) action(index int) []float32 {
	n := len(f.actions) / len(f.statuses)
	return f.actions[index*n:][:n]
}

// readActions reads an action for each environment.
func (f *frame) readActions(r io.Reader) error {
	_, err := io.ReadFull(r, scratch.View[byte](f.actions))
	return err
}

// size returns the number of values in an array of a shape.
func size(shape []int) int {
	values := 1
	for _, length := range shape {
		values *= length
	}
	return values
}
