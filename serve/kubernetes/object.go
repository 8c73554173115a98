package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

// kueueLabel is on the jobs that Kueue suspends and resumes.
const kueueLabel = "kueue.x-k8s.io/queue-name"

// A jobObject is what is kept of a job's object.
type jobObject struct {
	identity
	serve.Object
	manifest   kube.Manifest
	generation int64
	deleted    bool
	annotated  bool // This tells that the object has some annotations.

	// unwritten has the annotations that must keep what the owner asked for, since a patch overwrites that.
	unwritten map[string]string
}

// readJob reads a job's object. Whatever is wrong with the object becomes the job's fault.
func (o *Options) readJob(kind kube.Kind, u *unstructured.Unstructured) *jobObject {
	j := &jobObject{
		identity:   identityOf(u),
		manifest:   kube.Manifest{Kind: kind, Name: u.GetName(), Namespace: u.GetNamespace()},
		generation: u.GetGeneration(),
		deleted:    u.GetDeletionTimestamp() != nil,
		annotated:  len(u.GetAnnotations()) > 0,
	}
	j.Object = serve.Object{
		UID: string(u.GetUID()), Kind: u.GetKind(), UsesGPUs: true, CanSelectNodes: kind.CanSelectNodes(),
		Labels: u.GetLabels(),
		Record: job.Record{
			ID: j.namespace + "/" + j.name, Name: j.name, Account: j.namespace, User: j.namespace,
			Submit: float64(u.GetCreationTimestamp().Unix()),
		},
	}
	w, err := readWorkload(kind, u.Object)
	j.Outcome = w.outcome
	if !w.ended.IsZero() {
		j.Ended = float64(w.ended.Unix())
	}
	if err == nil && j.Labels[kueueLabel] != "" {
		err = errors.New("it is in a queue of Kueue's, which also suspends and resumes it")
	}
	if err == nil {
		err = o.describe(j, &w, u.GetAnnotations())
	}
	j.Fault = err
	return j
}

// describe fills in a job from its workload and its annotations.
func (o *Options) describe(j *jobObject, w *workload, annotations map[string]string) error {
	shape, workerPods, err := o.assignRoles(&j.manifest, w.groups)
	if err != nil {
		return err
	}
	j.SelectedType = workerPods.NodeSelector[o.GPULabel]
	if !w.suspended && shape.Workers > 0 {
		j.Wanted = serve.Allocation{Shape: shape, GPUType: j.SelectedType}
	}
	j.Record.Request = shape
	j.Record.PodSize = int32(j.manifest.GPUsPerPod)
	j.Record.AllowedGPUTypes = j.SelectedType
	j.Affinity = o.affinityOf(workerPods, j.CanSelectNodes)
	j.Elastic = w.elastic
	if err := j.readAnnotations(annotations); err != nil {
		return err
	}
	j.Elastic = j.Elastic && !w.failsIfShrunk
	if j.Record.Request.Workers == 0 || (j.Record.Request.PS > 0) != (j.manifest.PSTask != "") {
		return fmt.Errorf("it has no replicas; give it some, or state its request in the annotations %s and %s",
			requestKey, requestPSKey)
	}
	j.manifest.RetriesLeft = w.retriesLeft
	if err := j.manifest.Complete(j.Record.Request.Workers, j.Record.Request.PS > 0); err != nil {
		return err
	}
	if err := j.settleRange(w); err != nil {
		return err
	}
	j.noteUnwritten(annotations)
	if j.manifest.OnLastRetry() && j.Wanted.Workers > 0 {
		return errors.New("it has one retry left, which Volcano would spend if a pod were taken from it")
	}
	return nil
}

