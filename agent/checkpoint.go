package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allot-sched/allot/internal/tensorfile"
	"github.com/allot-sched/allot/nn"
)

// A checkpoint is all that a run needs to continue. It stores no random
// generator, because random numbers derive from the seed and the iteration.
type checkpoint struct {
	Learning  Learning `json:"learning"`
	Iteration int      `json:"iteration"`
	Decisions int64    `json:"job_decisions"`
	Best      Policy   `json:"best"`
	Record    record   `json:"record,omitzero"`

	// States lists the learner's states in the file's header, with the steps that Adam has taken in each.
	States map[string]int `json:"states"`

	states map[string]*nn.State // These are the learner's states, by name.
}

// A record is the lowest validation score so far, whether or not its weights were kept.
type record struct {
	Score     float64 `json:"score"`
	Iteration int     `json:"iteration"`
	Since     int     `json:"validations_since"`
}

// A namedTensor is one of the vectors of a learner's state, with its name in a checkpoint.
type namedTensor struct {
	name   string
	values *[]float32
}

// stateTensors returns the vectors of a state, with names that begin with a prefix.
func stateTensors(prefix string, s *nn.State) []namedTensor {
	return []namedTensor{
		{prefix + ".weights", &s.Weights},
		{prefix + ".mean", &s.Mean},
		{prefix + ".variance", &s.Variance},
	}
}

// statePrefix returns the start of the names of a state's tensors.
func statePrefix(name string) string { return "state." + name }

// tensors returns the vectors of all the learner's states, in order of the states' names.
func (c *checkpoint) tensors() []namedTensor {
	var all []namedTensor
	for _, name := range slices.Sorted(maps.Keys(c.states)) {
		all = append(all, stateTensors(statePrefix(name), c.states[name])...)
	}
	return all
}

// ErrNotFinite is the error of a run whose weights have become NaN or infinite.
var ErrNotFinite = errors.New("training produced NaN or an infinite number")

// checkFinite returns an error that wraps [ErrNotFinite] if a state holds NaN or an infinite number.
func (c *checkpoint) checkFinite() error {
	for _, t := range c.tensors() {
		for _, x := range *t.values {
			if x*0 != 0 { // The product is NaN unless x is finite.
				return fmt.Errorf("%w in %s", ErrNotFinite, t.name)
			}
		}
	}
	return nil
}

// encode returns the contents of the checkpoint's file.
func (c *checkpoint) encode() ([]byte, error) {
	c.States = map[string]int{}
	for name, state := range c.states {
		c.States[name] = state.Steps
	}
	file := c.Best.tensors()
	for _, t := range c.tensors() {
		tensorfile.Put(file, t.name, *t.values, uint64(len(*t.values)))
	}
	return file.Encode(c)
}

// decodeCheckpoint reads the contents of a checkpoint's file, of any format version.
func decodeCheckpoint(data []byte) (*checkpoint, error) {
	c := &checkpoint{states: map[string]*nn.State{}}
	file, version, err := tensorfile.Decode(data, c)
	if err != nil {
		return nil, err
	}
	if err := c.Best.load(file, version); err != nil {
		return nil, err
	}
	if c.Learning.Learner == "" {
		return c, c.upgradeVersion1(data)
	}
	for name, steps := range c.States {
		c.states[name], err = readState(file, statePrefix(name), steps)
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// readState returns the state whose tensors have names that begin with a prefix.
func readState(file tensorfile.File, prefix string, steps int) (*nn.State, error) {
	const bytesPerValue = 4
	state := &nn.State{Steps: steps}
	for _, t := range stateTensors(prefix, state) {
		*t.values = make([]float32, len(file[t.name].Data())/bytesPerValue)
		if err := tensorfile.Get(file, t.name, *t.values); err != nil {
			return nil, err
		}
	}
	return state, nil
}
