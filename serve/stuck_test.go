package serve_test

import (
	"errors"
	"testing"

	"github.com/allot-sched/allot/serve"
)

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

func TestAnElasticJobKeepsThePodsThatGotNodes(t *testing.T) {
	r := newRig(t)
	r.submit("job", 8, elastic)
	r.expect(slot, "job 8")
	r.run("job", "aaaab")
	r.expect(1)

	r.lookErr = errors.New("an outage") // Its time does not count against the job.
	r.expect(1)
	r.lookErr = nil
	r.expect(11 * slot)
	r.expect(11*slot, "job 5")
}

func TestAJobWhoseContainersFailGivesItsGPUsBack(t *testing.T) {
	r := newRig(t, "hold=1")
	r.start("broken", "aaaa")
	r.start("elastic", "bb", elastic)
	r.start("slow to start", "bb")
	r.job("broken").Pods[0].Failing = true
	r.job("elastic").Pods[0].Failing = true
	r.job("slow to start").Pods[0].Running = false
	r.submit("next", 4)
	r.expect(1)
	done := r.firstJob().Done
	r.expect(9 * slot)
	r.expect(2*slot, "broken 0")
	r.expectLine(r.events, "broken LeftAlone: its containers keep crashing")
	if more := r.firstJob().Done - done; more != 0 {
		t.Errorf("the broken job is taken to have worked for %g s", more)
	}

	r.job("broken").Pods = nil
	r.job("elastic").Pods[1].Failing = true
	r.expect(slot, "next 4")
	r.run("next", "aaaa")
	r.expect(11*slot, "elastic 0")
}

func TestAnOverdueJobThatCannotRunWaitsAnew(t *testing.T) {
	r := newRig(t, "hold=1", "max-wait=1h")
	r.start("good", "aaaabbbb", elastic)
	r.submit("stuck", 0)
	r.expect(61*slot, "good 7")
	r.run("good", "aaaabbb")
	r.expect(1, "stuck 1")
	r.expect(11*slot, "good 8", "stuck 0")
	r.run("good", "aaaabbbb")
	r.expect(16 * slot)
}
