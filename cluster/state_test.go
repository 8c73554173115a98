package cluster_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

var twoNodes = job.Cluster{Nodes: 2, Node: job.Resources{CPUs: 8, GPUs: 4}}

func newState(rules cluster.Rules) *cluster.State {
	return cluster.New(cluster.Settings{
		Nodes:        []cluster.Node{{Name: "a", Resources: twoNodes.Node}, {Name: "b", Resources: twoNodes.Node}},
		Slot:         60,
		Restart:      30,
		Rules:        rules,
		LengthsKnown: true,
	})
}

// submit adds a job of 1000 seconds, which may have from one to eight workers.
func submit(s *cluster.State, gpus int, terms job.Terms) cluster.Handle {
	sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Builtin(), Cluster: twoNodes}
	record := &job.Record{ID: fmt.Sprint("job-", gpus), Model: "inception-bn-allreduce", Request: workers(gpus)}
	return s.Submit(&cluster.Spec{
		Description: cluster.Describe(record),
		Terms:       terms,
		Submit:      s.Now(),
		Classes:     []*job.Class{fixture.Must(sizer.Size(record)).Class},
		Length:      1000,
	})
}

func workers(n int) job.Shape {
	return job.Shape{Workers: n}
}

// grantRequests plays one round in which each job gets its request, if that fits.
func grantRequests(s *cluster.State) []cluster.Move {
	for _, j := range s.Observe().Jobs {
		s.Plan().Grant(j, j.Class.Request.Shape)
	}
	return fixture.Must(s.Place())
}

// A state needs no simulator. Here the events come from the program, as they would in a live service.
func ExampleState() {
	s := newState(cluster.Rules{})
	h := submit(s, 4, job.Terms{})
	grantRequests(s)
	fmt.Println("the job is on node", s.Job(h).Placement[0].Node)

	s.Advance(300)
	s.ReportProgress(h, 300, 270)
	s.NodeDown(0)
	obs := s.Observe()
	fmt.Printf("%.0f s of work are left, and %d GPUs\n", obs.Jobs[0].Remaining, obs.Capacity.GPUs)

	grantRequests(s)
	fmt.Println("the job is on node", s.Job(h).Placement[0].Node)
	// Output:
	// the job is on node 0
	// 730 s of work are left, and 4 GPUs
	// the job is on node 1
}

func TestGrantsThatDoNotFitAreRefused(t *testing.T) {
	s := newState(cluster.Rules{})
	submit(s, 1, job.Terms{})
	submit(s, 2, job.Terms{})
	jobs := s.Observe().Jobs
	plan := s.Plan()
	for i, test := range []struct{ got, want bool }{
		{plan.Grant(jobs[0], workers(9)), false},
		{plan.Grant(jobs[0], job.Shape{Workers: 1, PS: 1}), false},
		{plan.Grant(jobs[0], workers(-1)), false},
		{plan.GrantConfiguration(jobs[0], job.Configuration{Shape: workers(1), Pool: 1}), false},
		{plan.GrantConfiguration(jobs[0], job.Configuration{Shape: workers(1), Batch: 64}), false},
		{plan.GrantOn(jobs[1], 2, workers(1)), false},
		{plan.GrantOn(jobs[1], 0, workers(5)), false},
		{plan.GrantOn(jobs[1], 0, workers(math.MaxInt)), false},
		{plan.GrantOn(jobs[1], 0, workers(3)), true},
		{plan.Grant(jobs[0], workers(6)), false},
		{plan.Grant(jobs[0], workers(5)), true},
	} {
		if test.got != test.want {
			t.Errorf("grant %d gave %t", i, test.got)
		}
	}
}

