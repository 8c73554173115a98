package experiments

import (
	"math"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// Jobs that share a cluster are not independent, so intervals treat whole groups of
// jobs, called units, as the observations. A partition puts each test job in a unit.
type partition struct {
	units int
	unit  [][]int // This is indexed by episode, then job.
}

const (
	mostUnits    = 40 // Further episodes are grouped, which costs an interval almost nothing.
	mostBlocks   = 20
	fewestBlocks = 5
	jobsInBlock  = 10 // A block has at least this many distinct jobs.
)

// partitions returns the ways to divide test jobs into units, or none if there are
// too few for an interval. The units are the episodes. A lone episode is cut into
// blocks of consecutive submissions, if blocks are allowed. Nothing tells how long
// its queues last, so it is cut several times, into ever longer blocks.
//
// A job that repeats an earlier one joins that job's unit, and so adds no confidence.
func partitions(episodes []traces.Episode, allowBlocks bool) []partition {
	ids, distinctJobs, distinctEpisodes := identify(episodes)
	divide := func(units int, unitOf func(identity) int) partition {
		p := partition{units, make([][]int, len(ids))}
		for episode := range ids {
			for _, id := range ids[episode] {
				p.unit[episode] = append(p.unit[episode], unitOf(id))
			}
		}
		return p
	}
	if distinctEpisodes > 1 {
		units := min(distinctEpisodes, mostUnits)
		return []partition{divide(units, func(id identity) int { return id.episode * units / distinctEpisodes })}
	}
	var all []partition
	for blocks := min(distinctJobs/jobsInBlock, mostBlocks); blocks > 1 && allowBlocks; blocks /= 2 {
		all = append(all, divide(blocks, func(id identity) int { return id.job * blocks / distinctJobs }))
		if blocks/2 < fewestBlocks {
			break
		}
	}
	return all
}

// An identity numbers a job among the distinct jobs, and its episode among the
// distinct episodes. A job that repeats another has that job's identity.
type identity struct{ episode, job int }

// identify returns each job's identity. An episode is distinct unless at least half
// of its jobs repeat those of earlier episodes; then it counts as one of those.
func identify(episodes []traces.Episode) (ids [][]identity, distinctJobs, distinctEpisodes int) {
	originals := findOriginals(episodes)
	ids = make([][]identity, len(episodes))
	for e := range episodes {
		number, borrowed := 0, 0
		for _, original := range originals[e] {
			if original.episode != e {
				number = ids[original.episode][original.job].episode
				borrowed++
			}
		}
		if 2*borrowed < len(originals[e]) {
			number = distinctEpisodes
			distinctEpisodes++
		}
		for i, original := range originals[e] {
			id := identity{number, distinctJobs}
			if original == (position{e, i}) {
				distinctJobs++
			} else {
				id = ids[original.episode][original.job]
			}
			ids[e] = append(ids[e], id)
		}
	}
	return ids, distinctJobs, distinctEpisodes
}

// A position is a job's place among the test episodes.
type position struct{ episode, job int }

// Single jobs are often alike by chance. A job is a repeat only as part of a run of this many.
const repeatedRun = 5

// findOriginals returns, for each job, the position of an earlier job that it repeats,
// or else its own. Ids do not count, nor does the time at which a run of jobs begins.
// A job also repeats the one before it if both are alike and arrive together.
func findOriginals(episodes []traces.Episode) [][]position {
	originals := make([][]position, len(episodes))
	firstSeen := map[uint64][]position{}
	for e, episode := range episodes {
		var sequence []position // This leaves out the jobs that repeat the one before.
		for i, j := range episode.Jobs {
			own := position{e, i}
			if i > 0 && runKey(episode.Jobs[i-1], j) == runKey(j, j) {
				own = originals[e][i-1]
			} else {
				sequence = append(sequence, own)
			}
			originals[e] = append(originals[e], own)
		}
		length := min(repeatedRun, len(sequence))
		for first := 0; first+length <= len(sequence); first++ {
			run := sequence[first : first+length]
			key := uint64(0)
			for _, p := range run {
				key = seed.Mix(key, runKey(episode.Jobs[p.job], episode.Jobs[run[0].job]))
			}
			if firstSeen[key] == nil {
				firstSeen[key] = run
				continue
			}
			for k, p := range run {
				originals[e][p.job] = firstSeen[key][k]
			}
		}
	}
	return originals
}

// runKey hashes a job's size and length, and how long after another job it was submitted.
func runKey(j, first job.Job) uint64 {
	r := j.Record
	milliseconds := int64(math.Round(1000 * (r.Submit - first.Record.Submit)))
	return seed.Mix(uint64(milliseconds), math.Float64bits(r.Duration), math.Float64bits(r.Work),
		uint64(r.Request.Workers), uint64(r.Request.PS), seed.Text(r.Model))
}
