package env

import (
	"errors"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/job"
)

// Config holds the simulator's settings.
type Config struct {
	Nodes       int `yaml:"nodes" help:"nodes in the cluster; 0 sizes it from the trace's load"`
	GPUsPerNode int `yaml:"gpus-per-node" help:"GPUs in a node"`
	CPUsPerNode int `yaml:"cpus-per-node" help:"CPUs in a node"`

	Slot    job.Seconds `yaml:"slot" help:"time between decisions"`
	Restart job.Seconds `yaml:"restart" help:"time that a job loses when it starts, resizes or moves"`
	Hold    int         `yaml:"hold" help:"slots for which a decision stands while no job arrives or finishes"`
	Lengths Lengths     `yaml:"lengths" help:"whether policies see each job's remaining work (a trace's is unknown)"`
	MaxWait job.Seconds `yaml:"max-wait" help:"park no job for longer than this while later ones run; 0 for no limit"`

	Measure  ObjectiveName `yaml:"objective" help:"what to minimise"`
	GPUPrice float64       `yaml:"gpu-price" help:"seconds of JCT that one GPU-hour is worth"`

	// Prior, if set, is where the guesses of unknown lengths start from in each episode.
	Prior *Prior `yaml:"-"`
}

// Lengths says whether policies see how much work each job has left. They do only
// if it is [Known], so that neither the zero value nor a typing error reveals the truth.
type Lengths string

// The values of [Lengths].
const (
	Known   Lengths = "known"
	Unknown Lengths = "unknown"
)

// Choices lists the values that the setting may have.
func (Lengths) Choices() []string { return []string{string(Known), string(Unknown)} }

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
	const day = 86400
	err := errors.Join(
		fault.OutOfRange("nodes", c.Nodes, 1, MaxNodes),
		fault.OutOfRange("gpus-per-node", c.GPUsPerNode, 1, maxGPUsPerNode),
		fault.OutOfRange("cpus-per-node", c.CPUsPerNode, 1, maxCPUsPerNode),
		fault.OutOfRange("slot", c.Slot, 0.001, day),
		fault.OutOfRange("restart", c.Restart, 0, day),
		fault.OutOfRange("hold", c.Hold, 1, 100_000),
		fault.OutOfRange("max-wait", c.MaxWait, 0, job.MaxSpan),
		fault.OutOfRange("gpu-price", c.GPUPrice, 0, 1e9),
	)
	if err != nil {
		return err
	}
	if c.MaxWait != 0 && c.MaxWait < c.Slot {
		return fault.InSetting("max-wait", "it is %v, but a job may wait one slot of %v to be seen; "+
			"raise it or lower `slot`", c.MaxWait, c.Slot)
	}
	if _, err := c.findObjective(); err != nil {
		return fault.InSetting("objective", "%w", err)
	}
	return nil
}