// assignRoles notes in a manifest which group has which role. It returns the
// shape that the groups make, and the spec of the pods that do the work.
func (o *Options) assignRoles(m *kube.Manifest, groups []group) (job.Shape, *corev1.PodSpec, error) {
	var shape job.Shape
	var workerPods *corev1.PodSpec
	for _, g := range groups {
		m.Tasks = append(m.Tasks, g.Name)
		gpus := o.gpusOf(&g.Template.Spec)
		replicas := ptr.Deref(g.Replicas, 0)
		role := kube.RoleOf(g.Name)
		if m.Kind == kube.Volcano && len(groups) == 1 {
			role = kube.Worker
		}
		var problem string
		switch {
		case replicas < 0 || replicas > job.MaxTasks:
			problem = fmt.Sprintf("must number from 0 to %d", job.MaxTasks)
		case gpus == 0 && role == kube.PS && m.PSTask == "":
			m.PSTask = g.Name
			shape.PS = replicas
		case gpus == 0 && m.Kind.CanSelectNodes() && g.Name != "Worker":
			// Kubeflow suspends these pods with the job, and the scheduler need not know of them.
		case gpus == 0:
			problem = "have no limit of " + o.GPUResource
		case workerPods != nil && gpus != m.GPUsPerPod:
			problem = "have another number of GPUs than its other pods"
		case role == kube.Leader && m.LeaderTask == "" && replicas <= 1:
			m.LeaderTask = g.Name
			m.Leaders = 1
		case role == kube.Worker && m.WorkerTask == "" && g.Name != "Evaluator":
			m.WorkerTask = g.Name
		default:
			problem = "have GPUs, which only its workers and one leader may have"
		}
		if problem != "" {
			return shape, nil, fmt.Errorf("its pods named %.60q %s", g.Name, problem)
		}
		if gpus > 0 {
			m.GPUsPerPod = gpus
			shape.Workers += replicas * gpus
			workerPods = &g.Template.Spec
		}
	}
	if workerPods == nil {
		return shape, nil, fmt.Errorf("none of its pods has a limit of %s", o.GPUResource)
	}
	return shape, workerPods, nil
}

// affinityOf returns what a pod's node affinity demands of the type of GPU. It includes
// the pod's node selector, unless a patch can replace that.
func (o *Options) affinityOf(pod *corev1.PodSpec, canSelectNodes bool) serve.Affinity {
	var selected []serve.TypeRule
	if gpuType, ok := pod.NodeSelector[o.GPULabel]; ok && !canSelectNodes {
		selected = []serve.TypeRule{{Types: []string{gpuType}}}
	}
	a := pod.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return serve.Affinity{selected}
	}
	var affinity serve.Affinity
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		rules := slices.Clone(selected)
		for _, e := range term.MatchExpressions {
			excludes := e.Operator == corev1.NodeSelectorOpNotIn
			if e.Key == o.GPULabel && (excludes || e.Operator == corev1.NodeSelectorOpIn) {
				rules = append(rules, serve.TypeRule{Types: e.Values, Excludes: excludes})
			}
		}
		affinity = append(affinity, rules)
	}
	return affinity
}

// settleRange gives the job the range that both its annotations and its object allow. An end
// that neither states is the request. A job that states no range is rigid, and so is never resized.
func (j *jobObject) settleRange(w *workload) error {
	r := &j.Record
	request := r.Request.Workers
	least, most := int(r.MinGPUs), int(r.MaxGPUs)
	if w.mostPods > 0 {
		podSize := j.manifest.GPUsPerPod
		least = max(least, (w.fewestWorkers+j.manifest.Leaders)*podSize)
		most = min(cmp.Or(most, job.MaxTasks), max(w.mostPods, w.fewestWorkers+j.manifest.Leaders)*podSize)
	}
	if least == 0 && most == 0 || r.Elasticity != job.Elastic {
		r.Elasticity = max(r.Elasticity, job.Rigid)
		r.MinGPUs, r.MaxGPUs = 0, 0
		return nil
	}
	least = cmp.Or(least, min(request, most))
	most = cmp.Or(most, max(request, least))

	fewestPossible, mostPossible := j.manifest.Limits()
	least = max(least, fewestPossible)
	most = min(most, cmp.Or(mostPossible, most))
	if least > most {
		return fmt.Errorf("its range is empty: it needs at least %d GPUs, and may have at most %d", least, most)
	}
	r.MinGPUs = int32(least)
	r.MaxGPUs = int32(most)
	return nil
}
