package serve_test

import (
	"errors"
	"testing"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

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

func TestNoJobIsRestartedToClearNodesForSmallPods(t *testing.T) {
	r := newRig(t, "max-wait=5m")
	r.start("rigid", "aaabbbb", func(o *serve.Object) {
		o.Record.Request = workers(7)
		o.Record.Elasticity = job.Rigid
	})
	r.start("small", "a")
	r.submit("overdue", 0, func(o *serve.Object) { o.Record.MinGPUs = 4 })
	r.expect(slot)
	r.expect(5*slot, "rigid 0") // The plan gives the overdue job all of node a, but any four GPUs will do.
}

func TestGPUsThatOtherPodsFreeAreGivenOutAtTheNextSlot(t *testing.T) {
	r := newRig(t, "hold=100")
	r.view.Others = []serve.Pod{{Node: "a", Needs: job.Resources{GPUs: 4}}}
	r.submit("job", 8)
	r.expect(slot)
	r.view.Others = nil
	r.expect(slot, "job 8")
}

func TestAJobThatStartsByItselfWithNoRoomIsStoppedAtTheNextSlot(t *testing.T) {
	r := newRig(t, "hold=100")
	r.start("full", "aaaabbbb")
	r.submit("job", 0)
	r.expect(slot)
	r.edit("job", func(o *serve.Object) { o.Wanted.Shape = workers(2) })
	r.expect(slot, "job 0")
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
