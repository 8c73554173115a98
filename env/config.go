package env

import (
	"errors"
	"fmt"

	"github.com/allot-sched/allot/job"
)

// Config holds the simulator's settings.
type Config struct {
	Nodes       int         `yaml:"nodes" help:"nodes in the cluster; 0 sizes it from the trace's load"`
	GPUsPerNode int         `yaml:"gpus-per-node" help:"GPUs in a node"`
	CPUsPerNode int         `yaml:"cpus-per-node" help:"CPUs in a node"`
	Slot        job.Seconds `yaml:"slot" help:"time between decisions"`
	Restart     job.Seconds `yaml:"restart" help:"time that a job loses when it starts, resizes or moves"`
	Hold        int         `yaml:"hold" help:"slots for which a decision stands while no job arrives or finishes"`
	Lengths     string      `yaml:"lengths" help:"whether policies see each job's remaining work (default unknown for a trace)" choices:"known|unknown"`
	MaxWait     job.Seconds `yaml:"max-wait" help:"park no job for longer than this while later ones run; 0 for no limit"`
	Objective   `yaml:",inline"`

	// Prior, if set, is where the guesses of unknown lengths start from in each episode.
	Prior *Prior `yaml:"-"`
}

// Limits on a cluster.
const (
	MaxNodes       = 100_000
	maxGPUsPerNode = 128
	maxCPUsPerNode = 1024
)

// Cluster returns the cluster that c describes.
func (c Config) Cluster() job.Cluster {
	return job.Cluster{Nodes: c.Nodes, Node: job.Resources{CPUs: c.CPUsPerNode, GPUs: c.GPUsPerNode}}
}

// Validate reports the settings that are out of range.
func (c Config) Validate() error {
	within := func(name string, value, least, most float64) error {
		if value >= least && value <= most {
			return nil
		}
		return fmt.Errorf("--%s is %g; it must be from %g to %g", name, value, least, most)
	}
	const day = 86400
	err := errors.Join(
		within("nodes", float64(c.Nodes), 1, MaxNodes),
		within("gpus-per-node", float64(c.GPUsPerNode), 1, maxGPUsPerNode),
		within("cpus-per-node", float64(c.CPUsPerNode), 1, maxCPUsPerNode),
		within("slot", float64(c.Slot), 0.001, day),
		within("restart", float64(c.Restart), 0, day),
		within("hold", float64(c.Hold), 1, 100_000),
		within("max-wait", float64(c.MaxWait), 0, job.MaxSpan),
		within("gpu-price", c.GPUPrice, 0, 1e9),
	)
	if err == nil && c.MaxWait != 0 && c.MaxWait < c.Slot {
		err = fmt.Errorf("--max-wait is %v, but a job may wait one slot of %v to be seen; raise it or lower --slot", c.MaxWait, c.Slot)
	}
	return err
}
