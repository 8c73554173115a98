package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	Agent    string  `json:"agent"`
	Spec     nn.Spec `json:"network"`
	GPUPrice float64 `json:"gpu_price"`

	Seed       uint64  `json:"seed"`
	Iteration  int     `json:"iteration"`
	Validation float64 `json:"validation_score"`
	Scenario   string  `json:"scenario"` // as YAML

	// Constants are those of each heuristic, fitted to the same training jobs,
	// whose fingerprints are in Inputs.
	Constants map[string]heuristic.Constants `json:"constants"`
	Inputs    Fingerprints                   `json:"inputs"`

	// Build identifies the build of Allot that began the run, and so fitted the constants.
	Build string `json:"build,omitempty"`

	// Prior is what the training jobs tell of lengths. NoPrior marks a policy of
	// format version 1 that learned to guess lengths without one, and plays so.
	Prior   *env.Prior `json:"prior,omitempty"`
	NoPrior bool       `json:"no_prior,omitempty"`

	// Speeds holds the measured speeds of the scenario, if any, for [job.DecodeSpeeds].
	Speeds json.RawMessage `json:"speeds,omitempty"`

	Weights []float32 `json:"-"`
	trained []uint64  // the fingerprint of each job that it learned from, sorted
}

// New returns the policy, running on the CPU, for one goroutine.
func (p *Policy) New() policy.Policy {
	net := cpu.Fastest().Network(p.Spec)
	_ = net.SetWeights(p.Weights) // cannot fail on the CPU
	return p.on(net)
}

func (p *Policy) on(net nn.Network) policy.Policy {
	if p.Agent == "window" {
		return window.New(net)
	}
	return bid.New(p.Spec, net, p.GPUPrice)
}

// TrainedOn reports whether a job was among those that the policy learned from.
func (p *Policy) TrainedOn(j job.Job) bool {
	_, found := slices.BinarySearch(p.trained, traces.Fingerprint(j))
	return found
}

const trainedTensor = "trained_jobs"

func (p *Policy) tensors() tensorfile.File {
	f := tensorfile.File{}
	for _, t := range p.Spec.Tensors() {
		tensorfile.Put(f, t.Name, t.Of(p.Weights), uint64(t.Rows), uint64(t.Cols))
	}
	if len(p.trained) > 0 {
		tensorfile.Put(f, trainedTensor, p.trained, uint64(len(p.trained)))
	}
	return f
}

// load completes a policy whose header has been decoded from a file of a format version.
func (p *Policy) load(f tensorfile.File, version int) error {
	if version == 1 {
		p.NoPrior = strings.Contains(p.Scenario, "\nlengths: unknown\n")
	}
	l := Learning{Agent: p.Agent, Width: p.Spec.Width, Depth: p.Spec.Depth}
	if p.Spec.Validate() != nil || p.Spec != l.spec(true) && p.Spec != l.spec(false) {
		return fmt.Errorf("it does not hold a policy that this Allot can run")
	}
	p.Weights = make([]float32, p.Spec.Size())
	for _, t := range p.Spec.Tensors() {
		if err := tensorfile.Get(f, t.Name, t.Of(p.Weights)); err != nil {
			return err
		}
	}
	if view, ok := f[trainedTensor]; ok {
		p.trained = make([]uint64, len(view.Data())/8)
		return tensorfile.Get(f, trainedTensor, p.trained)
	}
	return nil
}

// Save writes the policy's file, replacing any other whole.
func (p *Policy) Save(path string) error {
	data, err := p.tensors().Encode(p)
	if err != nil {
		return err
	}
	return output.Write(path, output.Bytes(data))
}

// DecodePolicy reads the contents of a policy's file.
func DecodePolicy(data []byte) (*Policy, error) {
	p := &Policy{}
	f, version, err := tensorfile.Decode(data, p)
	if err != nil {
		return nil, err
	}
	return p, p.load(f, version)
}

// policyPath returns the file of a policy that is named by its file or by its run's folder.
func policyPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, PolicyFile)
	}
	return path
}

// LoadPolicy reads a policy from a run's folder, or from its file.
func LoadPolicy(path string) (*Policy, error) {
	path = policyPath(path)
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
