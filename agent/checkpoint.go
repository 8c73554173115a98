package agent

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/internal/tensorfile"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/traces"
)

// A checkpoint is all that a run needs to go on. Its random state is the seed
// and the iteration.
type checkpoint struct {
	Learning  Learning `json:"learning"`
	Iteration int      `json:"iteration"`
	Decisions int64    `json:"job_decisions"`
	Steps     [2]int   `json:"adam_steps"`
	Best      Policy   `json:"best"`

	// The first state is the policy's. The second is its running average for
	// evolution strategies, and the critic for PPO.
	states [2]*nn.State
}

func (c *checkpoint) eachTensor(do func(name string, data *[]float32) error) (err error) {
	for i, s := range c.states {
		prefix := fmt.Sprintf("state%d.", i)
		err = errors.Join(err, do(prefix+"weights", &s.Weights), do(prefix+"mean", &s.Mean), do(prefix+"variance", &s.Variance))
	}
	return err
}

// ErrNotFinite is the error of a run whose weights have become NaN or infinite.
var ErrNotFinite = errors.New("training produced NaN or an infinite number")

func (c *checkpoint) finite() error {
	return c.eachTensor(func(name string, data *[]float32) error {
		if slices.ContainsFunc(*data, func(x float32) bool { return x*0 != 0 }) {
			return fmt.Errorf("%w in %s", ErrNotFinite, name)
		}
		return nil
	})
}

func (c *checkpoint) encode() ([]byte, error) {
	f := c.Best.tensors()
	c.Steps = [2]int{c.states[0].Steps, c.states[1].Steps}
	_ = c.eachTensor(func(name string, data *[]float32) error {
		tensorfile.Put(f, name, *data, uint64(len(*data)))
		return nil
	})
	return f.Encode(c)
}

func decodeCheckpoint(data []byte) (*checkpoint, error) {
	c := &checkpoint{}
	f, version, err := tensorfile.Decode(data, c)
	if err != nil {
		return nil, err
	}
	if err := c.Best.load(f, version); err != nil {
		return nil, err
	}
	c.states = [2]*nn.State{{Steps: c.Steps[0]}, {Steps: c.Steps[1]}}
	return c, c.eachTensor(func(name string, data *[]float32) error {
		*data = make([]float32, len(f[name].Data())/4)
		return tensorfile.Get(f, name, *data)
	})
}

// Fingerprints tell whether two problems are the same, wherever their files are.
type Fingerprints struct {
	Settings uint64 `json:"settings,string"`
	Jobs     uint64 `json:"jobs,string"`
	Speeds   uint64 `json:"speeds,string"`
}

// Fingerprints returns those of the problem. Computed numbers count to about six
// digits, since their last bits depend on the processor.
func (p *Problem) Fingerprints() (f Fingerprints) {
	rounded := func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }
	c := p.Config
	f.Settings = seed.Text(fmt.Sprint(c.Cluster(), c.Slot, c.Restart, c.Hold, c.Lengths, c.MaxWait, c.Measure, c.GPUPrice, p.Seed, p.Pinned))
	classes := map[*job.Class]uint64{}
	for _, part := range p.Parts {
		for _, j := range part.Jobs {
			if classes[j.Class] == 0 {
				for _, point := range j.Class.Frontier {
					classes[j.Class] = seed.Mix(classes[j.Class], uint64(point.Workers), uint64(point.PS), rounded(point.Speed))
				}
			}
			f.Jobs = seed.Mix(f.Jobs, traces.Fingerprint(j), rounded(j.Submit), rounded(j.Misjudged), seed.Text(j.Record.User))
			f.Speeds = seed.Mix(f.Speeds, classes[j.Class], rounded(j.Work))
		}
	}
	return f
}

// changed says how a problem differs from the one that a run started on, if it does.
func (f Fingerprints) changed(now Fingerprints) string {
	switch {
	case f.Settings != now.Settings:
		return "the scenario's settings have"
	case f.Jobs != now.Jobs:
		return "the jobs of the traces have"
	case f.Speeds != now.Speeds:
		return "the speeds or sizes of the jobs have"
	}
	return ""
}
