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

func TestAJobThatIsLeftAloneCountsAgainstItsQuota(t *testing.T) {
	r := newRig(t, "quota=greedy=6")
	greedy := func(o *serve.Object) { o.Record.Account = "greedy" }
	r.start("borrower", "bbbb", elastic, greedy)
	r.submit("faulty", 4, greedy, func(o *serve.Object) { o.Fault = errors.New("it is bad") })
	r.run("faulty", "aaaa")
	r.submit("claimant", 2)
	r.expect(slot, "borrower 2")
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
