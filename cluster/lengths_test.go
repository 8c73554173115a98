package cluster

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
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
		var f Forecast
		for stage := range stages {
			left := 10 * rng.Float64()
			group.tallies[stage] = tally{left: left, finished: left * math.Pow(rng.Float64(), 3)}
			f.hazards[stage] = group.tallies[stage].hazard(priorHazard, 1)
		}
		group.computeIndices(&all)
		for from := range stages {
			fixture.Near(t, "the index", f.index(from), indexByDefinition(&f, from), 1e-6)
			fixture.Near(t, "version 1's index", group.index[from], indexByDefinition(&f, from), 1e-6)
		}
	}
}

func indexByDefinition(f *Forecast, from int) float64 {
	index := math.Inf(1)
	alive := 1.0
	work := 0.0
	for stage := from; stage < stages; stage++ {
		hazard := f.hazards[stage]
		work += alive * (stageStart[stage+1] - stageStart[stage]) * (1 - hazard/2)
		alive *= 1 - hazard
		index = min(index, work/(1-alive))
	}
	return index
}

// episodeOf returns n jobs, each of which is submitted a gap after the one before.
func episodeOf(n int, gap float64, record func(i int) job.Record) []job.Job {
	var jobs []job.Job
	for i := range n {
		r := record(i)
		jobs = append(jobs, job.Job{Record: &r, Submit: float64(i) * gap, Duration: r.Duration})
	}
	return jobs
}

func copiesOf(n int, r job.Record) []job.Job {
	return episodeOf(n, 1e6, func(int) job.Record { return r })
}

func beliefAbout(prior *Prior, r job.Record, done float64) Belief {
	l := NewLengthLearner(prior)
	l.Submitted(0, &Spec{Description: Describe(&r)})
	var belief Belief
	l.Estimate(0, done, &belief)
	return belief
}

// logLoss returns the mean of -ln(the chance that was forecast for the stage in which a job ended).
func logLoss(prior *Prior, jobs []job.Job) float64 {
	loss := 0.0
	prior.Forecasts(jobs, func(j *job.Job, f *Forecast) {
		_, within := f.Chances(j.Duration)
		loss -= math.Log(within) / float64(len(jobs))
	})
	return loss
}

func TestEachTraitTellsJobsApart(t *testing.T) {
	pairs := map[string][2]job.Record{
		"user":       {{User: "a"}, {User: "b"}},
		"model":      {{Model: "a"}, {Model: "b"}},
		"request":    {{Request: job.Shape{Workers: 1}}, {Request: job.Shape{Workers: 8}}},
		"name":       {{Name: "run-1"}, {Name: "run-2"}},
		"time limit": {{TimeLimit: 1e6}, {TimeLimit: 2e6}},
	}
	for trait, pair := range pairs {
		pair[0].Duration = 600
		pair[1].Duration = 60_000
		rng := seed.Rand(1)
		prior := FitPrior(episodeOf(300, 1e5, func(int) job.Record { return pair[rng.IntN(2)] }))
		short := beliefAbout(prior, pair[0], 0)
		long := beliefAbout(prior, pair[1], 0)
		fixture.Near(t, "the short job's index by "+trait, short.Remaining, 600, 0.25)
		if long.Remaining < 10*short.Remaining || long.Expected < 30*short.Expected {
			t.Errorf("by %s, the short job gets %+v and the long one %+v", trait, short, long)
		}
		halfDone := beliefAbout(prior, pair[1], 30_000)
		fixture.Near(t, "the index when half done", halfDone.Remaining, 30_000, 0.25)
		fixture.Near(t, "the expected work when half done", halfDone.Expected, 30_000, 0.3)
		fixture.Near(t, "the typical length when half done", halfDone.Similar.Typical, long.Similar.Typical, 0.1)
	}
}

func TestANewNameFollowsItsStem(t *testing.T) {
	rng := seed.Rand(1)
	prior := FitPrior(episodeOf(300, 1e5, func(i int) job.Record {
		if rng.IntN(2) == 0 {
			return job.Record{Name: fmt.Sprint("debug-", i), Duration: 600}
		}
		return job.Record{Name: fmt.Sprint("train-", i), Duration: 60_000}
	}))
	fixture.Near(t, "the guess", beliefAbout(prior, job.Record{Name: "train-999"}, 0).Expected, 60_000, 0.5)
}

func TestJobsEndAtALimitThatWasNeverSeen(t *testing.T) {
	prior := FitPrior(episodeOf(300, 1e6, func(i int) job.Record {
		limit := 1000 * math.Exp(5*seed.Uniform(uint64(i)))
		return job.Record{TimeLimit: limit, Duration: limit}
	}))
	if belief := beliefAbout(prior, job.Record{TimeLimit: 600}, 0); belief.Remaining > 750 {
		t.Errorf("a job with a limit of 600 s is guessed to need %.0f s", belief.Remaining)
	}
}

