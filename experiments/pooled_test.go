package experiments_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/experiments/summary"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/stats"
)

// logOutcome returns the outcome of the candidate learned and of the heuristics afs and srtf.
func logOutcome(name string, unit int, learned, afs, srtf stats.Optional) experiments.Outcome {
	return experiments.Outcome{Name: name, Unit: unit, Scores: []experiments.PolicyScore{
		{Policy: "learned", Role: experiments.CandidateRole, Score: learned},
		{Policy: "afs", Role: experiments.HeuristicRole, Score: afs},
		{Policy: "srtf", Role: experiments.HeuristicRole, Score: srtf},
	}}
}

func threeLogs() []experiments.Outcome {
	return []experiments.Outcome{
		logOutcome("a", 1, 90, 100, 200),
		logOutcome("b", 2, 9100, 20000, 10000),
		logOutcome("c", 3, 0.89, 1, 4),
	}
}

func TestPoolTakesTheGeometricMeanAgainstEachLogsBest(t *testing.T) {
	all := experiments.Pool(threeLogs())
	fixture.Near(t, "the ratio to the best", float64(1+all[0].Change), math.Cbrt(0.9*0.91*0.89), 1e-12)
	fixture.Near(t, "the ratio to afs", float64(1+all[1].Change), math.Cbrt(0.9*0.455*0.89), 1e-12)
	const want = "Over 3 logs, learned beats each log's best heuristic: -10.0% [-12.5%, -7.5%]; " +
		"its worst log is b, at -9.0%."
	if got := summary.PooledVerdict(experiments.LogUnit, all); got != want {
		t.Error(got)
	}
}

func TestALogListedTwiceAddsNoConfidence(t *testing.T) {
	logs := threeLogs()
	once := experiments.Pool(logs)[0]
	twice := experiments.Pool(append(logs, logs[1]))[0]
	if twice.Comparison != once.Comparison || twice.Units != 3 {
		t.Errorf("listed once: %+v\ntwice: %+v", once, twice)
	}
	alone := experiments.Pool([]experiments.Outcome{logs[0], logs[0]})[0]
	if alone.Low.Valid() || alone.Verdict != experiments.Inconclusive {
		t.Errorf("one log twice gives %+v", alone)
	}
}

func TestPoolFlagsUnfinishedAndSeenJobs(t *testing.T) {
	logs := threeLogs()
	logs[0].Scores[0].Unfinished = 1
	logs[2].Scores[0].TrainedOn = 7
	logs[0].Scores[1].Unfinished = 1 // The best heuristic of the first log is then srtf.
	all := experiments.Pool(logs)
	fixture.Near(t, "the ratio to the best", float64(1+all[0].Change), math.Cbrt(0.45*0.91*0.89), 1e-12)
	if got := summary.PooledVerdict(experiments.LogUnit, all); !strings.Contains(got, "trained on 7") {
		t.Error(got)
	}

	logs[0].Scores[1].Unfinished = 0
	if got := experiments.Pool(logs)[0]; got.High > 0 || got.Verdict != experiments.Inconclusive {
		t.Errorf("an unfinished job gives %+v", got)
	}
}

// Each log has an effect of its own, which all of its tests share, and each test adds a little
// noise. An interval that took the tests as its units would be far too narrow.
func TestPooledIntervalsCover(t *testing.T) {
	const (
		trials      = 2000
		testsPerLog = 3
		truth       = -0.04 // This is the mean log ratio.
	)
	effects := []struct {
		name          string
		draw          func(*rand.Rand) float64 // The mean is 0.
		leastCoverage float64
	}{
		{name: "normal", draw: (*rand.Rand).NormFloat64, leastCoverage: 0.94},
		{name: "skewed", draw: func(r *rand.Rand) float64 { return r.ExpFloat64() - 1 }, leastCoverage: 0.9},
	}
	rng := seed.Rand(1)
	for _, effect := range effects {
		for _, logs := range []int{3, 11} {
			covered := 0.0
			for range trials {
				var outcomes []experiments.Outcome
				for log := range logs {
					ofLog := truth + 0.05*effect.draw(rng)
					for range testsPerLog {
						score := stats.Optional(math.Exp(ofLog + 0.01*rng.NormFloat64()))
						outcomes = append(outcomes, logOutcome("", log, score, 1, 2))
					}
				}
				p := experiments.Pool(outcomes)[0]
				if change := stats.Optional(math.Expm1(truth)); p.Low <= change && change <= p.High {
					covered++
				}
			}
			covered /= trials
			if covered < effect.leastCoverage || covered > 0.98 {
				t.Errorf("with %d logs and %s effects, %.1f%% of the intervals cover", logs, effect.name, 100*covered)
			}
		}
	}
}
