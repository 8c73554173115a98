package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/output"
	"github.com/allot-sched/allot/internal/tensorfile"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/nn/cpu"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/window"
	"github.com/allot-sched/allot/traces"
)

// A Policy is a learned policy as it is stored, with all that is needed to run it.
type Policy struct {
	Agent    Kind    `json:"agent"`
	Spec     nn.Spec `json:"network"`
	GPUPrice float64 `json:"gpu_price"`

	// Features names the inputs that follow the built-in ones, and Objective names what the policy
	// learned to minimise. A program can load the policy only if it has registered those names.
	Features  []string          `json:"features,omitempty"`
	Objective env.ObjectiveName `json:"objective,omitempty"`

	// Start says what the run started from. OnlyGuesses tells that the policy has never seen a job's true length.
	Start       Start `json:"start,omitempty"`
	OnlyGuesses bool  `json:"only_guesses,omitempty"`

	// FromGeneral tells that the weights descend from those of the general policy,
	// whose training jobs are too many to be listed again in every policy.
	FromGeneral bool `json:"from_general,omitempty"`

	Seed       uint64  `json:"seed"`
	Iteration  int     `json:"iteration"`
	Validation float64 `json:"validation_score"`
	Scenario   string  `json:"scenario"` // The scenario is the text of a YAML file.

	// Hyperparameters is a hash of the run's [Learning] without the seed, and of how any
	// policy that the run fine-tuned was trained. It is 0 in format version 1.
	Hyperparameters uint64 `json:"hyperparameters,string,omitempty"`

	// Constants holds the constants of each heuristic, fitted to the same training jobs.
	// Inputs holds the fingerprints of those jobs and their settings.
	Constants map[string]heuristic.Constants `json:"constants"`
	Inputs    Fingerprints                   `json:"inputs"`

	// Others counts the further problems from which the run learned. See [Problem.Others].
	Others int `json:"others,omitempty"`

	// Build identifies the build of Allot that began the run, and so fitted the constants.
	Build string `json:"build,omitempty"`

	// Prior is what the training jobs tell of lengths. NoPrior marks a policy of format
	// version 1 that learned to guess lengths without a prior, and must play without one.
	Prior   *cluster.Prior `json:"prior,omitempty"`
	NoPrior bool           `json:"no_prior,omitempty"`

	// Speeds holds the measured speeds of the scenario, if any, for [job.DecodeSpeeds].
	Speeds json.RawMessage `json:"speeds,omitempty"`

	Weights []float32 `json:"-"`
	trained []uint64  // These are the sorted fingerprints of the jobs that the policy learned from.
}

// New returns the policy, running on the CPU, for one goroutine.
func (p *Policy) New() policy.Policy {
	network := cpu.Fastest().Network(p.Spec)
	if err := network.SetWeights(p.Weights); err != nil {
		return failingPolicy{err}
	}
	return p.withNetwork(network)
}

// withNetwork returns the policy, running on a network that has the shape of p.Spec.
func (p *Policy) withNetwork(network nn.Network) policy.Policy {
	if p.Agent == Window {
		return window.New(network)
	}
	features, err := bid.FindFeatures(p.Features)
	if err != nil {
		return failingPolicy{err}
	}
	bidder := bid.New(p.Spec, network, p.GPUPrice, features...)
	bidder.KnowsOnlyGuesses = bidder.KnowsOnlyGuesses || p.OnlyGuesses
	return bidder
}

// A failingPolicy stands in for a policy that cannot run. It ends its episode with the reason.
type failingPolicy struct{ err error }

func (f failingPolicy) Decide(_ *env.Observation, plan *env.Plan) {
	plan.Abort(f.err)
}

// TrainedOn reports whether a job was among those that the policy learned from.
func (p *Policy) TrainedOn(j job.Job) bool {
	_, found := slices.BinarySearch(p.trained, traces.Fingerprint(j))
	return found
}

