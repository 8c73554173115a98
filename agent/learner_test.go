package agent_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/nn"
	"github.com/allot-sched/allot/policy/bid"
	"github.com/allot-sched/allot/policy/policytest"
)

// The tests register their extensions under these names.
const (
	startsName   = "starts"
	linearName   = "linear"
	searchName   = "search"
	scriptedName = "scripted"
)

func init() {
	bid.RegisterFeature(startsName, func(_ *env.Observation, j *env.Job) float32 { return float32(j.Starts) / 10 })
	nn.RegisterArchitecture(linearName, linear{})
	agent.RegisterLearner(searchName, agent.Method{
		New:        newSearch,
		Parameters: []agent.Parameter{{Name: "spread", Default: 0.1, Max: 1}},
	})
	agent.RegisterLearner(scriptedName, agent.Method{New: newScripted})
}

// extendedLearning uses a registered learner, network and feature together.
var extendedLearning = agent.Learning{
	Learner:    searchName,
	Network:    linearName,
	Features:   []string{startsName},
	Parameters: []string{"spread=0.05"},
}

// linear is the architecture whose outputs are the inputs times one matrix.
type linear struct{}

func (linear) Size(s nn.Spec) int                       { return s.Inputs * s.Outputs }
func (l linear) Init(s nn.Spec, _ *rand.Rand) []float32 { return make([]float32, l.Size(s)) }
func (linear) Network(s nn.Spec) nn.Network             { return &linearNetwork{spec: s} }

type linearNetwork struct {
	spec    nn.Spec
	weights []float32
}

func (n *linearNetwork) SetWeights(weights []float32) error {
	n.weights = append(n.weights[:0], weights...)
	return nil
}

func (n *linearNetwork) Forward(out, in []float32, _ []int) error {
	clear(out)
	for i, x := range in {
		row := i / n.spec.Inputs
		input := i % n.spec.Inputs
		for output := range n.spec.Outputs {
			out[row*n.spec.Outputs+output] += x * n.weights[input*n.spec.Outputs+output]
		}
	}
	return nil
}

// search is a learner that moves to the best of a few random changes. Its changes shrink
// as its history of scores grows, so a resume must restore a state whose length has changed.
type search struct {
	run              *agent.Run
	weights, history *nn.State
}

func newSearch(run *agent.Run) (agent.Learner, error) {
	empty := func(*rand.Rand) []float32 { return nil }
	return &search{run: run, weights: run.State("weights", nil), history: run.State("history", empty)}, nil
}

func (s *search) Candidate() []float32 { return s.weights.Weights }

func (s *search) Step(iteration int, _ *agent.Metrics) error {
	const tries = 8
	scores, err := s.run.Play(tries, func(e *agent.Episode) {
		e.Weights = s.changed(iteration, e.Index)
		e.DrawJobs(s.run.Rand(uint64(iteration)))
	})
	if err != nil {
		return err
	}
	best := slices.Index(scores, slices.Min(scores))
	s.weights.Weights = s.changed(iteration, best)
	s.history.Weights = append(s.history.Weights, float32(scores[best]))
	return nil
}

func (s *search) changed(iteration, try int) []float32 {
	deviation := s.run.Parameter("spread") / (1 + float64(len(s.history.Weights))/100)
	rng := s.run.Rand(uint64(iteration), uint64(try))
	weights := slices.Clone(s.weights.Weights)
	for i := range weights {
		weights[i] += float32(deviation * rng.NormFloat64())
	}
	return weights
}

// script is what the scripted learner does in each step. A test sets it.
var script func(run *agent.Run, weights []float32) error

type scripted struct {
	run   *agent.Run
	state *nn.State
}

func newScripted(run *agent.Run) (agent.Learner, error) {
	return scripted{run: run, state: run.State("weights", nil)}, nil
}

func (s scripted) Candidate() []float32           { return s.state.Weights }
func (s scripted) Step(int, *agent.Metrics) error { return script(s.run, s.state.Weights) }

