package agent_test

import (
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/nn"
	_ "github.com/allot-sched/allot/nn/devices"
	"github.com/allot-sched/allot/policy/heuristic"
	"github.com/allot-sched/allot/policy/policytest"
)

func TestThreadsAndResumesChangeNoByte(t *testing.T) {
	const iterations = 4
	p := smallProblem(t)
	for _, l := range []agent.Learning{bidLearning, windowLearning, extendedLearning} {
		unbroken := options(t, l, iterations)
		unbroken.Threads = 1
		train(t, p, unbroken)

		resumed := options(t, l, iterations)
		resumed.Threads = 3
		trainWithInterruption(t, p, resumed, iterations/2)

		for _, name := range []string{agent.PolicyFile, agent.CheckpointFile} {
			if fixture.Read(t, unbroken.Dir, name) != fixture.Read(t, resumed.Dir, name) {
				t.Errorf("%+v: %s differs", l, name)
			}
		}
		rows := metrics(t, resumed.Dir)
		last := rows[len(rows)-1]
		measured := last.Decisions > 0 && last.TrainScore.Valid() && last.KL.Valid() == (l.Agent == agent.Window)
		if len(rows) != iterations+1 || !measured {
			t.Errorf("%+v: the metrics are %+v", l, rows)
		}
	}
}

func TestLearningImproves(t *testing.T) {
	cases := []struct {
		learning agent.Learning
		problem  *agent.Problem
	}{
		{bidLearning, smallProblem(t)},
		{
			agent.Learning{Agent: agent.Window, Width: 32, PPOSettings: ppo{Imitate: 50}},
			problem(t, "dl2", "jobs", "12", "nodes", "12"),
		},
	}
	for _, c := range cases {
		o := options(t, c.learning, 50)
		learned := train(t, c.problem, o)
		checkImproved(t, learned, o.Dir)
		fixture.Check(t, policytest.Test(learned.New))
	}
}

func TestGorgoniaTrainsAlike(t *testing.T) {
	p := problem(t, "ps", "jobs", "2", "typical", "100")
	scores := map[nn.DeviceName]float64{}
	for _, device := range []nn.DeviceName{nn.CPU, nn.Gorgonia} {
		o := options(t, agent.Learning{Pairs: 2}, 2)
		o.Device = device
		if _, said := trainAndListen(t, p, o); !strings.Contains(said, "Device: "+string(device)) {
			t.Errorf("the run on %s said:\n%s", device, said)
		}
		scores[device] = float64(metrics(t, o.Dir)[1].TrainScore)
	}
	fixture.Near(t, "gorgonia's score", scores[nn.Gorgonia], scores[nn.CPU], 0.01)
}

// totalScore returns the sum of a heuristic's scores on the parts of a problem.
func totalScore(t *testing.T, p *agent.Problem, h heuristic.Heuristic, constants heuristic.Constants) (total float64) {
	for _, part := range p.Parts {
		episode := policytest.Case{Config: p.Config, Jobs: part.Jobs}
		results, _, err := episode.Play(h.New(constants, p.Config.GPUPrice))
		fixture.Check(t, err)
		total += env.Score(p.Config.Objective(), results)
	}
	return total
}

func TestFitBeatsTheDefaults(t *testing.T) {
	p := smallProblem(t)
	p.Fitted = nil
	tetris := fixture.Must(heuristic.Find("tetris"))
	fitted := fixture.Must(agent.Fit(t.Context(), p, []heuristic.Heuristic{tetris}, agent.Hardware{}))["tetris"]
	if totalScore(t, p, tetris, fitted) >= totalScore(t, p, tetris, nil) {
		t.Errorf("%v does no better than the defaults", fitted)
	}
}

func TestOneWriter(t *testing.T) {
	p := smallProblem(t)
	first := options(t, bidLearning, 1)
	second := first
	second.Resume = true
	var errs []error
	first.Progress = func(agent.Metrics) {
		_, err := agent.Train(t.Context(), p, second)
		errs = append(errs, err)
	}
	train(t, p, first)
	if len(errs) == 0 {
		t.Fatal("the second writer never tried")
	}
	for _, err := range errs {
		fixture.Refused(t, err, "another process")
	}
}