// A job that waits learns from the jobs that were submitted with it, though the prior has seen nothing.
func TestAWaitingJobFollowsItsBurst(t *testing.T) {
	const burstJobs = 20
	l := NewLengthLearner(&Prior{})
	for h := range Handle(2 * burstJobs) {
		l.Submitted(h, &Spec{Submit: float64(h/burstJobs) * 1e4})
	}
	var short, long Belief
	for h := range Handle(burstJobs - 1) {
		l.Estimate(burstJobs-1, 0, &short)
		l.Estimate(2*burstJobs-1, 0, &long)
		l.Finished(h, 600)
		l.Finished(burstJobs+h, 60_000)
	}
	if long.Expected < 4*short.Expected {
		t.Errorf("the short burst's last job is expected to need %.0f s, and the long one's %.0f s",
			short.Expected, long.Expected)
	}
}

func TestWithoutEvidenceNewJobsGoFirst(t *testing.T) {
	fresh := beliefAbout(&Prior{}, job.Record{}, 0).Remaining
	old := beliefAbout(&Prior{}, job.Record{}, 1e5).Remaining
	if fresh >= old {
		t.Errorf("a new job's guess of %.0f s is not below an old one's of %.0f s", fresh, old)
	}
}

func TestUnfinishedJobsLengthenTheGuess(t *testing.T) {
	short := job.Record{Duration: 600}
	records := []job.Record{short, {Duration: 1e6, Unfinished: true}}
	before := beliefAbout(FitPrior(copiesOf(200, short)), short, 0)
	prior := FitPrior(episodeOf(200, 1e6, func(i int) job.Record { return records[i%2] }))
	fixture.Near(t, "the guess when half run on", beliefAbout(prior, short, 0).Remaining, 2*before.Remaining, 0.25)
	if atEnd := beliefAbout(prior, short, 1e6).Expected; atEnd < 1e6 {
		t.Errorf("a job is expected to end %.0f s after the others' log ended", atEnd)
	}
}

func TestTrainingPriorHidesEachUsersJobs(t *testing.T) {
	lone := job.Record{User: "one", Name: "sweep", Duration: 60_000}
	prior := FitPrior(copiesOf(30, job.Record{User: "many", Duration: 600}), copiesOf(30, lone))
	stranger := job.Record{User: "stranger"}
	if beliefAbout(prior, lone, 0).Similar == beliefAbout(prior, stranger, 0).Similar {
		t.Error("the whole prior does not know the user")
	}
	if beliefAbout(prior.ForTraining(), lone, 0).Similar != beliefAbout(prior.ForTraining(), stranger, 0).Similar {
		t.Error("the training prior knows the user")
	}
}

// variedJobs returns jobs whose lengths depend on their users alone, though the jobs have every other trait too.
func variedJobs(n int, key uint64) []job.Job {
	rng := seed.Rand(key)
	return episodeOf(n, 200, func(int) job.Record {
		user := rng.IntN(8)
		return job.Record{
			User:       fmt.Sprint("user", user),
			Name:       fmt.Sprint("name", rng.IntN(3)),
			Request:    job.Shape{Workers: 1 + rng.IntN(2)},
			TimeLimit:  float64(rng.IntN(3)) * 3000,
			Duration:   100 * math.Exp(float64(user)/2+rng.NormFloat64()/2),
			Unfinished: rng.IntN(20) == 0,
		}
	})
}

func TestFittedWeightsBeatTheDefaultsOnLaterJobs(t *testing.T) {
	prior := FitPrior(variedJobs(2000, 1))
	later := variedJobs(1000, 2)
	fitted := logLoss(prior, later)
	unfitted := logLoss(&Prior{Lengths: prior.Lengths}, later)
	if !(fitted <= unfitted-0.1) {
		t.Errorf("the log-loss is %.3f with fitted weights, and %.3f with the defaults", fitted, unfitted)
	}
}

