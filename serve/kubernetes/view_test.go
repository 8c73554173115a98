package kubernetes

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

func newSession() *session {
	store := func() cache.Store { return cache.NewStore(cache.MetaNamespaceKeyFunc) }
	return &session{
		nodes: store(), pods: store(), jobs: []cache.Store{store()},
		settling: map[types.UID]time.Time{}, settleTime: time.Hour,
	}
}

func parse[T any](format string, args ...any) *T {
	var object T
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object); err != nil {
		panic(err)
	}
	return &object
}

// addPod adds a pod on the node a. The metadata may be empty.
func (s *session) addPod(t testing.TB, owner string, gpus int, phase, metadata string) {
	fixture.Check(t, s.pods.Add(options.readPod(parse[corev1.Pod](`{
		metadata: {name: pod-%d, ownerReferences: [{uid: %s, controller: true}], %s}, status: {phase: %s},
		spec: {nodeName: a, containers: [{resources: {limits: {nvidia.com/gpu: %d}}}]}}`,
		len(s.pods.ListKeys()), owner, metadata, phase, gpus))))
}

func leavingSince(ago time.Duration) string {
	return "deletionTimestamp: " + time.Now().Add(-ago).UTC().Format(time.RFC3339)
}

func TestEachPodCountsForItsJobOrForTheOthersOrNotAtAll(t *testing.T) {
	s := newSession()
	fixture.Check(t, s.jobs[0].Add(read(kube.TFJob, "", "spec: {"+tfWithPS+"}")))
	s.addPod(t, "job", 1, "Running", "")
	s.addPod(t, "job", 0, "Running", "labels: {training.kubeflow.org/replica-type: ps}")
	s.addPod(t, "job", 0, "Running", "labels: {training.kubeflow.org/replica-type: evaluator}")
	s.addPod(t, "other", 2, "Pending", "")
	s.addPod(t, "other", 4, "Succeeded", "")
	check := func(tasks job.Shape, othersGPUs int, settling, finishing bool) {
		t.Helper()
		view := s.view()
		for _, pod := range view.Jobs[0].Pods {
			tasks = tasks.Sub(pod.Tasks)
		}
		for _, pod := range view.Others {
			othersGPUs -= pod.Needs.GPUs
		}
		j := view.Jobs[0]
		if tasks != (job.Shape{}) || othersGPUs != 0 || j.Settling != settling || j.Finishing != finishing {
			t.Errorf("the job is %+v, and the others are %+v", j, view.Others)
		}
	}
	check(job.Shape{Workers: 1, PS: 1}, 2, false, false)
	s.unsettle("job")
	check(job.Shape{Workers: 1, PS: 1}, 2, true, false)
	clear(s.settling)
	s.addPod(t, "job", 1, "Running", leavingSince(0))
	s.addPod(t, "job", 1, "Succeeded", leavingSince(0))
	s.addPod(t, "job", 1, "Running", leavingSince(time.Hour))
	check(job.Shape{Workers: 2, PS: 1}, 3, true, false)
	s.addPod(t, "job", 1, "Succeeded", "")
	check(job.Shape{Workers: 2, PS: 1}, 3, true, true)
}

func TestAPodFailsIfItsProgramCannotRun(t *testing.T) {
	check := func(want bool, init, main, helper string) {
		t.Helper()
		pod := options.readPod(parse[corev1.Pod](`{metadata: {ownerReferences: [{uid: job, controller: true}]},
			spec: {containers: [{name: helper}, {name: main, resources: {limits: {nvidia.com/gpu: 1}}}]},
			status: {initContainerStatuses: [{%s}], containerStatuses: [{name: main, %s}, {name: helper, %s}]}}`,
			init, main, helper))
		s := newSession()
		fixture.Check(t, s.jobs[0].Add(read(kube.IndexedJob, "", indexed)))
		fixture.Check(t, s.pods.Add(pod))
		if s.view().Jobs[0].Pods[0].Failing != want {
			t.Errorf("a pod with the containers {%s}, {%s} and {%s} must be failing: %v", init, main, helper, want)
		}
	}
	waiting := func(reason string) string { return "state: {waiting: {reason: " + reason + "}}" }
	restarted := func(ago time.Duration) string {
		return "restartCount: 3, state: {running: {startedAt: " + time.Now().Add(-ago).UTC().Format(time.RFC3339) + "}}"
	}
	const running, done = "state: {running: {}}", "state: {terminated: {exitCode: 0}}"
	check(true, done, waiting("ImagePullBackOff"), running)
	check(true, done, waiting("CrashLoopBackOff"), running)
	check(true, done, "state: {terminated: {exitCode: 1}}", running)
	check(true, done, restarted(time.Second), running)
	check(true, waiting("CrashLoopBackOff"), waiting("PodInitializing"), waiting("PodInitializing"))
	check(false, done, restarted(time.Hour), running)
	check(false, done, waiting("ContainerCreating"), running)
	check(false, running, waiting("PodInitializing"), waiting("PodInitializing"))
	check(false, waiting("CrashLoopBackOff"), running, waiting("CrashLoopBackOff"))
}

func TestANodeIsClosedIfItTakesNoPodsOfTheJobs(t *testing.T) {
	tolerant := Options{GPUResource: DefaultGPUResource, Tolerated: []string{"ours"}}
	for text, closed := range map[string]bool{
		`status: {conditions: [{type: Ready, status: "True"}]}`:       false,
		`status: {conditions: [{type: Ready, status: Unknown}]}`:      true,
		`spec: {unschedulable: true}`:                                 true,
		`spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}`: false,
		`spec: {taints: [{key: ours, effect: NoExecute}]}`:            false,
		`spec: {taints: [{key: theirs, effect: PreferNoSchedule}]}`:   false,
		`spec: {taints: [{key: theirs, effect: NoSchedule}]}`:         true,
	} {
		if tolerant.readNode(parse[corev1.Node]("%s", text)).Closed != closed {
			t.Errorf("a node with %s must be closed: %v", text, closed)
		}
	}
}

// BenchmarkView times the part of a round that BenchmarkRound in package serve leaves out, on as large a cluster.
func BenchmarkView(b *testing.B) {
	s := newSession()
	for i := range 2000 {
		fixture.Check(b, s.nodes.Add(options.readNode(parse[corev1.Node](`metadata: {name: node-%d}`, i))))
	}
	example := read(kube.PyTorchJob, "", pyTorch(fourWorkers, ""))
	for i := range 10_000 {
		j := *example
		j.name = fmt.Sprint("job-", i)
		j.UID = j.name
		j.Record.Submit = float64(i / 3)
		fixture.Check(b, s.jobs[0].Add(&j))
		for worker := range 2 {
			pod := &podObject{identity: identity{name: fmt.Sprint(j.name, "-", worker)}, owner: types.UID(j.UID)}
			pod.Needs.GPUs = 1
			fixture.Check(b, s.pods.Add(pod))
		}
	}
	for b.Loop() {
		s.view()
	}
}
