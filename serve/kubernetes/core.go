package kubernetes

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

// This file reads nodes and pods.

// These labels name the group of replicas, or the task, that a pod belongs to.
const (
	kubeflowGroupLabel = "training.kubeflow.org/replica-type"
	volcanoGroupLabel  = "volcano.sh/task-spec"
)

// A nodeObject is what is kept of a node.
type nodeObject struct {
	identity
	serve.Node
}

func (o *Options) readNode(n *corev1.Node) *nodeObject {
	gpus := n.Status.Allocatable[corev1.ResourceName(o.GPUResource)]
	node := &nodeObject{identity: identityOf(n)}
	node.Name = n.Name
	node.GPUType = n.Labels[o.GPULabel]
	node.GPUs = int(min(gpus.Value(), cluster.MaxGPUsPerNode))
	node.CPUs = int(min(n.Status.Allocatable.Cpu().MilliValue()/1000, cluster.MaxCPUsPerNode))

	notReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	}
	node.Closed = n.Spec.Unschedulable || slices.ContainsFunc(n.Status.Conditions, notReady) ||
		slices.ContainsFunc(n.Spec.Taints, o.repels)
	return node
}

// repels reports whether a taint keeps the jobs' pods away. The node's condition says more exactly whether it is ready.
func (o *Options) repels(taint corev1.Taint) bool {
	ignored := taint.Key == o.GPUResource || taint.Key == corev1.TaintNodeNotReady
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !ignored && !slices.Contains(o.Tolerated, taint.Key)
}

// A podObject is what is kept of a pod.
type podObject struct {
	identity
	serve.Pod
	owner    types.UID
	group    string
	phase    corev1.PodPhase
	health   containerHealth
	deadline time.Time // A pod that is leaving should be gone by then.
}

func (o *Options) readPod(p *corev1.Pod) *podObject {
	pod := &podObject{identity: identityOf(p), phase: p.Status.Phase, health: o.healthOf(p)}
	requests := resource.PodRequests(p, resource.PodResourcesOptions{})
	pod.Node = p.Spec.NodeName
	pod.Needs = job.Resources{CPUs: int(math.Round(requests.Cpu().AsApproximateFloat64())), GPUs: o.gpusOf(&p.Spec)}
	pod.Running = p.Status.Phase == corev1.PodRunning
	pod.group = cmp.Or(p.Labels[kubeflowGroupLabel], p.Labels[volcanoGroupLabel])
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		pod.owner = owner.UID
	}
	if p.Status.StartTime != nil {
		pod.Started = float64(p.Status.StartTime.Unix())
	}
	if p.DeletionTimestamp != nil {
		pod.Leaving = true
		pod.deadline = p.DeletionTimestamp.Time
	}
	return pod
}

// hasEnded reports whether a pod's containers have stopped for good, so that it holds nothing.
func (p *podObject) hasEnded() bool {
	return p.phase == corev1.PodSucceeded || p.phase == corev1.PodFailed
}

// gpusOf returns the GPUs of a pod or of its template. Kubernetes takes GPUs only as limits, which requests must equal.
func (o *Options) gpusOf(spec *corev1.PodSpec) int {
	limits := resource.PodLimits(&corev1.Pod{Spec: *spec}, resource.PodResourcesOptions{})
	gpus := limits[corev1.ResourceName(o.GPUResource)]
	return int(min(gpus.Value(), math.MaxInt32))
}