func TestAForecastKnowsNothingOfJobsThatEndLater(t *testing.T) {
	lastForecast := func(duration float64) (last Forecast) {
		jobs := episodeOf(50, 10, func(int) job.Record { return job.Record{Duration: duration} })
		(&Prior{}).Forecasts(jobs, func(_ *job.Job, f *Forecast) { last = *f })
		return last
	}
	if lastForecast(600) != lastForecast(60_000) {
		t.Error("the forecast depends on lengths that could not be known yet")
	}
	if lastForecast(600) == lastForecast(60) {
		t.Error("the forecast ignores the jobs that have finished")
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	const step = 0.02
	l := NewLengthLearner(nil)
	var analytic, numeric weights
	l.replay(variedJobs(200, 1), func(source *job.Job, j *trackedJob) {
		outcome := submission{stage: stageOf(source.Duration), finished: !source.Record.Unfinished}
		gradient := l.evidence.gradient(j, l.submissions, &outcome)
		logLikelihood := func(i int, change float64) float64 {
			defer func(before weights) {
				l.weights = before
				l.meetNeighbours(j)
			}(l.weights)
			l.weights[i] += change
			l.meetNeighbours(j)
			l.evidence.forecast(j, 0, l.submissions, &l.weights)
			before, within := j.forecast.Chances(source.Duration)
			if outcome.finished {
				return math.Log2(within)
			}
			return math.Log2(1 - before)
		}
		for i := range gradient {
			analytic[i] += gradient[i]
			numeric[i] += (logLikelihood(i, step) - logLikelihood(i, -step)) / (2 * step)
		}
	})
	for i := range analytic {
		if !(math.Abs(analytic[i]-numeric[i]) <= 0.01*math.Abs(numeric[i])+0.01) {
			t.Errorf("weight %d has the derivative %g, want %g", i, analytic[i], numeric[i])
		}
	}
}

func TestNeighbourWeightsFollowTheirFormula(t *testing.T) {
	l := NewLengthLearner(nil)
	w := &l.weights
	checked := 0
	l.replay(variedJobs(300, 2), func(*job.Job, *trackedJob) {
		for _, j := range l.jobs {
			own := &l.submissions[j.number]
			for number, got := range j.neighbours(l.submissions) {
				other := &l.submissions[number]
				lag := math.Abs(float64(number - j.number))
				want := w[weightNeighbour] + w[weightLag]*math.Log2(lag) + w[weightGap]*logGap(own, other)
				for k := range own.traits {
					if own.traits[k] != other.traits[k] {
						want += w[weightDiffers+k]
					}
				}
				if !(math.Abs(math.Log2(got)-want) < 0.001) {
					t.Fatalf("job %d gives job %d the weight %g, want %g", j.number, number, got, math.Exp2(want))
				}
				checked++
			}
		}
	})
	if checked < 1000 {
		t.Errorf("only %d weights were checked", checked)
	}
}

func TestManyNamesLeaveASmallPriorWithoutNames(t *testing.T) {
	jobs := episodeOf(20_000, 1000, func(i int) job.Record {
		return job.Record{User: "secret", Name: fmt.Sprint("secret", i), Duration: 600}
	})
	l := NewLengthLearner(nil)
	l.replay(jobs, func(*job.Job, *trackedJob) {})
	if groups := len(l.groups.used) + len(l.groups.free); groups > len(jobs) {
		t.Errorf("the learner holds %d groups", groups)
	}
	prior := FitPrior(jobs)
	stored := fixture.Must(json.Marshal(prior))
	if len(prior.Lengths) > maxPriorGroups || strings.Contains(string(stored), "secret") {
		t.Errorf("the prior has %d groups, or a name", len(prior.Lengths))
	}
	if !slices.Equal(stored, fixture.Must(json.Marshal(FitPrior(jobs)))) {
		t.Error("a second fit gave other bytes")
	}
}

func TestWithdrawnJobsLeaveNoGroupsBehind(t *testing.T) {
	l := NewLengthLearner(nil)
	const jobs = 10 * maxIdleness
	for i := range jobs {
		// No job finishes, and each takes the handle of the one before.
		l.Submitted(0, &Spec{Description: Description{User: "u", Name: fmt.Sprint(i)}})
	}
	if groups := len(l.groups.used); groups > 3*maxIdleness {
		t.Errorf("%d withdrawn jobs have left %d groups", jobs, groups)
	}
}

func TestForgettingSubmissionsBoundsThemAndChangesNoBelief(t *testing.T) {
	const handles = 12
	jobs := variedJobs(5000, 3)
	forgetful := NewLengthLearner(nil)

	// A learner that has room for as many handles as jobs never forgets.
	complete := NewLengthLearner(nil)
	complete.Submitted(Handle(len(jobs)), &Spec{})
	complete.Reset()

	rng := seed.Rand(1)
	var done [handles]float64
	for i := range jobs {
		// The high handles are seldom taken again, so their jobs outlast hundreds of others.
		h := Handle(i)
		if i >= handles {
			h = Handle(min(rng.ExpFloat64()*1.5, handles-1))
		}
		for _, l := range []*LengthLearner{forgetful, complete} {
			if i >= handles && !jobs[i].Record.Unfinished {
				l.Finished(h, done[h]+jobs[i].Duration)
			}
			l.Submitted(h, &Spec{Description: Describe(jobs[i].Record), Submit: jobs[i].Submit})
		}
		done[h] = 0
		for h := range Handle(min(i+1, handles)) {
			var got, want Belief
			forgetful.Estimate(h, done[h], &got)
			complete.Estimate(h, done[h], &want)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("after job %d, the belief about handle %d is %+v, want %+v", i, h, got, want)
			}
			done[h] += 50 * rng.Float64()
		}
	}
	if len(complete.submissions) != len(jobs) {
		t.Fatalf("the learner for comparison has only %d submissions", len(complete.submissions))
	}
	if held := cap(forgetful.submissions); held > len(jobs)/5 {
		t.Errorf("%d jobs on %d handles have left room for %d submissions", len(jobs), handles, held)
	}
}
