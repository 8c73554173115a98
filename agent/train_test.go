package agent_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/nn"
	_ "github.com/allot-sched/allot/nn/devices"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

func ExampleTrain() {
	s, err := experiments.Open("dl2")
	if err != nil {
		log.Fatal(err)
	}
	w, err := s.Load()
	if err != nil {
		log.Fatal(err)
	}
	problem, err := w.Problem()
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	problem.Fitted = heuristic.Defaults() // skips the fitting, for speed
	learned, err := agent.Train(context.Background(), problem, agent.Options{Dir: dir, Budget: agent.Budget{Iterations: 5}})
	fmt.Println(learned.Agent, policytest.Test(learned.New), err)
	// Output: bid <nil> <nil>
}

func smallProblem(t testing.TB, settings ...string) *agent.Problem {
	return problem(t, "ps", append([]string{"jobs", "12", "nodes", "2"}, settings...)...)
}

var learners = []agent.Learning{{Agent: "bid", Seed: 3}, {Agent: "window", Seed: 3, Width: 16, Imitate: 2}}

func options(t *testing.T, l agent.Learning, iterations int) agent.Options {
	return agent.Options{Dir: t.TempDir(), Learning: l, Budget: agent.Budget{Iterations: iterations}}
}

func TestThreadsAndResumesChangeNoByte(t *testing.T) {
	p := smallProblem(t)
	for _, l := range learners {
		whole, halves := options(t, l, 4), options(t, l, 4)
		whole.Threads, halves.Threads = 1, 3
		fixture.Must(agent.Train(t.Context(), p, whole))

		ctx, interrupt := context.WithCancel(t.Context())
		halves.Progress = func(m agent.Metrics) {
			if m.Iteration == 2 {
				interrupt()
			}
		}
		if _, err := agent.Train(ctx, p, halves); !errors.Is(err, context.Canceled) {
			t.Fatal("interrupted with ", err)
		}
		halves.Resume, halves.Progress = true, nil
		fixture.Must(agent.Train(t.Context(), p, halves))
		for _, name := range []string{agent.PolicyFile, agent.CheckpointFile} {
			if fixture.Read(t, whole.Dir, name) != fixture.Read(t, halves.Dir, name) {
				t.Errorf("%s: %s differs", l.Agent, name)
			}
		}
		metrics := fixture.Must(agent.ReadMetrics(halves.Dir))
		if last := metrics[len(metrics)-1]; len(metrics) != 5 || last.Decisions == 0 || last.KL.Valid() != (l.Agent == "window") {
			t.Errorf("%s: metrics are %+v", l.Agent, metrics)
		}
		interrupt()
	}
}

func TestLearningImproves(t *testing.T) {
	for l, p := range map[*agent.Learning]*agent.Problem{
		&learners[0]: smallProblem(t),
		{Agent: "window", Width: 32, Imitate: 50}: problem(t, "dl2", "jobs", "12", "nodes", "12"),
	} {
		o := options(t, *l, 50)
		learned := fixture.Must(agent.Train(t.Context(), p, o))
		if first := fixture.Must(agent.ReadMetrics(o.Dir))[0].ValidationScore; learned.Validation > 0.99*float64(first) {
			t.Errorf("%s went from %g only to %g", l.Agent, first, learned.Validation)
		}
		fixture.Check(t, policytest.Test(learned.New))
	}
}

func TestGorgoniaTrainsAlike(t *testing.T) {
	p, scores := problem(t, "ps", "jobs", "2", "typical", "100"), []float64{}
	for _, device := range []nn.DeviceName{nn.CPU, nn.Gorgonia} {
		o := options(t, agent.Learning{Pairs: 2}, 2)
		o.Device = device
		fixture.Must(agent.Train(t.Context(), p, o))
		scores = append(scores, float64(fixture.Must(agent.ReadMetrics(o.Dir))[1].TrainScore))
	}
	fixture.Near(t, "gorgonia's score", scores[1], scores[0], 0.01)
}

func TestFitBeatsTheDefaults(t *testing.T) {
	p, tetris := smallProblem(t), fixture.Must(heuristic.Find("tetris"))
	p.Fitted = nil
	fitted := fixture.Must(agent.Fit(t.Context(), p, []heuristic.Heuristic{tetris}, agent.Hardware{}))["tetris"]
	score := func(c heuristic.Constants) (sum float64) {
		for _, e := range p.Parts {
			results, _, _ := policytest.Case{Config: p.Config, Jobs: e.Jobs}.Play(tetris.New(c, p.Config.GPUPrice))
			sum += env.Score(p.Config.Objective(), results)
		}
		return sum
	}
	if score(fitted) >= score(nil) {
		t.Errorf("%v does no better than the defaults", fitted)
	}
}

