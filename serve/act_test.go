package serve_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/policy"
	"github.com/allot-sched/allot/serve"
)

func elastic(o *serve.Object) { o.Elastic = true }

func TestGPUsAreFreedBeforeTheyAreGivenAway(t *testing.T) {
	r := newRig(t)
	r.start("old", "aaaabbbb")
	r.submit("new", 4)
	r.wants["old"] = 4
	r.expect(1) // The slot has not ended.
	r.expect(slot, "old 0")

	for i := range r.job("old").Pods {
		r.job("old").Pods[i].Leaving = true
	}
	r.expect(1)
	r.job("old").Pods = r.job("old").Pods[:1]
	r.expect(1, "new 4")
	r.job("old").Pods = nil
	r.job("old").Settling = true
	r.expect(1)
	r.job("old").Settling = false
	r.expect(1, "old 4")
	r.expectLine(r.events, "old Suspended: from 8 workers to 4 workers: "+
		"the policy srtf decided so after a job arrived; the job is not marked elastic")
	r.expectLine(r.events, "old Resumed")
	r.expectLine(r.events, "new Started")
}

func TestGPUsArePromisedOnlyOnce(t *testing.T) {
	r := newRig(t)
	r.start("old", "aaaa")
	r.submit("first", 4)
	r.submit("second", 4)
	r.wants["old"] = 0
	r.expect(slot, "first 4", "old 0")
	r.expect(1) // The free GPUs are for the pods that the first job does not have yet.
	r.job("old").Pods = nil
	r.expect(1, "second 4")
}

func TestAnElasticJobChangesAsItRuns(t *testing.T) {
	r := newRig(t, "hold=1")
	r.start("job", "aaaa", elastic)
	r.wants["job"] = 2
	r.expect(slot, "job 2")
	r.run("job", "aa")
	r.wants["job"] = 6
	r.expect(slot, "job 6")
	r.expectLine(r.events, "job Resized: from 2 workers to 6 workers")
	if a := fixture.Must(r.Board().Named("job")).Log.Answer(); a.Workers != 6 {
		t.Errorf("the job is told that it has %v", a.Shape)
	}
}

func TestAShrinkingJobFreesItsGPUsOnlyOnceItHasSettled(t *testing.T) {
	r := newRig(t)
	r.start("old", "aaaabbbb", elastic)
	r.submit("new", 2)
	r.wants["old"] = 4
	r.expect(slot, "old 4")
	r.run("old", "aaaab")
	r.job("old").Settling = true
	r.expect(1)
	r.run("old", "aaaa")
	r.job("old").Settling = false
	r.expect(1, "new 2")
}

func TestADecisionStandsForTheHold(t *testing.T) {
	r := newRig(t, "hold=3")
	r.start("job", "aa")
	r.wants["job"] = 4
	r.expect(slot)
	r.expect(slot)
	r.expect(slot, "job 0")
}

func TestOtherPodsAndClosedNodesAreNotGivenOut(t *testing.T) {
	r := newRig(t, "hold=1")
	r.start("job", "bb")
	r.view.Nodes[1].Closed = true
	r.view.Others = []serve.Pod{{Node: "a", Needs: job.Resources{GPUs: 3}}}
	r.submit("two", 2)
	r.submit("one", 1)
	r.expect(slot, "one 1")
	r.run("one", "a")
	r.view.Others = nil
	r.expect(slot, "two 2")
}

func TestAJobMovesBetweenTypesByARestart(t *testing.T) {
	r := newRig(t, "hold=1")
	r.view.Nodes = []serve.Node{node("a", 2, "T4"), node("b", 4, "A100"), node("c", 8, "")}
	r.submit("job", 2, elastic)
	r.submit("limited", 4, func(o *serve.Object) { o.Record.AllowedGPUTypes = "T4" })
	r.submit("fixed selector", 1, func(o *serve.Object) { o.CanSelectNodes = false })
	r.expect(slot, "job 2 T4")
	r.run("job", "aa")
	r.wants["job"] = 4
	r.expect(slot, "job 0")
	r.job("job").Pods = nil
	r.expect(1, "job 4 A100")
	r.expectLine(r.events, "moves to another type of GPU")
	r.expectLine(r.events, "fixed selector LeftAlone: the node selector")
}

