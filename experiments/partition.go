package experiments

import (
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/traces"
)

// A partition puts each test job in a group of jobs, called a unit. Jobs that share a cluster
// are not independent, so an interval takes whole units as its observations.
type partition struct {
	units  int
	unitOf [][]int // The units are indexed by episode, then job.
}

const (
	// maxUnits is the most units that episodes make. Further episodes are
	// grouped, which costs an interval almost nothing.
	maxUnits = 40

	// A lone episode is first cut into up to maxBlocks blocks, each of at least minBlockJobs
	// distinct jobs. The number of blocks is then halved for as long as minBlocks remain.
	maxBlocks    = 20
	minBlocks    = 5
	minBlockJobs = 10
)

// partitions returns the ways to divide test jobs into units, or none if there are too few jobs for an interval.
//
// The units are the episodes. A lone episode is cut into blocks of consecutive submissions, unless
// the objective needs whole episodes. Nothing tells how long the episode's queues last, so it is
// cut several times, into ever longer blocks.
//
// A job that repeats an earlier job joins that job's unit, and so adds no confidence.
func partitions(episodes []traces.Episode, wholeEpisodes bool) []partition {
	ids := identify(episodes)
	if ids.distinctEpisodes > 1 {
		return []partition{ids.partitionEpisodes(min(ids.distinctEpisodes, maxUnits))}
	}
	blocks := min(ids.distinctJobs/minBlockJobs, maxBlocks)
	if wholeEpisodes || blocks < 2 {
		return nil
	}
	all := []partition{ids.partitionJobs(blocks)}
	for blocks /= 2; blocks >= minBlocks; blocks /= 2 {
		all = append(all, ids.partitionJobs(blocks))
	}
	return all
}

// partitionEpisodes spreads the distinct episodes, in order, evenly over a number of units.
func (ids identities) partitionEpisodes(units int) partition {
	return ids.partition(units, func(id identity) int { return id.episode * units / ids.distinctEpisodes })
}

// partitionJobs spreads the distinct jobs, in order, evenly over a number of units.
func (ids identities) partitionJobs(units int) partition {
	return ids.partition(units, func(id identity) int { return id.job * units / ids.distinctJobs })
}

func (ids identities) partition(units int, unitOf func(identity) int) partition {
	p := partition{units: units, unitOf: make([][]int, len(ids.ofJob))}
	for episode, jobs := range ids.ofJob {
		for _, id := range jobs {
			p.unitOf[episode] = append(p.unitOf[episode], unitOf(id))
		}
	}
	return p
}

// without returns the results that are not in a unit, by episode. If episodes must
// stay whole, an episode counts as being in the last unit that any of its jobs is in.
func (p partition) without(unit int, results [][]env.Result, wholeEpisodes bool) [][]env.Result {
	var kept [][]env.Result
	for episode, all := range results {
		units := p.unitOf[episode]
		switch {
		case !slices.Contains(units, unit):
			kept = append(kept, all)
		case wholeEpisodes:
			if slices.Max(units) != unit {
				kept = append(kept, all)
			}
		default:
			var others []env.Result
			for i, result := range all {
				if units[i] != unit {
					others = append(others, result)
				}
			}
			if len(others) > 0 {
				kept = append(kept, others)
			}
		}
	}
	return kept
}