func TestRegisteredPartsLearnAndAreStored(t *testing.T) {
	p := smallProblem(t)
	p.ValidationJobs = 500
	o := options(t, extendedLearning, 50)
	learned := train(t, p, o)
	checkImproved(t, learned, o.Dir)
	stored := fixture.Must(agent.LoadPolicy(o.Dir))
	if stored.Spec.Architecture != linearName || !slices.Equal(stored.Features, extendedLearning.Features) {
		t.Errorf("the stored policy has the network %+v and the features %v", stored.Spec, stored.Features)
	}
	fixture.Check(t, policytest.Test(stored.New))

	// The stored options resume the run, and its policy can be fine-tuned by another learner.
	train(t, p, resumeOptions(o.Dir))
	tuning := options(t, agent.Learning{}, 1)
	tuning.Init = o.Dir
	if tuned := train(t, p, tuning); tuned.Spec != stored.Spec || !slices.Equal(tuned.Features, stored.Features) {
		t.Errorf("the fine-tuned policy has the network %+v and the features %v", tuned.Spec, tuned.Features)
	}
}

func TestParameterReachesTheLearner(t *testing.T) {
	o := options(t, agent.Learning{Learner: searchName, Parameters: []string{"spread=0"}}, 2)
	train(t, smallProblem(t), o)
	if rows := metrics(t, o.Dir); rows[2].ValidationScore != rows[0].ValidationScore {
		t.Errorf("with a spread of 0, the score went from %g to %g", rows[0].ValidationScore, rows[2].ValidationScore)
	}
}

func TestPolicyNeedsWhatItNames(t *testing.T) {
	learned := train(t, smallProblem(t), options(t, extendedLearning, 1))
	changes := map[string]func(*agent.Policy){
		`feature "absent"`:   func(p *agent.Policy) { p.Features = []string{"absent"} },
		`objective "absent"`: func(p *agent.Policy) { p.Objective = "absent" },
		`network "absent"`: func(p *agent.Policy) {
			p.Spec.Architecture = "absent"
			p.Weights = make([]float32, p.Spec.Size())
		},
	}
	for says, change := range changes {
		changed := *learned
		change(&changed)
		path := filepath.Join(t.TempDir(), agent.PolicyFile)
		fixture.Check(t, changed.Save(path))
		_, err := agent.LoadPolicy(path)
		fixture.Refused(t, err, says)
		if !errors.Is(err, agent.ErrNotRegistered) {
			t.Errorf("the error %v does not wrap ErrNotRegistered", err)
		}
	}
}

func TestLearnerCanWatchItsEpisodes(t *testing.T) {
	p := smallProblem(t)
	var decisions atomic.Int64
	watched := make([]float64, 3)
	var played []float64
	script = func(run *agent.Run, weights []float32) (err error) {
		played, err = run.Play(len(watched), func(e *agent.Episode) {
			e.Weights = weights
			e.Jobs = p.Parts[e.Index].Jobs
			e.OnDecision = func(obs *env.Observation, _ *env.Plan) { decisions.Add(int64(len(obs.Jobs))) }
			e.OnFinish = func(results []env.Result) { watched[e.Index] = env.Score(run.Config().Objective(), results) }
		})
		return err
	}
	o := options(t, agent.Learning{Learner: scriptedName}, 1)
	train(t, p, o)
	if !slices.Equal(watched, played) {
		t.Errorf("the learner saw results that score %v, and Play returned %v", watched, played)
	}
	if counted := metrics(t, o.Dir)[1].Decisions; counted != decisions.Load() {
		t.Errorf("the learner saw %d job-decisions, and the run counted %d", decisions.Load(), counted)
	}
}

func TestMistakesOfALearnerAreErrors(t *testing.T) {
	mistakes := map[string]func(*agent.Episode){
		"no jobs":        func(*agent.Episode) {},
		"gave 1 weights": func(e *agent.Episode) { e.Weights = []float32{0} },
	}
	p := smallProblem(t)
	for says, prepare := range mistakes {
		script = func(run *agent.Run, _ []float32) error {
			_, err := run.Play(1, prepare)
			return err
		}
		_, err := agent.Train(t.Context(), p, options(t, agent.Learning{Learner: scriptedName}, 1))
		fixture.Refused(t, err, "iteration 1", says)
	}
}
