// Package experiments sets up scenarios, plays policies on their held-out jobs,
// and says how sure the differences are.
//
// A [Scenario] names the cluster and the jobs. [Scenario.Load] reads it into a
// [Workload], which has a problem to train on and episodes to test on. [Evaluate]
// plays entrants on those, and the [Evaluation] writes itself as CSV.
package experiments

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/settings"
	"github.com/allot-sched/allot/traces"
)

//go:embed scenarios/*.yaml scenarios/*.safetensors
var builtins embed.FS

// Builtins are the names of the built-in scenarios; the first is the default.
var Builtins = []string{"ps", "allreduce", "dl2", "pollux"}

// A Scenario is a cluster, its jobs and an objective. Each field is a flag and a
// key of a scenario file.
type Scenario struct {
	Base string `yaml:"scenario"` // the built-in scenario that it started from

	Trace          []string `yaml:"trace" path:"true" help:"job trace or log; repeat it for more; none generates jobs"`
	TestTrace      []string `yaml:"test-trace" path:"true" help:"trace to test on whole; every other trace is then for training"`
	traces.Options `yaml:",inline"`
	Speeds         string   `yaml:"speeds" path:"true" help:"measured speeds, a file or a folder"`
	GPUType        string   `yaml:"gpu-type" help:"which GPU's speeds to take from Gavel's file (default v100)"`
	Split          string   `yaml:"split" help:"time tests on each file's last 20%; all trains on, and plays, whole files" choices:"time|all"`
	Offered        float64  `yaml:"load" help:"stretch each part's arrival times to this offered load"`
	Constants      []string `yaml:"constant" help:"HEURISTIC.NAME=VALUE: set a heuristic's constant, and do not fit that heuristic"`

	env.Config       `yaml:",inline"`
	job.Sizing       `yaml:",inline"`
	traces.Generator `yaml:",inline"`
	Episodes         int `yaml:"episodes" help:"generated episodes to test on"`

	carried carriedSpeeds
}

// carriedSpeeds are the speeds that came in a policy's file. They stand for the
// path and the GPU type that they were read from, which need not exist here.
type carriedSpeeds struct {
	path, gpuType string
	models        job.Catalog
}

// Open returns a built-in scenario, or that of a YAML file. A file starts from
// the built-in scenario that its key scenario names, or else the default.
func Open(nameOrFile string) (Scenario, error) {
	name := cmp.Or(nameOrFile, Builtins[0])
	text, err := builtins.ReadFile("scenarios/" + name + ".yaml")
	if err != nil {
		if text, err = table.ReadText(name); os.IsNotExist(err) {
			return Scenario{}, fmt.Errorf("`scenario` %s: there is no such file; name one, or one of %s", name, strings.Join(Builtins, ", "))
		} else if err != nil {
			return Scenario{}, err
		}
		return parseScenario(name, text)
	}
	s := Scenario{
		Base: name, Split: "time", Episodes: 10, Sizing: job.DefaultSizing,
		Config: env.Config{Slot: 60, Restart: 30, Measure: env.JCT},
	}
	entries, err := settings.Parse(name, text)
	if err != nil {
		return s, err
	}
	return s.withEntries(entries)
}

func parseScenario(path string, text []byte) (Scenario, error) {
	entries, err := settings.Parse(path, text)
	if err != nil {
		return Scenario{}, err
	}
	return FromEntries(entries)
}

// FromEntries returns the scenario of a YAML mapping.
func FromEntries(entries []settings.Entry) (Scenario, error) {
	s, err := Open("")
	var rest []settings.Entry
	for _, e := range entries {
		if e.Key != "scenario" {
			rest = append(rest, e)
		} else if name := strings.Join(e.Values, ","); !isBuiltin(name) {
			return s, fmt.Errorf("%s: scenario cannot be %q; use one of %s", e.Origin, name, strings.Join(Builtins, ", "))
		} else {
			s, err = Open(name)
		}
	}
	if err != nil {
		return s, err
	}
	return s.withEntries(rest)
}

// isBuiltin reports whether a name is that of a built-in scenario.
func isBuiltin(name string) bool {
	_, err := builtins.Open("scenarios/" + name + ".yaml")
	return err == nil
}

func (s Scenario) withEntries(entries []settings.Entry) (Scenario, error) {
	assignments, err := settings.Flat(entries)
	if err != nil {
		return s, err
	}
	err = settings.Apply(assignments, &s)
	return s, err
}

// Set changes a setting, as its flag would.
func (s *Scenario) Set(key string, values ...string) error {
	if key == "speeds" {
		s.ForgetCarriedSpeeds()
	}
	return settings.Apply([]settings.Assignment{{Key: key, Values: values, Origin: "`" + key + "`"}}, s)
}

// ForgetCarriedSpeeds makes a policy's scenario read its speeds from their path again.
func (s *Scenario) ForgetCarriedSpeeds() { s.carried = carriedSpeeds{} }

// Inputs returns the files and folders that the scenario reads.
func (s Scenario) Inputs() []string {
	inputs := slices.Concat(s.Trace, s.TestTrace)
	if s.Speeds != "" {
		inputs = append(inputs, s.Speeds)
	}
	return inputs
}

