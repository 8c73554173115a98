package cluster

import (
	"math"

	"github.com/allot-sched/allot/internal/seed"
)

// A trait is something that two jobs may have in common.
type trait int

const (
	traitRequest trait = iota
	traitModel
	traitLimit
	traitUser
	traitStem // A stem is a job's name without its digits, so that run-1 and run-2 have one stem.
	traitName
	traitCount
)

// traits has a hash of each trait of a job. The hash is 0 if the job does not state the trait.
type traits [traitCount]uint64

func traitsOf(d *Description) traits {
	t := traits{
		traitRequest: seed.Mix(uint64(d.Request.Workers), uint64(d.Request.PS)),
		traitModel:   hashText(d.Model),
		traitLimit:   math.Float64bits(d.TimeLimit),
		traitUser:    hashText(d.User),
		traitName:    hashText(d.Name),
	}
	if d.Name != "" {
		stem := make([]byte, 0, 32)
		for _, c := range []byte(d.Name) {
			if c < '0' || c > '9' {
				stem = append(stem, c)
			}
		}
		t[traitStem] = seed.Text(string(stem))
	}
	return t
}

func hashText(s string) uint64 {
	if s == "" {
		return 0
	}
	return seed.Text(s)
}

// A level is a way to put jobs in groups. The jobs of a group have the same traits.
type level struct {
	traits []trait // A job that does not state the first of these has no group at the level.
	memory float64 // A group follows about this many of its latest jobs.

	// broad tells that a group is a kind of job that keeps coming, and not one user's series of jobs.
	broad bool
}

// The first level and the last have names, since they are treated apart from the others.
const (
	similarLevel = 0  // [History.Jobs] counts the job's group at this level.
	burstLevel   = 12 // A burst is some jobs of one group at similarLevel that were submitted in quick succession.
	levelCount   = 13
)

// burstGap is the longest time between two consecutive jobs of a burst.
const burstGap = 300

var levels = [levelCount]level{
	similarLevel: {traits: []trait{traitRequest, traitUser, traitModel}, memory: 10},
	{memory: 1000, broad: true},
	{memory: 20},
	{traits: []trait{traitRequest}, memory: 100, broad: true},
	{traits: []trait{traitModel}, memory: 100, broad: true},
	{traits: []trait{traitModel, traitRequest}, memory: 30, broad: true},
	{traits: []trait{traitLimit}, memory: 100, broad: true},
	{traits: []trait{traitUser}, memory: 100},
	{traits: []trait{traitUser}, memory: 4},
	{traits: []trait{traitLimit, traitUser, traitRequest}, memory: 12},
	{traits: []trait{traitStem, traitUser}, memory: 12},
	{traits: []trait{traitName, traitUser, traitRequest, traitLimit}, memory: 4},
	burstLevel: {memory: 30},
}

// key returns the key of a job's group at a level, and whether the job has a group there.
func (t *traits) key(level int) (key uint64, ok bool) {
	key = uint64(level)
	for i, shared := range levels[level].traits {
		if i == 0 && t[shared] == 0 {
			return 0, false
		}
		key = seed.Mix(key) ^ t[shared]
	}
	return seed.Mix(key), true
}

// A group counts what has become of some like jobs.
type group struct {
	key     uint64
	level   int
	keep    float64 // This is the decay of the tallies, which follows from the level's memory.
	reached int     // The tallies from this stage on are empty.

	finished  int // This counts the jobs that have finished.
	lastStage int // The latest of them finished in this stage.

	// scatter is a moving average of the stages between the ends of consecutive jobs, less usualScatter.
	scatter float64

	unfinished int // This counts the jobs that still refer to the group.
	lastUsed   int // This is the number of the group's latest job, in order of submission.

	// A group at similarLevel has the key of its latest burst, and the time of its latest job.
	burst      uint64
	lastSubmit float64

	tallies [stages]tally
}

// outlive counts a job that has outlived the stages from one up to another.
func (g *group) outlive(from, to int) {
	for stage := from; stage < to; stage++ {
		g.tallies[stage].count(false, g.keep)
	}
	g.reached = max(g.reached, to)
}

// finish counts a job that has finished in a stage.
func (g *group) finish(stage int) {
	const (
		usualScatter  = 2
		mostScatter   = 4
		scatterMemory = 4
	)
	g.tallies[stage].count(true, g.keep)
	g.reached = max(g.reached, stage+1)
	if g.finished > 0 {
		apart := min(max(stage-g.lastStage, g.lastStage-stage), mostScatter)
		g.scatter += (float64(apart-usualScatter) - g.scatter) / scatterMemory
	}
	g.lastStage = stage
	g.finished++
}

// idleness returns the submissions since the group was last used, for each of the group's finished jobs.
// The idlest groups are the least likely to be needed again.
func (g *group) idleness(submitted int) float64 {
	return float64(submitted-g.lastUsed) / float64(g.finished+1)
}

// A groupTable holds the groups of one episode. It copies a group from the prior when a job first needs it.
type groupTable struct {
	prior     *Prior
	byKey     map[uint64]*group
	used      []*group
	free      []*group
	submitted int
}

// maxIdleness is the idleness at which a group is forgotten, so that a million
// jobs with different names do not leave a million groups.
const maxIdleness = 2000

func (t *groupTable) reset() {
	t.free = append(t.free, t.used...)
	t.used = t.used[:0]
	clear(t.byKey)
	t.submitted = 0
}

// join returns the groups of a new job in the order of their levels, in the memory of dst.
func (t *groupTable) join(dst []*group, s *submission) []*group {
	t.submitted++
	if t.submitted%maxIdleness == 0 {
		t.forgetIdle()
	}
	dst = dst[:0]
	for level := range burstLevel {
		if key, ok := s.traits.key(level); ok {
			dst = append(dst, t.use(key, level))
		}
	}
	similar := dst[similarLevel]
	if similar.burst == 0 || math.Abs(s.time-similar.lastSubmit) > burstGap {
		similar.burst = seed.Mix(burstLevel, uint64(t.submitted))
	}
	similar.lastSubmit = s.time
	return append(dst, t.use(similar.burst, burstLevel))
}

// use returns the group with a key, and notes that the latest job is in that group.
func (t *groupTable) use(key uint64, level int) *group {
	g := t.byKey[key]
	if g == nil {
		g = t.add(key, level)
	}
	g.unfinished++
	g.lastUsed = t.submitted
	return g
}

func (t *groupTable) add(key uint64, level int) *group {
	if len(t.free) == 0 {
		t.free = append(t.free, &group{})
	}
	g := t.free[len(t.free)-1]
	t.free = t.free[:len(t.free)-1]
	*g = group{key: key, level: level, keep: keepFor(levels[level].memory)}
	t.prior.Lengths[key].restore(g)
	t.byKey[key] = g
	t.used = append(t.used, g)
	return g
}

func (t *groupTable) forgetIdle() {
	kept := t.used[:0]
	for _, g := range t.used {
		if g.unfinished > 0 || g.idleness(t.submitted) < maxIdleness {
			kept = append(kept, g)
			continue
		}
		delete(t.byKey, g.key)
		t.free = append(t.free, g)
	}
	t.used = kept
}
