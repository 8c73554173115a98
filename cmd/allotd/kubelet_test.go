package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-sched/allot/serve/kubernetes"
)

const gpusPerNode = 4

// stopTime is how long a pod takes to stop. A service that did not wait for that would be caught.
const stopTime = 60 * time.Millisecond

// A kubelet plays the kubelets of all nodes. It also checks, at each change of a pod, that
// no node is over capacity and that the pods together never want more GPUs than there are.
type kubelet struct {
	cp    *controlPlane
	t     *testing.T
	nodes int

	mutex    sync.Mutex
	pods     map[types.UID]*corev1.Pod // These are the pods that have not ended.
	stopping int                       // This counts the pods that have ever been told to stop.
}

// startKubelet creates nodes with the names node-0, node-1 and so on. Their label "type" is even or odd.
func startKubelet(t *testing.T, cp *controlPlane, nodes int) *kubelet {
	k := &kubelet{cp: cp, t: t, nodes: nodes, pods: map[types.UID]*corev1.Pod{}}
	for i := range nodes {
		gpuType := []string{"even", "odd"}[i%2]
		cp.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: node-%d, labels: {type: %s}}, status: {
			conditions: [{type: Ready, status: "True"}],
			capacity: {cpu: 64, memory: 256Gi, pods: 100, nvidia.com/gpu: %d}}}`, i, gpuType, gpusPerNode))
	}
	core := cp.typed.CoreV1().RESTClient()
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core, "pods", "default", fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { k.see(pod.(*corev1.Pod), false) },
			UpdateFunc: func(_, pod any) { k.see(pod.(*corev1.Pod), false) },
			DeleteFunc: func(pod any) {
				if missed, ok := pod.(cache.DeletedFinalStateUnknown); ok {
					pod = missed.Obj
				}
				k.see(pod.(*corev1.Pod), true)
			},
		},
	})
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(t.Context()) })
	t.Cleanup(running.Wait)
	return k
}

func gpusOf(pod *corev1.Pod) int {
	gpus := pod.Spec.Containers[0].Resources.Limits[kubernetes.DefaultGPUResource]
	return int(gpus.Value())
}

func (k *kubelet) see(pod *corev1.Pod, deleted bool) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	before := k.pods[pod.UID]
	if deleted || pod.Status.Phase == corev1.PodSucceeded {
		delete(k.pods, pod.UID)
		return
	}
	k.pods[pod.UID] = pod
	switch {
	case pod.DeletionTimestamp != nil && (before == nil || before.DeletionTimestamp == nil):
		k.stopping++
		time.AfterFunc(stopTime, func() {
			now := *metav1.NewPreconditionDeleteOptions(string(pod.UID))
			now.GracePeriodSeconds = new(int64(0))
			_ = k.cp.typed.CoreV1().Pods(pod.Namespace).Delete(context.Background(), pod.Name, now) // It may be gone.
		})
	case pod.Spec.NodeName != "" && (before == nil || before.Spec.NodeName == ""):
		go k.setPhase(pod, corev1.PodRunning)
	}

	onNode := map[string]int{}
	total := 0
	for _, p := range k.pods {
		onNode[p.Spec.NodeName] += gpusOf(p)
		total += gpusOf(p)
	}
	if node := pod.Spec.NodeName; node != "" && onNode[node] > gpusPerNode || total > k.nodes*gpusPerNode {
		k.t.Errorf("with %s, the pods want %d GPUs in all, and by node %v", pod.Name, total, onNode)
	}
}

// setPhase sets the phase of a pod. An error means that the pod is gone, or else shows as a wait in vain.
func (k *kubelet) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "status": {"phase": %q}}`, pod.UID, phase)
	if phase == corev1.PodSucceeded {
		patch = fmt.Appendf(nil, `{"status": {"phase": %q, "containerStatuses": `+
			`[{"name": %q, "state": {"terminated": {"exitCode": 0}}}]}}`, phase, pod.Spec.Containers[0].Name)
	}
	_, _ = k.cp.typed.CoreV1().Pods(pod.Namespace).
		Patch(context.Background(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
}

// running returns the running pods of a job, in order of name.
func (k *kubelet) running(job string) []*corev1.Pod {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	var pods []*corev1.Pod
	for _, pod := range k.pods {
		owner := metav1.GetControllerOf(pod)
		if owner != nil && owner.Name == job && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// finish makes a job's pods succeed.
func (k *kubelet) finish(job string) {
	for _, pod := range k.running(job) {
		k.setPhase(pod, corev1.PodSucceeded)
	}
}

// stopped returns how many pods have ever been told to stop.
func (k *kubelet) stopped() int {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.stopping
}

// waitForGPUs waits until a job's running pods have the wanted number of GPUs.
func (k *kubelet) waitForGPUs(t *testing.T, job string, want int) {
	t.Helper()
	waitFor(t, func() string {
		gpus := 0
		for _, pod := range k.running(job) {
			gpus += gpusOf(pod)
		}
		if gpus != want {
			return fmt.Sprintf("%s has %d GPUs, and not %d", job, gpus, want)
		}
		return ""
	})
}