func TestTheOnlyTypeIsSelectedIfPodsCouldMissIt(t *testing.T) {
	r := newRig(t)
	r.view.Nodes = []serve.Node{node("a", 8, "T4")}
	r.start("plain", "aa")

	// This job still has the selector of a type whose nodes have gone.
	r.submit("stale", 2, func(o *serve.Object) {
		o.Wanted = serve.Allocation{Shape: workers(2), GPUType: "A100"}
		o.SelectsType = true
	})
	r.expect(slot, "stale 0")
	r.expect(1, "stale 2 T4")

	r.view.Nodes = append(r.view.Nodes, node("unlabelled", 8, ""))
	r.submit("late", 2)
	r.expect(slot, "late 2 T4")
}

func TestAJobGetsOnlyTypesThatItsPodsAccept(t *testing.T) {
	r := newRig(t)
	r.view.Nodes = []serve.Node{node("a", 4, "T4"), node("b", 4, "T4-SHARED")}
	selecting := func(gpuType string) func(*serve.Object) {
		return func(o *serve.Object) {
			o.CanSelectNodes = false
			o.Affinity = serve.Affinity{{{Types: []string{gpuType}}}}
		}
	}
	notT4 := func(o *serve.Object) { o.Affinity = serve.Affinity{{{Types: []string{"T4"}, Excludes: true}}} }
	r.submit("excluding", 1, notT4)
	r.submit("exact", 1, selecting("T4"))
	r.submit("misspelt", 1, selecting("t4"))
	r.submit("edited", 0)
	r.expect(slot, "exact 1 T4", "excluding 1 T4-SHARED")
	r.expectLine(r.events, "misspelt LeftAlone: its node selector or node affinity rules out")

	r.edit("edited", notT4)
	r.wants["edited"] = 1
	r.expect(slot, "edited 1 T4-SHARED")
}

func TestAJobIsNotStoppedForGPUsThatTakeNoNewPods(t *testing.T) {
	r := newRig(t, "hold=1")
	r.start("job", "bbbb")
	r.view.Nodes[1].Closed = true
	r.submit("new", 8)
	r.wants["job"] = 0
	r.expect(slot)
	r.expectLine(r.events, "job LeftAlone: its nodes take no new pods")
	r.view.Nodes[1].Closed = false
	r.expect(slot, "job 0")
}

func TestAJobLeavesItsNodeToAnOverdueJobWithLargePods(t *testing.T) {
	r := newRig(t, "max-wait=5m")
	r.start("spread", "ab")
	r.submit("large", 4, func(o *serve.Object) {
		o.Record.Request = workers(4)
		o.Record.PodSize = 4
	})
	r.expect(slot) // Six GPUs are free, but no node has four of them.
	r.expect(5*slot, "spread 0")
	r.expectLine(r.events, "the job moves to other nodes")
	r.job("spread").Pods = nil
	r.expect(1, "large 4", "spread 2")
	r.job("large").Pods = []serve.Pod{{Node: "a", Tasks: workers(4), Needs: job.Resources{GPUs: 4}, Running: true}}
	r.run("spread", "bb")
	r.expect(1)
}

func TestAJobThatRanUnscheduledHasNotBeenWaiting(t *testing.T) {
	const twoDays = 2 * 24 * 60 * 60
	r := newRig(t)
	r.start("known", "aa")
	fixture.Check(t, r.Close())
	r.submit("adopted", 0, func(o *serve.Object) { o.Wanted.Shape = workers(2) })
	r.run("adopted", "bb")
	r.job("adopted").Pods[1].Started = r.now
	r.wants["known"] = 0
	r.restart()
	r.expect(twoDays, "adopted 0", "known 0") // An overdue job would keep its GPUs for a turn.
	for _, name := range []string{"adopted", "known"} {
		fixture.Near(t, "the service of the job that was "+name, r.seen[name].Service, 2*twoDays, 0.01)
	}
}

func TestTermsAndGuardsBindThePolicy(t *testing.T) {
	r := newRig(t, "hold=1", "restarts-per-day=1", "pinned=team=demo")
	r.start("pinned", "aa", func(o *serve.Object) { o.Labels = map[string]string{"team": "demo"} })
	r.start("rigid", "aa", func(o *serve.Object) { o.Record.Elasticity = job.Rigid })
	r.start("guarded", "bb", elastic)
	r.wants = map[string]int{"pinned": 0, "rigid": 2, "guarded": 1}
	r.expect(slot, "guarded 1")
	r.run("guarded", "b")

	r.restart()
	r.wants = map[string]int{"pinned": 4, "rigid": 4, "guarded": 3}
	r.expect(slot, "rigid 0") // The plan refused the rigid job's grant, so it got nothing.
}

