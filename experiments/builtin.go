package experiments

import (
	"embed"
	"fmt"
	"slices"
	"sync"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/settings"
)

//go:embed scenarios/*.yaml
var builtinFiles embed.FS

//go:embed scenarios/general.safetensors
var generalFile []byte

// generalPolicy returns the policy that scenarios/remake.sh trains. Callers share it, and must not change it.
var generalPolicy = sync.OnceValue(func() *agent.Policy {
	p, err := agent.DecodePolicy(generalFile)
	if err != nil {
		panic(fmt.Sprintf("allot: the general policy of this build is damaged: %v", err))
	}
	return p
})

// Builtins are the names of the built-in scenarios. The first is the default.
var Builtins = []string{"ps", "allreduce", dl2Scenario, "pollux", siaScenario}

// dl2Scenario names the scenario that copies the setting of DL2's simulator.
const dl2Scenario = "dl2"

// siaScenario names the scenario that copies the setting of Sia's simulator.
const siaScenario = "sia"

// isBuiltin reports whether a name is that of a built-in scenario.
func isBuiltin(name string) bool {
	return slices.Contains(Builtins, name)
}

// openBuiltin returns a built-in scenario, whose file lists only the settings that differ from the defaults here.
func openBuiltin(name string) (Scenario, error) {
	text, err := builtinFiles.ReadFile("scenarios/" + name + ".yaml")
	if err != nil {
		return Scenario{}, err
	}
	entries, err := settings.Parse(name, text)
	if err != nil {
		return Scenario{}, err
	}
	defaults := Scenario{
		Base:     name,
		Split:    SplitTime,
		Config:   env.Config{Slot: 60, Restart: 30, Measure: env.JCT},
		Sizing:   job.DefaultSizing,
		Episodes: 10,
	}
	return defaults.withEntries(entries)
}

// BuiltinPolicy returns the general policy, which was trained on many logs and generated workloads, as a
// policy of a built-in scenario. It has no constants for heuristics, and its prior on lengths has seen no job.
func BuiltinPolicy(scenario string) (*agent.Policy, error) {
	if !isBuiltin(scenario) {
		return nil, fmt.Errorf("there is no built-in scenario %q", scenario)
	}
	p := *generalPolicy()
	p.Weights = slices.Clone(p.Weights)
	p.Scenario = "scenario: " + scenario + "\n"
	p.Constants = nil
	p.Inputs = agent.Fingerprints{}
	p.Build = ""
	p.Prior = &cluster.Prior{}
	return &p, nil
}

// hasTrainedOn reports whether a policy learned from a job, by itself or through the general policy.
func hasTrainedOn(p *agent.Policy, j job.Job) bool {
	return p.TrainedOn(j) || p.FromGeneral && generalPolicy().TrainedOn(j)
}
