package serve_test

import (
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
	r.start("selecting", "aa", func(o *serve.Object) { o.SelectedType = "T4" })

	// This job still has the selector of a type whose nodes have gone.
	r.submit("stale", 2, func(o *serve.Object) {
		o.Wanted = serve.Allocation{Shape: workers(2), GPUType: "A100"}
		o.SelectedType = "A100"
	})
	r.expect(slot, "stale 0")
	r.expect(1, "stale 2 T4")

	r.view.Nodes = append(r.view.Nodes, node("unlabelled", 8, ""))
	r.submit("late", 2)
	r.expect(slot, "late 2 T4")
}

func TestAJobIsNotStoppedIfItsSelectorMatchesNoNode(t *testing.T) {
	r := newRig(t)
	r.start("job", "aa")
	r.edit("job", func(o *serve.Object) { o.SelectedType = "T4" })
	r.view.Nodes = r.view.Nodes[:1]
	r.wants["job"] = 4
	r.expect(slot)
	r.expectLine(r.events, "job LeftAlone: its node selector names a type of GPU, but no node")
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
	for _, nodes := range []string{"bbbb", "abbbb"} {
		r := newRig(t, "hold=1")
		r.start("job", nodes)
		r.view.Nodes[1].Closed = true
		r.submit("new", 8)
		r.wants["job"] = 0
		r.expect(slot)
		r.expectLine(r.events, "job LeftAlone: it runs on a node that takes no new pods")
		r.view.Nodes[1].Closed = false
		r.expect(slot, "job 0")
	}
}

func TestAJobIsNotRestartedWhileItsNodeOffersNoGPUs(t *testing.T) {
	r := newRig(t)
	r.view.Nodes = []serve.Node{node("a", 2, "T4"), node("b", 4, "A100"), node("c", 4, "A100")}
	r.submit("job", 2, func(o *serve.Object) { o.Wanted.Shape = workers(2) })
	r.run("job", "bb")
	r.expect(slot)
	r.view.Nodes[1].GPUs = 0
	r.expect(slot)
	r.expectLine(r.events, "job LeftAlone: it runs on a node that takes no new pods")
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
	r.expect(1, "large 4")
	r.expect(1) // The small pods could still be spread over both nodes.
	r.job("large").Pods = []serve.Pod{{Node: "a", Tasks: workers(4), Needs: job.Resources{GPUs: 4}, Running: true}}
	r.expect(1, "spread 2")
}

func TestSmallPodsDoNotWaitLongForLargeOnes(t *testing.T) {
	r := newRig(t)
	r.submit("small", 2)
	r.submit("large", 2, func(o *serve.Object) { o.Record.PodSize = 2 })
	r.expect(slot, "large 2")
	r.expect(59)
	r.expect(1, "small 2")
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
