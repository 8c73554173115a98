package kube

import "github.com/allot-sched/allot/job"

// An Allocation is a shape on a type of GPU. The zero value is that of a job which is stopped.
type Allocation struct {
	job.Shape        // Each GPU of a pod counts as a worker.
	GPUType   string `json:"gpu_type,omitempty"` // GPUType is empty if any type will do.
}

// String returns the allocation in words, as in "4 workers on a100".
func (a Allocation) String() string {
	if a.Workers == 0 || a.GPUType == "" {
		return a.Shape.String()
	}
	return a.Shape.String() + " on " + a.GPUType
}

// OnOtherType reports whether two allocations name different types of GPU.
func (a Allocation) OnOtherType(b Allocation) bool {
	return a.GPUType != "" && b.GPUType != "" && !job.SameGPUType(a.GPUType, b.GPUType)
}

// RestartReason returns why a change of allocation restarts a job. The result is
// empty if the job is not running, or if it can change as it runs.
func RestartReason(from, to Allocation, elastic bool) string {
	switch {
	case from.Shape == job.Shape{}:
		return ""
	case to.Workers == 0:
		return "the job is parked, and goes on later from its checkpoint"
	case from.OnOtherType(to):
		return "the job moves to another type of GPU"
	case to.Shape == from.Shape:
		return "the job moves to other nodes"
	case to.PS != from.PS:
		return "running workers cannot learn of other parameter servers"
	case !elastic:
		return "the job is not marked elastic, so running pods would keep the old number of workers"
	}
	return ""
}

// A jsonObject is an object in the body of a patch.
type jsonObject = map[string]any

// Patch returns the one patch that gives the object an allocation, or that stops it. The
// patch selects nodes by gpuLabel if the allocation names a type and [Kind.CanSelectNodes].
func (m *Manifest) Patch(a Allocation, gpuLabel string) Patch {
	var selector jsonObject
	if a.GPUType != "" {
		selector = jsonObject{gpuLabel: a.GPUType}
	}
	r := m.replicas(a.Shape)
	p := Patch{APIVersion: m.Kind.APIVersion(), Name: m.Name, Namespace: m.Namespace, Type: MergePatch}
	switch m.Kind {
	case TFJob:
		p.Kind = "TFJob"
		p.Patch = m.kubeflowPatch("tfReplicaSpecs", r, selector)
	case PyTorchJob:
		p.Kind = "PyTorchJob"
		p.Patch = m.kubeflowPatch("pytorchReplicaSpecs", r, selector)
	case Volcano:
		p.Kind = "jobs.batch.volcano.sh" // To kubectl, a plain Job is that of batch/v1.
		p.Type = JSONPatch
		p.Patch = m.volcanoPatch(r)
	case IndexedJob:
		p.Kind = "Job"
		p.Patch = indexedJobPatch(r)
	}
	return p
}

// indexedJobPatch returns the merge patch that gives an indexed Job some replicas.
// Kubernetes lets completions change only together with an equal parallelism.
func indexedJobPatch(r replicas) jsonObject {
	if r.total() == 0 {
		return jsonObject{"spec": jsonObject{"suspend": true}}
	}
	return jsonObject{"spec": jsonObject{"suspend": false, "parallelism": r.total(), "completions": r.total()}}
}
