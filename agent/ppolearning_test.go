package agent_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/policy/heuristic"
)

// latestActor trains, and returns the policy of the last iteration. The policy that a
// run keeps would not show what PPO adds, because validation alone can find a lucky one.
func latestActor(t *testing.T, p *agent.Problem, o agent.Options) *agent.Policy {
	t.Helper()
	learned := train(t, p, o)
	weights := checkpointTensor(t, o.Dir, "state.policy.weights")
	fixture.Must(binary.Decode(weights, binary.LittleEndian, learned.Weights))
	return learned
}

func TestPPOImprovesOnAWeakTeacher(t *testing.T) {
	w := workload(t, "dl2", "jobs", "10", "nodes", "12")
	p := unfittedProblem(w)
	p.ValidationJobs = 1

	// A small network and large steps keep the test quick.
	settings := ppo{
		Teacher:       "drf-dl2",
		Imitate:       16,
		TeacherFade:   agent.NumberOf(8),
		ImitationRate: agent.NumberOf(0.005),
		ActorRate:     agent.NumberOf(0.002),
		Horizon:       96,
		Minibatch:     256,
	}
	o := options(t, agent.Learning{Agent: agent.Window, Seed: 1, Width: 16, PPOSettings: settings}, settings.Imitate)
	imitated := heldOutScore(t, w, latestActor(t, p, o).New)
	o.Resume = true
	o.Iterations = 100
	reinforced := heldOutScore(t, w, latestActor(t, p, o).New)

	h := fixture.Must(heuristic.Find(settings.Teacher))
	teacher := heldOutScore(t, w, func() policy.Policy { return h.New(nil, 0) })
	if !(reinforced <= min(0.8*teacher, 0.9*imitated)) {
		t.Errorf("the mean JCT is %.0f s for the teacher, %.0f s after imitation and %.0f s after PPO",
			teacher, imitated, reinforced)
	}
}

func TestCreditChoosesWhatIsLearned(t *testing.T) {
	p := smallProblem(t)
	p.ValidationJobs = 1
	base := agent.Learning{Agent: agent.Window, Width: 8, PPOSettings: ppo{Imitate: 2, Horizon: 32, Minibatch: 128}}
	byDefault := learnedBytes(t, p, base, ppoStates)
	if !slices.Equal(learnedBytes(t, p, with(t, base, "credit", "job"), ppoStates), byDefault) {
		t.Error("the default is not the job's credit")
	}

	cluster := with(t, base, "credit", "cluster")
	unchanged := learnedBytes(t, p, cluster, ppoStates)
	if slices.Equal(unchanged, byDefault) {
		t.Error("credit has no effect")
	}
	for _, key := range []string{"discount", "trace-decay"} {
		if slices.Equal(learnedBytes(t, p, with(t, cluster, key, "0.5"), ppoStates), unchanged) {
			t.Errorf("%s has no effect on the cluster's credit", key)
		}
	}
}

func TestVersion1ResumesWithTheClustersCredit(t *testing.T) {
	dir, w := copyStoredRun(t, "version1/window")
	train(t, fixture.Must(w.Problem()), resumeOptions(dir))
	if stored := fixture.Read(t, dir, "training.yaml"); !strings.Contains(stored, "\ncredit: cluster\n") {
		t.Errorf("the resumed run stored\n%s", stored)
	}
}
