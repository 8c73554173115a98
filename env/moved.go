package env

import "github.com/allot-sched/allot/cluster"

// These types are those of package cluster.
type (
	Snapshot   = cluster.Snapshot
	JobState   = cluster.JobState
	Decision   = cluster.Decision
	Assignment = cluster.Assignment
	Node       = cluster.Node
	Prior      = cluster.Prior
)

// MaxNodes is that of package cluster.
const MaxNodes = cluster.MaxNodes