func TestOnlyTheRoundsJobsCanBeGranted(t *testing.T) {
	s := newState(cluster.Rules{})
	submit(s, 1, job.Terms{Elasticity: job.Pinned})
	finished := submit(s, 2, job.Terms{})
	earlier := slices.Clone(s.Observe().Jobs)
	grantRequests(s)
	s.Finish(finished, 1000)

	other := newState(cluster.Rules{})
	submit(other, 1, job.Terms{})
	s.Observe()
	for i, j := range append(earlier, other.Observe().Jobs[0], &cluster.Job{}) {
		if s.Plan().Grant(j, workers(1)) || s.Plan().GrantOn(j, 1, workers(1)) {
			t.Errorf("job %d was granted", i)
		}
	}
}

func TestAPlanMustAnswerTheLatestState(t *testing.T) {
	s := newState(cluster.Rules{})
	s.Observe()
	submit(s, 1, job.Terms{})
	if _, err := s.Place(); !errors.Is(err, cluster.ErrStalePlan) {
		t.Errorf("placing gave the error %v", err)
	}
}

func TestPinnedJobsAreHiddenWithWhatTheyHold(t *testing.T) {
	s := newState(cluster.Rules{})
	pinned := submit(s, 3, job.Terms{Elasticity: job.Pinned})
	submit(s, 2, job.Terms{})
	grantRequests(s)
	obs := s.Observe()
	if len(obs.Jobs) != 1 || obs.Jobs[0].Index != 0 || obs.Capacity.GPUs != 5 || obs.Nodes[0].GPUs != 1 {
		t.Errorf("the policy sees %d jobs on the nodes %v", len(obs.Jobs), obs.Nodes)
	}
	fixture.Must(s.Place())
	if !s.Job(pinned).Running() {
		t.Error("an empty plan stopped the pinned job")
	}
}

func TestAJobWithoutGPUsKeepsRunningWhenPinnedJobsHoldThemAll(t *testing.T) {
	s := newState(cluster.Rules{RestartsPerDay: 8})
	add := func(worker job.Resources, count int, terms job.Terms) {
		model := *fixture.Must(job.Builtin().Find("inception-bn-allreduce"))
		model.Worker = worker
		sizer := job.Sizer{Sizing: job.DefaultSizing, Models: job.Catalog{model.Name: &model}, Cluster: twoNodes}
		sized := fixture.Must(sizer.Size(&job.Record{Model: model.Name, Request: workers(count)}))
		s.Submit(&cluster.Spec{Terms: terms, Classes: []*job.Class{sized.Class}, Length: 1000})
	}
	add(job.Resources{GPUs: 1}, 8, job.Terms{Elasticity: job.Pinned})
	add(job.Resources{CPUs: 1}, 1, job.Terms{})
	grantRequests(s)
	s.Advance(60)
	if kept := s.Observe().Decision().Jobs[1]; kept.Workers != 1 || kept.Rule != cluster.NoGPUsRule {
		t.Errorf("the job has %v by the rule %q", kept.Shape, kept.Rule)
	}
}

func TestAJobPastItsTimeLimitIsStopped(t *testing.T) {
	s := newState(cluster.Rules{MaxWait: 60})
	h := submit(s, 2, job.Terms{TimeLimit: 500})
	grantRequests(s)
	s.Advance(600)
	s.ReportProgress(h, 530, 500)
	if moves := grantRequests(s); len(moves) != 1 || s.Job(h).Running() {
		t.Errorf("after the moves %+v, the job holds %v", moves, s.Job(h).Placement)
	}
}

func TestAnOverdueJobThatCannotFitHoldsUpNoOther(t *testing.T) {
	s := newState(cluster.Rules{MaxWait: 600})
	s.Reserve(1, job.Resources{GPUs: 1})
	tooLarge := submit(s, 8, job.Terms{Elasticity: job.Rigid})
	s.Advance(60)
	later := submit(s, 2, job.Terms{})
	grantRequests(s)
	s.Advance(1200)
	s.ReportProgress(later, 1200, 500)
	if moves := grantRequests(s); len(moves) != 0 || !s.Job(later).Running() {
		t.Errorf("the later job was disturbed by the moves %+v", moves)
	}

	s.Reserve(1, job.Resources{})
	s.Observe()
	fixture.Must(s.Place())
	if !s.Job(tooLarge).Running() {
		t.Error("the overdue job was not started once it could fit")
	}
}

