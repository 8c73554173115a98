package cluster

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
		var group, all distribution
		for stage := range stages {
			group.left[stage] = 10 * rng.Float64()
			group.finished[stage] = group.left[stage] * math.Pow(rng.Float64(), 3)
		}
		group.computeIndices(&all)
		for from := range stages {
			fixture.Near(t, "the index", group.index[from], indexByDefinition(&group, from), 1e-6)
		}
	}
}

func indexByDefinition(d *distribution, from int) float64 {
	index := math.Inf(1)
	alive := 1.0
	work := 0.0
	for stage := from; stage < stages; stage++ {
		hazard := d.hazard(stage, priorHazard)
		work += alive * (stageStart[stage+1] - stageStart[stage]) * (1 - hazard/2)
		alive *= 1 - hazard
		index = min(index, work/(1-alive))
	}
	return index
}

func jobsOf(user string, count int, duration float64, unfinished bool) []job.Job {
	var jobs []job.Job
	for range count {
		jobs = append(jobs, job.Job{Record: &job.Record{User: user, Unfinished: unfinished}, Duration: duration})
	}
	return jobs
}

func guessFor(l *LengthLearner, user string, done float64) float64 {
	l.Submitted(0, &Spec{Description: Description{User: user}})
	var belief Belief
	l.Estimate(0, done, &belief)
	return belief.Remaining
}

func TestGuessesFollowEachUsersJobs(t *testing.T) {
	prior := &Prior{}
	online := NewLengthLearner(nil)
	for user, duration := range map[string]float64{"short": 600, "long": 60_000} {
		prior.Add(jobsOf(user, 30, duration, false))
		for range 30 {
			online.Submitted(0, &Spec{Description: Description{User: user}})
			online.Finished(0, duration)
		}
	}
	for source, learner := range map[string]*LengthLearner{"prior": NewLengthLearner(prior), "episode": online} {
		fixture.Near(t, "a short job's guess from the "+source, guessFor(learner, "short", 0), 600, 0.25)
		if long := guessFor(learner, "long", 0); long < 20*600 {
			t.Errorf("a long job's guess from the %s is only %.0f s", source, long)
		}
		fixture.Near(t, "a long job's guess when half done", guessFor(learner, "long", 30_000), 30_000, 0.25)
	}
}

func TestWithoutEvidenceNewJobsGoFirst(t *testing.T) {
	fresh := guessFor(NewLengthLearner(nil), "", 0)
	old := guessFor(NewLengthLearner(nil), "", 1e5)
	if fresh >= old {
		t.Errorf("a new job's guess of %.0f s is not below an old one's of %.0f s", fresh, old)
	}
}

func TestUnfinishedJobsLengthenTheGuess(t *testing.T) {
	prior := &Prior{}
	prior.Add(jobsOf("", 5, 600, false))
	before := guessFor(NewLengthLearner(prior), "", 0)
	prior.Add(jobsOf("", 5, 1e6, true))
	fixture.Near(t, "the guess when half run on", guessFor(NewLengthLearner(prior), "", 0), 2*before, 0.2)
}

func TestTrainingPriorHidesSmallGroups(t *testing.T) {
	prior := &Prior{}
	prior.Add(jobsOf("many", 30, 600, false))
	prior.Add(jobsOf("one", 1, 60_000, false))
	learner := NewLengthLearner(prior.ForTraining())
	lone := guessFor(learner, "one", 0)
	stranger := guessFor(learner, "stranger", 0)
	if lone != stranger {
		t.Errorf("the lone job's guess of %.0f s differs from a stranger's of %.0f s", lone, stranger)
	}
}
