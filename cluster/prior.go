package cluster

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-sched/allot/cluster/speeds"
)

// A Prior is what is known about the lengths and speeds of jobs before an episode starts. [FitPrior] learns
// it from training jobs, and every policy in a comparison gets the same one.
// The zero value has seen no jobs, and has default weights.
type Prior struct {
	// Weights say how much each kind of evidence counts in a forecast.
	Weights []float64 `json:"weights,omitempty"`

	// Lengths has an entry for each group of like jobs. The keys are hashes, so
	// that a stored prior holds no name of a user or of a job.
	Lengths map[uint64]*LengthCounts `json:"lengths,omitempty"`

	// Speeds is where online estimates start from. It may be nil.
	Speeds *speeds.Prior `json:"speeds,omitempty"`
}

// LengthCounts says what became of the latest jobs of one group.
type LengthCounts struct {
	// Broad tells that the group is a kind of job that keeps coming, and not one user's series of jobs.
	Broad bool `json:"broad,omitempty"`

	// Left counts the jobs that left each stage of work, and Finished those that left it by finishing.
	Left     []float32 `json:"left"`
	Finished []float32 `json:"finished"`

	// Jobs counts all the group's finished jobs, of which the latest ended in LastStage.
	// Scatter is low if consecutive jobs had nearly the same length.
	Jobs      int     `json:"jobs"`
	LastStage int     `json:"last_stage"`
	Scatter   float32 `json:"scatter"`
}

// maxPriorGroups is the most groups that a prior keeps.
const maxPriorGroups = 1000

// ForTraining returns the prior to use when playing the very jobs that p was learned from. It keeps
// the weights and the speeds, and only those groups that are broad and large. Any other group would give away the
// lengths of its own jobs, and a long episode soon learns such a group anew. The prior may be nil.
func (p *Prior) ForTraining() *Prior {
	const fewestJobs = 10
	if p == nil {
		return nil
	}
	common := &Prior{Weights: p.Weights, Speeds: p.Speeds, Lengths: map[uint64]*LengthCounts{}}
	for key, counts := range p.Lengths {
		if counts != nil && counts.Broad && counts.Jobs >= fewestJobs {
			common.Lengths[key] = counts
		}
	}
	return common
}

func (p *Prior) weights() weights {
	w := defaultWeights
	copy(w[:], p.Weights)
	return w
}

// counts returns the table's least idle groups, in the form in which a prior stores them.
// No burst goes on into another episode.
func (t *groupTable) counts() map[uint64]*LengthCounts {
	groups := slices.DeleteFunc(slices.Clone(t.used), func(g *group) bool { return g.level == burstLevel })
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Compare(a.idleness(t.submitted), b.idleness(t.submitted))
	})
	stored := map[uint64]*LengthCounts{}
	for _, g := range groups[:min(len(groups), maxPriorGroups)] {
		c := &LengthCounts{
			Broad:     levels[g.level].broad,
			Jobs:      g.finished,
			LastStage: g.lastStage,
			Scatter:   hundredths(g.scatter),
		}
		for _, t := range g.tallies[:g.reached] {
			c.Left = append(c.Left, hundredths(t.left))
			c.Finished = append(c.Finished, hundredths(t.finished))
		}
		stored[g.key] = c
	}
	return stored
}

// hundredths rounds a number to two decimals, which keeps a stored prior short.
func hundredths(x float64) float32 {
	return float32(math.Round(100*x) / 100)
}

// restore copies the counts, which may be nil, into an empty group.
func (c *LengthCounts) restore(g *group) {
	if c == nil {
		return
	}
	g.finished = c.Jobs
	g.lastStage = c.LastStage
	g.scatter = float64(c.Scatter)
	g.reached = min(len(c.Left), len(c.Finished), stages)
	for stage := range g.reached {
		g.tallies[stage] = tally{left: float64(c.Left[stage]), finished: float64(c.Finished[stage])}
	}
}