// trainedTensor is the name under which a file holds the fingerprints of the training jobs.
const trainedTensor = "trained_jobs"

// tensors returns the tensors of the policy's file.
func (p *Policy) tensors() tensorfile.File {
	file := tensorfile.File{}
	for _, t := range p.Spec.Tensors() {
		tensorfile.Put(file, t.Name, t.Of(p.Weights), uint64(t.Rows), uint64(t.Cols))
	}
	if len(p.trained) > 0 {
		tensorfile.Put(file, trainedTensor, p.trained, uint64(len(p.trained)))
	}
	return file
}

// Save writes the policy's file. It replaces any earlier file atomically.
func (p *Policy) Save(path string) error {
	data, err := p.tensors().Encode(p)
	if err != nil {
		return err
	}
	return output.Write(path, output.Bytes(data))
}

// LoadPolicy reads a policy from a run's folder, or from its file.
func LoadPolicy(path string) (*Policy, error) {
	path = PolicyPath(path)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a folder that allot train wrote", err)
	}
	p, err := DecodePolicy(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// PolicyPath returns the file of a policy that is named by its file or by its run's folder.
func PolicyPath(path string) string {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return filepath.Join(path, PolicyFile)
	}
	return path
}

// DecodePolicy reads the contents of a policy's file.
func DecodePolicy(data []byte) (*Policy, error) {
	p := &Policy{}
	file, version, err := tensorfile.Decode(data, p)
	if err != nil {
		return nil, err
	}
	if err := p.load(file, version); err != nil {
		return nil, err
	}
	return p, nil
}

// load checks a policy whose header has been decoded, and reads its tensors from a file of a format version.
func (p *Policy) load(file tensorfile.File, version int) error {
	if version == 1 {
		p.upgradeVersion1()
	}
	if err := p.checkRegistered(); err != nil {
		return err
	}
	if !p.fitsItsNetwork() {
		return errors.New("it does not hold a policy that this Allot can run")
	}
	p.Weights = make([]float32, p.Spec.Size())
	for _, t := range p.Spec.Tensors() {
		if err := tensorfile.Get(file, t.Name, t.Of(p.Weights)); err != nil {
			return err
		}
	}
	view, ok := file[trainedTensor]
	if !ok {
		return nil
	}
	const bytesPerFingerprint = 8
	p.trained = make([]uint64, len(view.Data())/bytesPerFingerprint)
	return tensorfile.Get(file, trainedTensor, p.trained)
}

// ErrNotRegistered is the error of a stored policy that needs a feature, a network or an
// objective that the program has not registered.
var ErrNotRegistered = errors.New("this program has not registered it")

// checkRegistered returns an error that wraps [ErrNotRegistered] if the program lacks something that the policy names.
func (p *Policy) checkRegistered() error {
	for _, name := range p.Features {
		if _, err := bid.FindFeatures([]string{name}); err != nil {
			return notRegistered("feature", name)
		}
	}
	if p.Spec.Architecture != "" && p.Spec.Custom() == nil {
		return notRegistered("network", p.Spec.Architecture)
	}
	if p.Objective != "" && !slices.Contains(p.Objective.Choices(), string(p.Objective)) {
		return notRegistered("objective", string(p.Objective))
	}
	return nil
}

func notRegistered(kind, name string) error {
	return fmt.Errorf("the policy needs the %s %.60q, and %w; use the program that trained the policy",
		kind, name, ErrNotRegistered)
}

// fitsItsNetwork reports whether the stored network has the inputs and outputs that the policy's kind needs.
func (p *Policy) fitsItsNetwork() bool {
	l := Learning{
		Agent:    p.Agent,
		Width:    p.Spec.Width,
		Depth:    p.Spec.Depth,
		Network:  p.Spec.Architecture,
		Features: p.Features,
	}
	spec, err := l.spec()
	return err == nil && spec == p.Spec || p.hasVersion1Network()
}
