package agent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/traces"
)

func TestEachLearnerBeatsItsStartOnHeldOutJobs(t *testing.T) {
	for _, lengths := range []env.Lengths{env.Known, env.Unknown} {
		w := workload(t, "pollux", "jobs", "60", "nodes", "6", "episodes", "40", "lengths", string(lengths))
		p := unfittedProblem(w)
		p.ValidationJobs = 3000
		start := heldOutScore(t, w, func() policy.Policy { return heuristic.NewTuned(p.Fitted[heuristic.Tuned], 0) })

		iterations := map[agent.LearnerName]int{agent.Gradient: 8, agent.Combined: 16}
		if lengths == env.Known {
			iterations[agent.Evolution] = 16
		}
		for learner, count := range iterations {
			learned := train(t, p, options(t, agent.Learning{Learner: learner, Start: agent.FromTuned}, count))
			score := heldOutScore(t, w, learned.New)
			t.Logf("%s, lengths %s: %.0f from %.0f", learner, lengths, score, start)
			if learned.Start != agent.FromTuned || !(score <= 0.99*start) {
				t.Errorf("%s, lengths %s: %s scores %g, and the learned policy %g",
					learner, lengths, learned.Start, start, score)
			}
		}
	}
}

// trainAndListen is like train, and also returns all that the run said.
func trainAndListen(t *testing.T, p *agent.Problem, o agent.Options) (*agent.Policy, string) {
	var said []string
	o.Say = func(line string) { said = append(said, line) }
	learned := train(t, p, o)
	return learned, strings.Join(said, "\n")
}

func TestARunThatOnlyWandersKeepsItsStartAndStopsByItself(t *testing.T) {
	p := problem(t, "pollux", "jobs", "40", "nodes", "4")
	p.ValidationJobs = 400

	// With one pair and long steps, evolution is a random walk, and soon a harmful one.
	l := agent.Learning{Learner: agent.Evolution, Pairs: 1, StepSize: agent.NumberOf(0.3)}
	o := options(t, l, 0)
	learned, said := trainAndListen(t, p, o)
	if learned.Iteration != 0 || !slices.Equal(learned.Weights, p.General.Weights) {
		t.Errorf("the run kept iteration %d, which started from %s", learned.Iteration, learned.Start)
	}
	for _, want := range []string{"Kept the general policy, since nothing", "had stopped improving"} {
		if !strings.Contains(said, want) {
			t.Errorf("the run did not say %q:\n%s", want, said)
		}
	}

	// A budget overrides the plateau.
	o.Resume = true
	o.Iterations = len(metrics(t, o.Dir)) + 5
	train(t, p, o)
	if rows := len(metrics(t, o.Dir)); rows != o.Iterations+1 {
		t.Errorf("the resumed run has %d rows of metrics after %d iterations", rows, o.Iterations)
	}
}

func TestAPoorGeneralPolicyGivesWayToTheTunedHeuristic(t *testing.T) {
	p := smallProblem(t)
	poor := *p.General
	poor.Weights = make([]float32, len(poor.Weights))
	backwards := heuristic.Constants{"urgency": -1, "curvature": 0.5, "inertia": 0.1}
	heuristic.NewTuned(backwards, 0).Imitate(poor.Spec, poor.Weights)
	p.General = &poor
	if learned := train(t, p, options(t, bidLearning, 1)); learned.Start != agent.FromTuned || learned.FromGeneral {
		t.Errorf("the run started from %s", learned.Start)
	}
}

// A spy is a learner that only notes the jobs that it is given.
type spy struct {
	run     *agent.Run
	weights []float32
}

var spiedJobs []job.Job

func (s spy) Candidate() []float32 { return s.weights }

func (s spy) Step(iteration int, _ *agent.Metrics) error {
	_, err := s.run.Play(1, func(e *agent.Episode) {
		e.Weights = s.weights
		e.DrawJobs(s.run.Rand(uint64(iteration)))
		spiedJobs = append(spiedJobs, e.Jobs...)
	})
	return err
}

func init() {
	agent.RegisterLearner("spy", agent.Method{New: func(run *agent.Run) (agent.Learner, error) {
		return spy{run: run, weights: run.State("policy", nil).Weights}, nil
	}})
}

func TestLearningSeesEveryProblemButNotItsLatestJobs(t *testing.T) {
	oneLog := func(scenario string) *agent.Problem {
		p := problem(t, scenario, "jobs", "200")
		p.Parts = []traces.Episode{p.Parts[0]}
		p.ValidationJobs = 1
		return p
	}
	p := oneLog("ps")
	p.Others = []agent.Problem{*oneLog("pollux")}
	spiedJobs = nil
	train(t, p, options(t, agent.Learning{Learner: "spy"}, 12))

	for _, part := range slices.Concat(p.Parts, p.Others[0].Parts) {
		for i, j := range part.Jobs {
			seen := slices.ContainsFunc(spiedJobs, func(other job.Job) bool { return other.Record == j.Record })
			if seen != (i < 150) {
				t.Fatalf("learning has seen job %d of 200: %v", i, seen)
			}
		}
	}
}

func TestTheGradientLearnerRefusesWhatItCannotLearn(t *testing.T) {
	p := smallProblem(t, "objective", "slowdown")
	_, err := agent.Train(t.Context(), p, options(t, agent.Learning{Learner: agent.Gradient}, 1))
	fixture.Refused(t, err, "`objective: jct`")
	train(t, p, options(t, agent.Learning{Learner: agent.Combined}, 1))
}

func TestFingerprintsCoverEveryPool(t *testing.T) {
	withSlowPool := func(speed string) agent.Fingerprints {
		s := fixture.Must(experiments.Open("allreduce"))
		fixture.Check(t, s.Set("jobs", "20"))
		fixture.Check(t, s.Set("pool", "fast:2x8", "slow:2x8"))
		fixture.Check(t, s.Set("gpu-speed", "fast=1", "slow="+speed))
		return unfittedProblem(fixture.Must(s.Load())).Fingerprints()
	}
	half := withSlowPool("0.5")
	if half != withSlowPool("0.5") || half.Speeds == withSlowPool("0.4").Speeds {
		t.Error("the fingerprints must change with the speeds in a job's second pool, and only then")
	}
}