// ReadTraces reads the scenario's traces, as [Scenario.Load] does.
func (s Scenario) ReadTraces() ([]*traces.Trace, error) {
	z, _, err := s.Sizer()
	if err != nil {
		return nil, err
	}
	s.KnownModels = z.Models
	return traces.ReadAll(slices.Concat(s.Trace, s.TestTrace), s.Options)
}

func (s Scenario) hasTraces() bool { return len(s.Trace)+len(s.TestTrace) > 0 }

// WithDefaultLengths returns the scenario with its lengths set, if they were not.
// A generated job's length is known. A trace's durations are hindsight, so they are not.
func (s Scenario) WithDefaultLengths() Scenario {
	if s.hasTraces() {
		s.Lengths = cmp.Or(s.Lengths, "unknown")
	} else {
		s.Lengths = cmp.Or(s.Lengths, "known")
	}
	return s
}

// YAML returns the scenario as a file that [Open] reads back.
func (s Scenario) YAML() (string, error) {
	text, err := yaml.MarshalWithOptions(s, yaml.IndentSequence(true))
	return string(text), err
}

// ScenarioOf returns the scenario on which a policy was trained, with the speeds that the policy carries.
func ScenarioOf(p *agent.Policy) (Scenario, error) {
	s, err := parseScenario("the policy's scenario", []byte(p.Scenario))
	if !s.hasTraces() && s.Lengths == env.Known {
		s.Lengths = "" // That was said of generated jobs, and must not carry over to a trace.
	}
	if err == nil && len(p.Speeds) > 0 {
		s.carried = carriedSpeeds{path: s.Speeds, gpuType: s.GPUType}
		s.carried.models, err = job.DecodeSpeeds(p.Speeds)
	}
	return s, err
}

// BuiltinPolicy returns the trained policy that ships for a built-in scenario.
func BuiltinPolicy(scenario string) (*agent.Policy, error) {
	data, err := builtins.ReadFile("scenarios/" + scenario + filepath.Ext(agent.PolicyFile))
	if err != nil {
		return nil, fmt.Errorf("no policy ships for the scenario %s", scenario)
	}
	p, err := agent.DecodePolicy(data)
	if err != nil {
		return nil, err
	}
	p.Build = build.ID() // It is part of this build, and a test keeps its constants up to date.
	return p, nil
}

// pinned parses the scenario's constants.
func (s Scenario) pinned() (map[string]heuristic.Constants, error) {
	pinned := map[string]heuristic.Constants{}
	for _, term := range s.Constants {
		name, text, _ := strings.Cut(term, "=")
		owner, knob, _ := strings.Cut(name, ".")
		value, ok := table.Finite(text)
		if !ok {
			return nil, fmt.Errorf("`constant` %s: write the likes of tiresias.threshold=57600", term)
		}
		h, err := heuristic.Find(owner)
		if err == nil {
			err = h.Check(knob, value)
		}
		if err != nil {
			return nil, fmt.Errorf("`constant` %s: %w", term, err)
		}
		if pinned[h.Name] == nil {
			pinned[h.Name] = heuristic.Constants{}
		}
		pinned[h.Name][knob] = value
	}
	return pinned, nil
}

// Sizer returns what turns the scenario's records into jobs, and the number of
// failed measurements that its speeds leave out.
func (s Scenario) Sizer() (z job.Sizer, failed int, err error) {
	switch {
	case s.ElasticRange < 1:
		return z, 0, fmt.Errorf("`elastic-range` is %g; it must be at least 1, which is rigid", s.ElasticRange)
	case s.ElasticShare > 1:
		return z, 0, fmt.Errorf("`elastic-share` is %g; it must be from 0 to 1", s.ElasticShare)
	case max(s.SpeedError, s.LengthError) > 3:
		return z, 0, fmt.Errorf("`speed-error` and `length-error` must be at most 3; write 20%% as 0.2")
	}
	measured, failed, err := s.measuredSpeeds()
	if err != nil {
		return z, 0, err
	}
	return job.Sizer{Sizing: s.Sizing, Models: job.Builtin().With(measured), Cluster: s.Cluster()}, failed, nil
}

func (s Scenario) measuredSpeeds() (models job.Catalog, failed int, err error) {
	if s.Speeds == "" {
		return job.Catalog{}, 0, nil
	}
	if s.carried.path == s.Speeds && s.carried.gpuType == s.GPUType {
		return s.carried.models, 0, nil
	}
	models, failed, err = job.ReadSpeeds(s.Speeds, job.SpeedOptions{GPUType: s.GPUType, Decimal: s.Decimal})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, fmt.Errorf("`speeds`: %w; give `speeds` the place where they are now", err)
	} else if err != nil {
		return nil, 0, fmt.Errorf("`speeds`: %w", err)
	}
	return models, failed, nil
}

// EncodedSpeeds returns the scenario's measured speeds as a policy carries them, or nil if it has none.
func (s Scenario) EncodedSpeeds() (json.RawMessage, error) {
	models, _, err := s.measuredSpeeds()
	if err != nil || len(models) == 0 {
		return nil, err
	}
	return job.EncodeSpeeds(models)
}
