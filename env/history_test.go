package env

import (
	"math"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// The index of a stage is the least expected work for each finish, over all stages at which one could stop.
func TestIndexIsTheGittinsIndex(t *testing.T) {
	rng := seed.Rand(1)
	for range 20 {
		var group, all record
		for stage := range stages {
			group.left[stage] = 10 * rng.Float64()
			group.finished[stage] = group.left[stage] * math.Pow(rng.Float64(), 3)
		}
		group.refresh(&all)
		for from := range stages {
			want, alive, work := math.Inf(1), 1.0, 0.0
			for stage := from; stage < stages; stage++ {
				hazard := group.hazard(stage, priorHazard)
				work += alive * (stageStart[stage+1] - stageStart[stage]) * (1 - hazard/2)
				alive *= 1 - hazard
				want = min(want, work/(1-alive))
			}
			fixture.Near(t, "the index", group.index[from], want, 1e-6)
		}
	}
}

func jobsOf(user string, count int, duration float64, unfinished bool) (jobs []job.Job) {
	for range count {
		jobs = append(jobs, job.Job{Record: &job.Record{User: user, Unfinished: unfinished}, Duration: duration})
	}
	return jobs
}

func newArchive(prior *Prior) *archive {
	a := &archive{prior: prior, lookup: map[uint64]int{}}
	a.reset()
	return a
}

func guessFor(a *archive, user string, done float64) float64 {
	c := a.enrol(&job.Record{User: user})
	a.progress(&c, done)
	guess, _ := a.guess(c, done)
	return guess
}

func TestGuessesFollowEachUsersJobs(t *testing.T) {
	prior, online := &Prior{}, newArchive(nil)
	for user, duration := range map[string]float64{"short": 600, "long": 60_000} {
		prior.Add(jobsOf(user, 30, duration, false))
		for range 30 {
			c := online.enrol(&job.Record{User: user})
			online.finish(&c, duration)
		}
	}
	for source, a := range map[string]*archive{"the prior": newArchive(prior), "the episode": online} {
		fixture.Near(t, "a short job's guess from "+source, guessFor(a, "short", 0), 600, 0.25)
		if long := guessFor(a, "long", 0); long < 20*600 {
			t.Errorf("a long job's guess from %s is only %.0f s", source, long)
		}
		fixture.Near(t, "a long job's guess when half done", guessFor(a, "long", 30_000), 30_000, 0.25)
	}
	if fresh, old := guessFor(newArchive(nil), "", 0), guessFor(newArchive(nil), "", 1e5); fresh >= old {
		t.Errorf("with no evidence, a new job's guess of %.0f s is not below an old one's of %.0f s", fresh, old)
	}
}

func TestUnfinishedJobsLengthenTheGuess(t *testing.T) {
	finished, both := &Prior{}, &Prior{}
	finished.Add(jobsOf("", 5, 600, false))
	both.Add(jobsOf("", 5, 600, false))
	both.Add(jobsOf("", 5, 1e6, true))
	fixture.Near(t, "the guess when half run on", guessFor(newArchive(both), "", 0), 2*guessFor(newArchive(finished), "", 0), 0.2)
}

func TestTrainingPriorHidesSmallGroups(t *testing.T) {
	prior := &Prior{}
	prior.Add(jobsOf("many", 30, 600, false))
	prior.Add(jobsOf("one", 1, 60_000, false))
	a := newArchive(prior.ForTraining())
	if one, stranger := guessFor(a, "one", 0), guessFor(a, "stranger", 0); one != stranger {
		t.Errorf("the lone job's guess of %.0f s differs from a stranger's of %.0f s", one, stranger)
	}
}
