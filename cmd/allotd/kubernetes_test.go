//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/api"
)

// scheduledNodes is the number of nodes that are free for jobs. One more is full of a pod that is none of allotd's.
const scheduledNodes = 4

// The parts of this test share a control plane, which takes seconds to start. Each leaves no job unfinished.
func TestOnARealControlPlane(t *testing.T) {
	t.Parallel()
	cp := startControlPlane(t)
	k := startKubelet(t, cp, scheduledNodes+1)
	cp.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: other, namespace: default}, spec: {
		nodeName: node-%d, containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: %d}}}]}}`,
		scheduledNodes, gpusPerNode))
	bystander := cp.apply(t, strings.Replace(
		jobSpec{name: "bystander", request: 2, least: 2, most: 4}.pyTorchJob(), `managed: "true"`, `managed: "no"`, 1))

	t.Run("a dry run", func(t *testing.T) { testDryRun(t, cp) })
	cp.applyFile(t, "../../deploy/3-apply.yaml")
	t.Run("Volcano's job", func(t *testing.T) { testVolcano(t, cp) })
	t.Run("pools, PS and large pods", func(t *testing.T) { testPools(t, cp, k) })
	if t.Run("forty jobs and two kills", func(t *testing.T) { testFortyJobs(t, cp, k) }) {
		t.Run("two copies and an outage", func(t *testing.T) { testSurvival(t, cp, k) })
	}

	if reasons, _ := cp.events(t, "bystander"); cp.latest(t, bystander).GetGeneration() != 1 || len(reasons) > 0 {
		t.Errorf("a job that did not opt in was changed, or got the events %v", reasons)
	}
}

func remove(t *testing.T, cp *controlPlane, object *unstructured.Unstructured) {
	fixture.Check(t, cp.objects.Delete(t.Context(), object, client.PropagationPolicy("Background")))
}

// hasJobs returns a check that a service is scheduling n jobs.
func hasJobs(n int) func(*serve.Status) string {
	return func(s *serve.Status) string {
		if s.Problem != "" || len(s.Jobs) != n {
			return fmt.Sprintf("there are %d jobs, and the problem is %q", len(s.Jobs), s.Problem)
		}
		return ""
	}
}

// The service account has only the rights of the first manifest here.
func testDryRun(t *testing.T, cp *controlPlane) {
	example := cp.apply(t, fixture.Read(t, "../../deploy/example/pytorchjob.yaml"))
	a := cp.startAllotd(t, newClock(t), "--state", t.TempDir())
	a.waitUntilItSays(t, "default/example would be Started: from nothing to")
	status := a.waitForStatus(t, hasJobs(1))
	if want := (serve.GPUs{Total: 20, Others: 4}); status.GPUs != want {
		t.Errorf("the GPUs are %+v, want %+v", status.GPUs, want)
	}
	if next := status.Jobs[0].Next; next == nil || next.Workers < 2 || next.Workers > 16 {
		t.Errorf("the job would get %v", next)
	}
	if cp.latest(t, example).GetGeneration() != 1 {
		t.Error("a dry run changed a job")
	}
	remove(t, cp, example)
}

// Volcano's controller is not running, so this checks only that its real CRD takes the patches.
func testVolcano(t *testing.T, cp *controlPlane) {
	object := cp.apply(t, jobSpec{name: "volcano", request: 2, least: 3, most: 3}.volcanoJob())
	a := cp.startAllotd(t, newClock(t), "--apply", "--state", t.TempDir())
	a.waitUntilItSays(t, "default/volcano Started")
	object = cp.latest(t, object)
	var replicas []int64
	for _, task := range object.Object["spec"].(map[string]any)["tasks"].([]any) {
		replicas = append(replicas, task.(map[string]any)["replicas"].(int64))
	}
	reasons, _ := cp.events(t, "volcano")
	slices.Sort(reasons)
	if !slices.Equal(replicas, []int64{1, 2}) || object.GetAnnotations()["allot/request"] != "2" ||
		!slices.Equal(reasons, []string{"Started", "Suspended"}) {
		t.Errorf("the job has the replicas %v, the annotations %v and the events %v",
			replicas, object.GetAnnotations(), reasons)
	}
	remove(t, cp, object)
	a.stop(t)
}

func testPools(t *testing.T, cp *controlPlane, k *kubelet) {
	onOdd := map[string]string{"allot/gpu-types": "odd"}
	large := jobSpec{name: "large", request: 2, least: 8, most: 8, annotations: onOdd}.pyTorchJob()
	cp.apply(t, strings.ReplaceAll(large, "gpu: 1", "gpu: 2"))
	ps := strings.Replace(pods(1, "tensorflow"), "gpu: 1", "gpu: 0", 1)
	withPS := jobSpec{name: "with-ps", request: 2, least: 3, most: 3}.tfJob()
	cp.apply(t, strings.Replace(withPS, "Worker:", "PS: {"+ps+"}, Worker:", 1))
	noSelector := cp.apply(t, jobSpec{name: "no-selector", request: 1, least: 1, most: 1}.indexedJob())

	a := cp.startAllotd(t, newClock(t), "--apply", "--state", t.TempDir(), "--gpu-label", "type")
	k.waitForGPUs(t, "large", 8)
	k.waitForGPUs(t, "with-ps", 3)
	status := a.waitForStatus(t, func(s *serve.Status) string {
		if slices.ContainsFunc(s.Jobs, func(j serve.JobStatus) bool { return j.Phase == serve.Changing }) {
			return fmt.Sprintf("the jobs are %+v", s.Jobs)
		}
		return hasJobs(3)(s)
	})
	for _, j := range status.Jobs {
		name := strings.TrimPrefix(j.Name, "default/")
		want := map[string]string{"large": "odd", "with-ps": "even"}[name]
		if j.Has.GPUType != want || (j.Has.PS > 0) != (name == "with-ps") || (j.Problem != "") != (want == "") {
			t.Errorf("a job is %+v", j)
		}
		k.finish(name)
	}
	remove(t, cp, noSelector)
	a.waitForStatus(t, hasJobs(0))
	a.stop(t)
}

// stop ends the process as Kubernetes would. It then gives up its lease.
func (a *allotd) stop(t *testing.T) {
	fixture.Check(t, a.Process.Signal(syscall.SIGTERM))
	fixture.Check(t, a.Wait())
}

func testSurvival(t *testing.T, cp *controlPlane, k *kubelet) {
	c := newClock(t)
	args := []string{"--apply", "--state", t.TempDir()}
	cp.apply(t, jobSpec{name: "first", request: 2, least: 2, most: 2}.pyTorchJob())
	first := cp.startAllotd(t, c, args...)
	k.waitForGPUs(t, "first", 2)
	stopped := k.stopped()
	// The second copy has a longer lease, which a busy machine cannot make it lose.
	second := cp.startAllotd(t, c, append(args, "--lease-duration", "8s")...)
	second.waitUntilItSays(t, "another copy is the leader")

	// The leader is paused until its lease has passed to the other copy, and wakes up to a job that it could start.
	fixture.Check(t, first.Process.Signal(syscall.SIGSTOP))
	second.waitForStatus(t, hasJobs(1))
	cp.apply(t, jobSpec{name: "second", request: 2, least: 2, most: 2}.pyTorchJob())
	second.waitForStatus(t, hasJobs(2))
	fixture.Check(t, first.Process.Signal(syscall.SIGCONT))
	c.set(t, c.now+60)
	k.waitForGPUs(t, "second", 2)
	second.waitUntilItSays(t, "default/second Started")
	if strings.Contains(string(first.output()), "default/second") {
		t.Error("both copies acted")
	}
	first.stop(t)

	// A report that comes while there is no API server is heard all the same.
	server := cp.ControlPlane.GetAPIServer()
	_ = server.Stop() // The error says that it had to be killed.
	second.waitForStatus(t, func(s *serve.Status) string {
		if s.Problem == "" {
			return "the outage has not been noticed"
		}
		return ""
	})
	report := &api.Progress{Job: "default/first", StepsDone: 77}
	_, err := api.NewSchedulerClient(second.connect(t)).Report(t.Context(), report)
	fixture.Check(t, err)
	fixture.Check(t, server.Start())
	c.set(t, c.now+600)
	status := second.waitForStatus(t, hasJobs(2))
	if j := status.Jobs[0]; j.Steps != 77 || j.Starts != 1 || j.Phase != serve.Running || k.stopped() != stopped {
		t.Errorf("after the outage, %d pods have been stopped, and the first job is %+v", k.stopped()-stopped, j)
	}
}
