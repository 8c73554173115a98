package experiments

import (
	"embed"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/build"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/settings"
)

//go:embed scenarios/*.yaml scenarios/*.safetensors
var builtinFiles embed.FS

// Builtins are the names of the built-in scenarios. The first is the default.
var Builtins = []string{"ps", "allreduce", dl2Scenario, "pollux"}

// dl2Scenario names the scenario that copies the setting of DL2's simulator.
const dl2Scenario = "dl2"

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

// BuiltinPolicy returns the trained policy that ships for a built-in scenario.
func BuiltinPolicy(scenario string) (*agent.Policy, error) {
	data, err := builtinFiles.ReadFile("scenarios/" + scenario + filepath.Ext(agent.PolicyFile))
	if err != nil {
		return nil, fmt.Errorf("no policy ships for the scenario %s", scenario)
	}
	p, err := agent.DecodePolicy(data)
	if err != nil {
		return nil, err
	}
	// The policy is part of this build, and a test keeps its constants up to date.
	p.Build = build.ID()
	return p, nil
}
