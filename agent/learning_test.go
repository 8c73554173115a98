package agent_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/settings"
)

// with returns some settings with one of them changed, as a flag or a sweep would change it.
func with(t *testing.T, l agent.Learning, key, value string) agent.Learning {
	t.Helper()
	fixture.Check(t, settings.Apply([]settings.Assignment{{Key: key, Values: []string{value}}}, &l))
	return l
}

// settingsOf returns the settings that belong to a learner. PPO has a struct of its
// own, and the help of another learner's settings begins with that learner's name.
func settingsOf(t *testing.T, learner agent.LearnerName) []settings.Field {
	t.Helper()
	if learner == agent.PPO {
		return settings.Fields(&agent.PPOSettings{})
	}
	fields := slices.DeleteFunc(settings.Fields(&agent.Learning{}), func(f settings.Field) bool {
		return !strings.HasPrefix(f.Help, string(learner)+":")
	})
	if len(fields) == 0 {
		t.Fatalf("the learner %s has no settings", learner)
	}
	return fields
}

// ppoStates names the states of PPO.
var ppoStates = [2]string{"policy", "critic"}

// learnedBytes trains briefly, and returns the weights of two of the learner's states.
func learnedBytes(t *testing.T, p *agent.Problem, l agent.Learning, states [2]string) []byte {
	t.Helper()
	o := options(t, l, 3)
	train(t, p, o)
	return slices.Concat(
		checkpointTensor(t, o.Dir, "state."+states[0]+".weights"),
		checkpointTensor(t, o.Dir, "state."+states[1]+".weights"),
	)
}

func TestEveryConstantChangesWhatIsLearned(t *testing.T) {
	cases := []struct {
		base    agent.Learning
		states  [2]string
		changes map[string]string
	}{
		{
			base:   agent.Learning{Learner: agent.Evolution, Pairs: 4},
			states: [2]string{"policy", "average"},
			changes: map[string]string{
				"pairs": "3", "noise": "0.2", "step-size": "0.1", "step-half-life": "2", "averaging": "1",
				"signal-cap": "0.5",
			},
		},
		{
			base:    agent.Learning{Learner: agent.Gradient},
			states:  [2]string{"value", "value-candidate"},
			changes: map[string]string{"value-episodes": "3", "value-rate": "0.1"},
		},
		{
			base: agent.Learning{
				Learner:     agent.PPO,
				Width:       8,
				PPOSettings: ppo{Imitate: 2, Horizon: 32, Minibatch: 128},
			},
			states: ppoStates,
			changes: map[string]string{
				"teacher": "drf", "imitate": "1", "teacher-fade": "1", "imitation-rate": "0.01", "actor-rate": "0.01",
				"critic-rate": "0", "horizon": "16", "minibatch": "64", "epochs": "1", "clip": "0.00001",
				"discount": "0.5", "trace-decay": "0", "entropy-bonus": "0", "credit": "cluster",
			},
		},
	}
	p := smallProblem(t)
	p.ValidationJobs = 1
	for _, c := range cases {
		unchanged := learnedBytes(t, p, c.base, c.states)
		fields := settingsOf(t, c.base.Learner)
		if len(fields) != len(c.changes) {
			t.Errorf("%s has %d settings, and the test has %d changes", c.base.Learner, len(fields), len(c.changes))
		}
		for _, field := range fields {
			changed := with(t, c.base, field.Key, c.changes[field.Key])
			if slices.Equal(learnedBytes(t, p, changed, c.states), unchanged) {
				t.Errorf("%s has no effect", field.Key)
			}
		}
	}
}

// A run stores its settings with the defaults filled in, and the help states those defaults.
func TestHelpStatesTheStoredDefaults(t *testing.T) {
	p := smallProblem(t)
	p.ValidationJobs = 1
	for _, learner := range []agent.LearnerName{agent.Gradient, agent.Evolution, agent.PPO} {
		o := options(t, agent.Learning{Learner: learner, Width: 8}, 1)
		train(t, p, o)
		stored := fixture.Read(t, o.Dir, "training.yaml")
		for _, field := range settingsOf(t, learner) {
			_, stated, _ := strings.Cut(strings.TrimSuffix(field.Help, ")"), "(default ")
			if !strings.Contains(stored, "\n"+field.Key+": "+stated+"\n") {
				t.Errorf("the help gives %s the default %q, but the run stored\n%s", field.Key, stated, stored)
			}
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	cases := []struct {
		setting, says string
		learning      agent.Learning
	}{
		{"agent", "use bid or window", agent.Learning{Agent: "bids"}},
		{"learner", "no learner", agent.Learning{Learner: "absent"}},
		{"learner", "`agent: window`", agent.Learning{Agent: agent.Bid, Learner: agent.PPO}},
		{"network", "no network", agent.Learning{Network: "absent"}},
		{"network", "gradients", agent.Learning{Learner: agent.PPO, Network: linearName}},
		{"features", "no feature", agent.Learning{Features: []string{"absent"}}},
		{"features", "`agent: bid`", agent.Learning{Agent: agent.Window, Features: []string{startsName}}},
		{"width", "must be from", agent.Learning{Width: -1}},
		{"pairs", "must be from", agent.Learning{Pairs: 1 << 20}},
		{"noise", "must be from", agent.Learning{Noise: agent.NumberOf(0)}},
		{"step-size", "must be from", agent.Learning{StepSize: agent.NumberOf(math.NaN())}},
		{"noise", "`learner: evolution`", agent.Learning{Agent: agent.Window, Noise: agent.NumberOf(0.1)}},
		{"start", "general policy has the default", agent.Learning{Start: agent.FromGeneral, Width: 8}},
		{"value-rate", "`learner: gradient`", agent.Learning{Learner: agent.Evolution, ValueRate: agent.NumberOf(1)}},
		{"teacher", "`learner: ppo`", agent.Learning{PPOSettings: ppo{Teacher: "drf"}}},
		{"teacher", "no heuristic", agent.Learning{Agent: agent.Window, PPOSettings: ppo{Teacher: "absent"}}},
		{"credit", "use job or cluster", agent.Learning{Agent: agent.Window, PPOSettings: ppo{Credit: "jobs"}}},
		{"credit", "`learner: ppo`", agent.Learning{PPOSettings: ppo{Credit: agent.JobCredit}}},
		{"discount", "must be", agent.Learning{Agent: agent.Window, PPOSettings: ppo{Discount: agent.NumberOf(2)}}},
		{"minibatch", "must divide", agent.Learning{Agent: agent.Window, PPOSettings: ppo{Minibatch: 7}}},
		{"parameter", "no parameter", agent.Learning{Parameters: []string{"spread=1"}}},
		{"parameter", "it has [spread]", agent.Learning{Learner: searchName, Parameters: []string{"spraed=1"}}},
		{"parameter", "must be from", agent.Learning{Learner: searchName, Parameters: []string{"spread=2"}}},
		{"parameter", "NAME=NUMBER", agent.Learning{Learner: searchName, Parameters: []string{"spread"}}},
	}
	p := smallProblem(t)
	for _, c := range cases {
		_, err := agent.Train(t.Context(), p, options(t, c.learning, 1))
		fixture.Refused(t, err, c.says)
		if e, ok := errors.AsType[*fault.SettingError](err); !ok || e.Setting != c.setting {
			t.Errorf("the error %v is not about the setting %s", err, c.setting)
		}
	}
}