func TestReservationsStopTheLatestJobs(t *testing.T) {
	s := newState(cluster.Rules{})
	first := submit(s, 2, job.Terms{})
	second := submit(s, 1, job.Terms{})
	grantRequests(s)
	if moves := s.Reserve(0, job.Resources{GPUs: 1}); len(moves) != 0 {
		t.Errorf("reserving an idle GPU made the moves %+v", moves)
	}
	moves := s.Reserve(0, job.Resources{GPUs: 2})
	if len(moves) != 1 || moves[0].Job != second || !s.Job(first).Running() || s.Observe().Capacity.GPUs != 6 {
		t.Errorf("reserving two GPUs made the moves %+v", moves)
	}
}

func TestAbsurdReportsChangeNothing(t *testing.T) {
	s := newState(cluster.Rules{})
	h := submit(s, 2, job.Terms{})
	grantRequests(s)
	s.Advance(600)
	s.ReportProgress(h, 600, 570)
	speed := s.Job(h).Held.Speed
	for _, absurd := range []float64{-1, 0, math.NaN(), math.Inf(1)} {
		s.ReportSpeed(h, absurd)
		s.ReportProgress(h, 600, absurd)
	}
	s.ReportProgress(h, 300, 270)
	if j := s.Observe().Jobs[0]; j.Done != 570 || j.Progressed != 600 || j.Held.Speed != speed {
		t.Errorf("the policy sees %+v", j)
	}
}

// Whatever the events and grants, no node is over capacity, and GPUs are borrowed only if no claim needs them.
func TestAnySequenceOfEvents(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		quotas := map[string]int{"a": 2, "b": 3}
		s := newState(cluster.Rules{Quotas: quotas})
		up := []bool{true, true}
		var handles []cluster.Handle
		for range 30 {
			node := rapid.IntRange(0, 1).Draw(r, "node")
			switch rapid.IntRange(0, 4).Draw(r, "event") {
			case 0:
				s.NodeDown(node)
				up[node] = false
			case 1:
				s.NodeUp(node)
				up[node] = true
			case 2:
				if len(handles) > 0 {
					s.Finish(handles[0], 1000)
					handles = handles[1:]
				}
			default:
				account := rapid.SampledFrom([]string{"a", "b", "unlimited"}).Draw(r, "account")
				handles = append(handles, submit(s, 1, job.Terms{Account: account}))
			}
			obs := s.Observe()
			for range 2 * len(obs.Jobs) {
				j := rapid.SampledFrom(obs.Jobs).Draw(r, "job")
				s.Plan().Grant(j, workers(rapid.IntRange(0, 5).Draw(r, "workers")))
			}
			fixture.Must(s.Place())
			checkQuotas(r, s, handles, quotas)
			checkNodes(r, s, handles, up)
		}
	})
}

// checkQuotas checks that no account borrows while a job waits whose own account is within its quota.
func checkQuotas(r *rapid.T, s *cluster.State, handles []cluster.Handle, quotas map[string]int) {
	held := map[string]int{}
	for _, h := range handles {
		held[s.Job(h).Terms.Account] += s.Job(h).Held.Workers
	}
	if held["a"] <= quotas["a"] && held["b"] <= quotas["b"] {
		return
	}
	for _, h := range handles {
		account := s.Job(h).Terms.Account
		if quota, limited := quotas[account]; !s.Job(h).Running() && (!limited || held[account] < quota) {
			r.Fatalf("a job of %s waits while the accounts hold %v", account, held)
		}
	}
}

func checkNodes(r *rapid.T, s *cluster.State, handles []cluster.Handle, up []bool) {
	used := make([]int, len(up))
	for _, h := range handles {
		for _, part := range s.Job(h).Placement {
			used[part.Node] += part.Workers
		}
	}
	for node, gpus := range used {
		if gpus > twoNodes.Node.GPUs || gpus > 0 && !up[node] {
			r.Fatalf("the nodes hold %v workers, and are up: %v", used, up)
		}
	}
}
