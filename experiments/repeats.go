package experiments

import (
	"math"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/traces"
)

// repeatLength is the number of consecutive jobs that must match earlier jobs to count
// as repeats. Single jobs are often alike by chance.
const repeatLength = 5

// A position is a job's place among the test episodes.
type position struct {
	episode, job int
}

// An identity numbers a job among the distinct jobs, and its episode among the
// distinct episodes. A job that repeats another job has that job's identity.
type identity struct {
	episode, job int
}

// identities tell which test jobs are distinct.
type identities struct {
	ofJob            [][]identity // The identities are indexed by episode, then job.
	distinctJobs     int
	distinctEpisodes int
}

// identify gives each job its identity.
func identify(episodes []traces.Episode) identities {
	ids := identities{ofJob: make([][]identity, len(episodes))}
	for e, originals := range findOriginals(episodes) {
		episodeNumber := ids.numberEpisode(e, originals)
		for i, original := range originals {
			var id identity
			if original == (position{e, i}) {
				id = identity{episode: episodeNumber, job: ids.distinctJobs}
				ids.distinctJobs++
			} else {
				id = ids.ofJob[original.episode][original.job]
			}
			ids.ofJob[e] = append(ids.ofJob[e], id)
		}
	}
	return ids
}

// numberEpisode returns the number of episode e among the distinct episodes, given the originals
// of its jobs. If at least half of its jobs repeat jobs of earlier episodes, the episode takes the
// number of the last episode that it repeats. Otherwise it takes a new number.
func (ids *identities) numberEpisode(e int, originals []position) int {
	var number, repeats int
	for _, original := range originals {
		if original.episode != e {
			number = ids.ofJob[original.episode][original.job].episode
			repeats++
		}
	}
	if 2*repeats < len(originals) {
		number = ids.distinctEpisodes
		ids.distinctEpisodes++
	}
	return number
}

// findOriginals returns, for each job, the position of an earlier job that it repeats, or else its own
// position. A job repeats another if both are at the same place in like sequences of jobs, whatever
// their ids and whenever the sequences begin. A job also repeats the job just before it if the two
// are alike and arrive together.
func findOriginals(episodes []traces.Episode) [][]position {
	originals := make([][]position, len(episodes))
	firstSeen := map[uint64][]position{}
	for e, episode := range episodes {
		var singles []position // The singles are the jobs that do not repeat the job just before.
		for i, j := range episode.Jobs {
			original := position{e, i}
			if i > 0 && jobKey(episode.Jobs[i-1], j) == jobKey(j, j) {
				original = originals[e][i-1]
			} else {
				singles = append(singles, original)
			}
			originals[e] = append(originals[e], original)
		}

		length := min(repeatLength, len(singles))
		for first := 0; first+length <= len(singles); first++ {
			sequence := singles[first : first+length]
			key := sequenceKey(episode.Jobs, sequence)
			earlier := firstSeen[key]
			if earlier == nil {
				firstSeen[key] = sequence
				continue
			}
			for k, p := range sequence {
				originals[e][p.job] = earlier[k]
			}
		}
	}
	return originals
}

// sequenceKey hashes some of an episode's jobs, with their times counted from the first of them.
func sequenceKey(jobs []job.Job, sequence []position) uint64 {
	var key uint64
	for _, p := range sequence {
		key = seed.Mix(key, jobKey(jobs[p.job], jobs[sequence[0].job]))
	}
	return key
}

// jobKey hashes a job's size, length and model, and how long after the job first it was submitted.
func jobKey(j, first job.Job) uint64 {
	r := j.Record
	milliseconds := int64(math.Round(1000 * (r.Submit - first.Record.Submit)))
	return seed.Mix(
		uint64(milliseconds),
		math.Float64bits(r.Duration),
		math.Float64bits(r.Work),
		uint64(r.Request.Workers),
		uint64(r.Request.PS),
		seed.Text(r.Model),
	)
}
