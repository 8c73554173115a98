package main

import (
	"encoding/json"
	"fmt"

	"github.com/allot-sched/allot/internal/fixture"
)

// A jobSpec describes the object of a job that is created suspended, and has opted in.
type jobSpec struct {
	name                 string
	request, least, most int
	annotations          map[string]string
}

func (s jobSpec) metadata() string {
	annotations := map[string]string{"allot/min-gpus": fmt.Sprint(s.least), "allot/max-gpus": fmt.Sprint(s.most)}
	for key, value := range s.annotations {
		annotations[key] = value
	}
	return fmt.Sprintf(`metadata: {name: %s, namespace: default, labels: {allot/managed: "true"}, annotations: %s}`,
		s.name, fixture.Must(json.Marshal(annotations)))
}

// pods returns the fields of a group of replicas, whose one container has a name and one GPU.
func pods(replicas int, container string) string {
	return fmt.Sprintf(`replicas: %d, %s`, replicas, template(container))
}

func template(container string) string {
	return fmt.Sprintf(`template: {spec: {restartPolicy: Never, containers: [
		{name: %s, image: none, resources: {limits: {nvidia.com/gpu: 1}}}]}}`, container)
}

// groups returns Kubeflow's replicas. They include a leader if the job's range lets it always have a Worker too.
func (s jobSpec) groups(leader, container string) string {
	if s.least == 1 {
		return fmt.Sprintf("Worker: {%s}", pods(s.request, container))
	}
	return fmt.Sprintf("%s: {%s}, Worker: {%s}", leader, pods(1, container), pods(s.request-1, container))
}

func (s jobSpec) pyTorchJob() string {
	return fmt.Sprintf(`{apiVersion: kubeflow.org/v1, kind: PyTorchJob, %s,
		spec: {runPolicy: {suspend: true}, pytorchReplicaSpecs: {%s}}}`, s.metadata(), s.groups("Master", "pytorch"))
}

func (s jobSpec) elasticPyTorchJob() string {
	return fmt.Sprintf(`{apiVersion: kubeflow.org/v1, kind: PyTorchJob, %s, spec: {runPolicy: {suspend: true},
		elasticPolicy: {minReplicas: %d, maxReplicas: %d}, pytorchReplicaSpecs: {Worker: {%s}}}}`,
		s.metadata(), s.least, s.most, pods(s.request, "pytorch"))
}

func (s jobSpec) tfJob() string {
	return fmt.Sprintf(`{apiVersion: kubeflow.org/v1, kind: TFJob, %s,
		spec: {runPolicy: {suspend: true}, tfReplicaSpecs: {%s}}}`, s.metadata(), s.groups("Chief", "tensorflow"))
}

func (s jobSpec) indexedJob() string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, %s,
		spec: {suspend: true, completionMode: Indexed, parallelism: %d, completions: %[2]d, %s}}`,
		s.metadata(), s.request, template("main"))
}

// volcanoJob has its replicas from the start, since Volcano's jobs cannot be suspended.
func (s jobSpec) volcanoJob() string {
	return fmt.Sprintf(`{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, %s,
		spec: {minAvailable: %d, tasks: [{name: master, %s}, {name: trainer, %s}]}}`,
		s.metadata(), s.request, pods(1, "main"), pods(s.request-1, "main"))
}