func TestFaultsLeaveThePolicyWhole(t *testing.T) {
	edit := func(change func(string) string) func(*testing.T, *agent.Options) *agent.Problem {
		return func(t *testing.T, o *agent.Options) *agent.Problem {
			fixture.Write(t, o.Dir, agent.CheckpointFile, change(fixture.Read(t, o.Dir, agent.CheckpointFile)))
			return smallProblem(t)
		}
	}
	for _, c := range []struct {
		says  string
		fault func(*testing.T, *agent.Options) *agent.Problem
	}{
		{"damaged", edit(func(s string) string { return s[:len(s)/2] })},
		{"damaged", edit(func(string) string { return "" })},
		{"checksum", edit(func(s string) string { return s[:len(s)-9] + "corrupted" })},
		{"newer format", edit(func(s string) string { return strings.Replace(s, `"format_version":"2"`, `"format_version":"9"`, 1) })},
		{"jobs of the traces have changed", func(t *testing.T, _ *agent.Options) *agent.Problem { return smallProblem(t, "gap", "9m") }},
		{"settings have changed", func(t *testing.T, _ *agent.Options) *agent.Problem { return smallProblem(t, "restart", "10") }},
		{"learner's settings", func(t *testing.T, o *agent.Options) *agent.Problem { o.Seed++; return smallProblem(t) }},
		{"already exists", func(t *testing.T, o *agent.Options) *agent.Problem { o.Resume = false; return smallProblem(t) }},
		{"NaN", func(t *testing.T, o *agent.Options) *agent.Problem {
			p := smallProblem(t)
			o.Progress = func(agent.Metrics) { // spoils the scores of the next iteration
				for _, e := range p.Parts {
					for i := range e.Jobs {
						e.Jobs[i].Duration = math.NaN()
					}
				}
			}
			return p
		}},
		{"no space left", func(t *testing.T, o *agent.Options) *agent.Problem {
			if _, err := os.Stat("/dev/full"); err != nil || os.Symlink("/dev/full", filepath.Join(o.Dir, "."+agent.CheckpointFile+".part")) != nil {
				t.Skip("this system has no /dev/full")
			}
			return smallProblem(t)
		}},
	} {
		t.Run(c.says, func(t *testing.T) {
			objective := func(p *agent.Problem) *agent.Problem { p.Config.Measure = "slowdown"; return p } // which needs Duration
			o := options(t, learners[0], 4)
			good := fixture.Must(agent.Train(t.Context(), objective(smallProblem(t)), o))
			o.Resume, o.Iterations = true, 7
			p := objective(c.fault(t, &o))
			_, err := agent.Train(t.Context(), p, o)
			if fixture.Refused(t, err, c.says); !slices.Equal(fixture.Must(agent.LoadPolicy(o.Dir)).Weights, good.Weights) {
				t.Error("the policy has changed")
			}
		})
	}
}

func TestOneWriter(t *testing.T) {
	p, o := smallProblem(t), options(t, learners[0], 1)
	second := o
	second.Resume = true
	o.Progress = func(agent.Metrics) {
		_, err := agent.Train(t.Context(), p, second)
		fixture.Refused(t, err, "another process")
	}
	fixture.Must(agent.Train(t.Context(), p, o))
}

// The runs in testdata were written with each format version. Every later release
// must run their policies as that one did, and resume them.
func TestEveryFormatVersion(t *testing.T) {
	for name, want := range map[string]float64{
		"version1/bid": 3311.592, "version1/window": 4293.402, "version1/unknown": 694.6233, "version2/unknown": 689.5789,
	} {
		dir := t.TempDir()
		fixture.Check(t, os.CopyFS(dir, os.DirFS("testdata/"+name)))
		w := fixture.Must(fixture.Must(experiments.Open(filepath.Join(dir, agent.ScenarioFile))).Load())
		e := experiments.Learned(name, fixture.Must(agent.LoadPolicy(dir)))
		results, _, err := policytest.Case{Config: e.Config(w.Scenario.Config), Jobs: w.Test[0].Jobs}.Play(e.New())
		fixture.Check(t, err)
		fixture.Near(t, name+"'s mean JCT", env.Score(w.Scenario.Objective(), results), want, 1e-3)

		o := fixture.Must(agent.ReadOptions(dir))
		o.Dir, o.Resume, o.Iterations = dir, true, o.Iterations+1
		fixture.Must(agent.Train(t.Context(), fixture.Must(w.Problem()), o))
		if resumed := fixture.Must(agent.LoadPolicy(dir)); resumed.NoPrior != (name == "version1/unknown") {
			t.Errorf("%s has changed how it guesses lengths", name)
		}
		if rows := len(fixture.Must(agent.ReadMetrics(dir))); rows != o.Iterations+1 {
			t.Errorf("%s has %d rows of metrics after one more iteration", name, rows)
		}
	}
}

func FuzzDecodePolicy(f *testing.F) {
	f.Add([]byte(fixture.Read(f, "testdata/version1/bid", agent.PolicyFile)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := agent.DecodePolicy(data); err == nil && len(p.Weights) != p.Spec.Size() {
			t.Error("accepted a policy without its weights")
		}
	})
}