func TestAQuotaTakesBackBorrowedGPUs(t *testing.T) {
	r := newRig(t, "quota=greedy=6")
	r.start("borrower", "aaaabbbb", elastic, func(o *serve.Object) { o.Record.Account = "greedy" })
	r.submit("claimant", 2)
	r.expect(slot, "borrower 6")
	r.run("borrower", "aaaabb")
	r.expect(1, "claimant 2")
}

func TestADryRunOnlySaysWhatItWouldDo(t *testing.T) {
	r := newRig(t, "hold=1", "restarts-per-day=2")
	r.options.Apply = false
	r.restart()
	r.submit("job", 4, func(o *serve.Object) { o.Wanted.Shape = workers(2) })
	r.submit("bad", 1, func(o *serve.Object) { o.Fault = errors.New("it is bad") })
	r.run("job", "aa")
	for range 20 {
		r.expect(slot)
	}
	status := r.firstJob()
	if len(r.events) > 0 || len(r.Status().Recent) != 2 || status.Starts != 1 || status.Next.Workers != 4 {
		t.Errorf("the events are %q, the actions %v, and the job is %+v", r.events, r.Status().Recent, status)
	}
	r.expectLine(r.said, "job would be Resized: from 2 workers to 4 workers")
}

func TestBadJobsStopNoOtherJob(t *testing.T) {
	r := newRig(t)
	r.submit("faulty", 1, func(o *serve.Object) { o.Fault = errors.New("it is bad") })
	r.run("faulty", "aaaa")
	r.submit("huge", 1, func(o *serve.Object) { o.Record.MinGPUs, o.Record.MaxGPUs = 64, 64 })
	r.submit("no PS", 1, func(o *serve.Object) { o.Record.Model = "vgg-16" })
	r.submit("stray", 1)
	r.run("stray", "z")
	r.submit("refused", 1)
	r.changeErr["refused"] = fmt.Errorf("%w: a webhook says no", serve.ErrRefused)
	r.submit("unlucky", 1)
	r.changeErr["unlucky"] = errors.New("a timeout")
	r.submit("unknown model", 2, func(o *serve.Object) { o.Record.Model = "mine" })
	r.submit("too late", 2)
	r.expect(slot, "unknown model 2")

	delete(r.changeErr, "unlucky")
	r.expect(1, "unlucky 1")
	for _, text := range []string{"it is bad", "too small", "parameter servers", "is gone", "a webhook says no"} {
		r.expectLine(r.events, text)
	}
	if len(r.events) != 7 {
		t.Errorf("a warning was repeated among %q", r.events)
	}
}

func TestAJobWhosePodsGetNoNodesGivesItsGPUsBack(t *testing.T) {
	r := newRig(t, "hold=1")
	r.submit("stuck", 8)
	r.submit("next", 8)
	r.expect(slot, "stuck 8")
	r.job("stuck").Pods = []serve.Pod{{Tasks: workers(8)}}
	r.expect(1)
	r.expect(9 * slot)
	r.expect(2*slot, "next 8", "stuck 0")
	r.expectLine(r.events, "has not reached 8 workers within 10 minutes")

	r.view.Jobs = r.view.Jobs[:1]
	r.job("stuck").Pods = nil
	r.expect(10 * slot)
	r.expect(6*slot, "stuck 8")
}

func TestAJobThatIsMendedKeepsItsPlaceInTheQueue(t *testing.T) {
	r := newRig(t)
	r.submit("first", 0, func(o *serve.Object) { o.Fault = errors.New("it is bad") })
	r.expect(10 * slot)
	r.start("second", "aa")
	r.edit("first", func(o *serve.Object) { o.Fault = nil })
	r.expect(slot)
	if first, ok := r.seen["first"]; !ok || first.Index != 0 || r.seen["second"].Starts != 1 {
		t.Errorf("the policy sees %+v", r.seen)
	}
}

func TestAPolicyThatFailsChangesNothing(t *testing.T) {
	r := newRig(t)
	r.start("job", "aa")
	r.submit("new", 2)
	for _, failure := range []policy.Func{
		func(*env.Observation, *env.Plan) { panic("a bug") },
		func(_ *env.Observation, plan *env.Plan) { plan.Abort(errors.New("no answer")) },
	} {
		r.options.Policy.Policy = failure
		r.expect(slot)
		r.expect(1)
	}
	r.expectLine(r.said, "a bug")
	r.expectLine(r.said, "no answer")
	r.options.Policy.Policy = policy.Func(r.decide)
	r.expect(slot, "new 2")
}
