package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A Kind is a kind of object that can be patched.
type Kind string

// The kinds of object.
const (
	TFJob      Kind = "tfjob"
	PyTorchJob Kind = "pytorchjob"
	Volcano    Kind = "volcano"
)

// ParseKind returns the kind of a name, whatever its case.
func ParseKind(name string) (Kind, error) {
	kind := Kind(strings.ToLower(name))
	if !slices.Contains([]Kind{TFJob, PyTorchJob, Volcano}, kind) {
		return "", fmt.Errorf("the kind cannot be %.60q; use one of %s, %s, %s", name, TFJob, PyTorchJob, Volcano)
	}
	return kind, nil
}

// A Manifest tells what a patch must know of a job's object.
type Manifest struct {
	Kind      Kind   `json:"kind"`
	Name      string `json:"name"` // The name defaults to the job's id.
	Namespace string `json:"namespace"`

	// Elastic tells that workers can come and go while the job runs: by
	// enableDynamicWorker, an elasticPolicy that covers the job's range, or the
	// training program's own means.
	Elastic bool `json:"elastic"`

	// Suspended tells that the object has no pods now, not even pending ones.
	Suspended bool `json:"suspended"`

	// Leaders counts the pods that work but are a Chief or Master replica.
	Leaders int `json:"leaders"`

	// GPUsPerPod is the number of workers in each pod. The default is 1.
	GPUsPerPod int `json:"gpus_per_pod"`

	// Tasks names a Volcano job's tasks in order. The other three say which task
	// has which role, where the names do not show it.
	Tasks      []string `json:"tasks"`
	WorkerTask string   `json:"worker_task"`
	PSTask     string   `json:"ps_task"`
	LeaderTask string   `json:"leader_task"`

	// RetriesLeft is for a Volcano job that restarts when a pod is evicted. It is
	// the job's maxRetry less its retryCount. Each shrink of such a job spends a retry.
	RetriesLeft *int `json:"retries_left"`

	// leadersOnly marks a job that has no template for further workers.
	leadersOnly bool
}

// objectName matches the names that Kubernetes allows. None can be taken for an option or for shell syntax.
var objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$`)

// readManifest returns a job's manifest with its defaults filled in.
func readManifest(s *env.JobState, kind Kind, hasPS bool) (m Manifest, err error) {
	if len(s.Manifest) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(s.Manifest))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&m); err != nil {
			return m, err
		}
	}
	if m.Kind, err = ParseKind(string(cmp.Or(m.Kind, kind))); err != nil {
		return m, err
	}
	m.Name = cmp.Or(m.Name, s.ID)
	m.GPUsPerPod = cmp.Or(m.GPUsPerPod, 1)
	switch {
	case !objectName.MatchString(m.Name):
		return m, fmt.Errorf("%.60q cannot be the name of a Kubernetes object; give the object's name", m.Name)
	case m.Namespace != "" && !objectName.MatchString(m.Namespace):
		return m, fmt.Errorf("%.60q cannot be the name of a Kubernetes namespace", m.Namespace)
	case m.Leaders < 0 || m.Leaders > 1024 || m.GPUsPerPod < 0 || m.GPUsPerPod > 128:
		return m, errors.New("leaders or gpus_per_pod is out of range")
	case m.Kind == PyTorchJob && hasPS:
		return m, errors.New("a PyTorchJob has no PS; give the job an all-reduce model")
	}
	size := max(s.Request.Workers, len(s.WorkerNodes))
	m.leadersOnly = size > 0 && size <= m.Leaders*m.GPUsPerPod
	if m.Kind == Volcano {
		err = m.findTasks(hasPS)
	}
	return m, err
}

// constrain narrows a job's range to the sizes that its object can have.
func (m *Manifest) constrain(s *env.JobState) {
	s.PodSize = int32(m.GPUsPerPod)
	fewestPods := m.Leaders
	switch {
	case m.leadersOnly:
		s.MaxGPUs = int32(m.Leaders * m.GPUsPerPod)
	case m.Kind == PyTorchJob && m.Leaders > 0:
		fewestPods++ // Kubeflow rejects a PyTorchJob whose Worker has no replicas.
	}
	s.FewestWorkers = int32(fewestPods * m.GPUsPerPod)

	// A job fails when its retries are spent, so its last one is never used for scheduling.
	lastRetry := m.Kind == Volcano && m.RetriesLeft != nil && *m.RetriesLeft <= 1
	s.Pinned = s.Pinned || lastRetry && len(s.WorkerNodes) > 0
}

// replicas are the pods of each role.
type replicas struct{ leaders, workers, ps int }

func (r replicas) total() int { return r.leaders + r.workers + r.ps }

func (m *Manifest) replicas(s job.Shape) replicas {
	pods := s.Workers / m.GPUsPerPod
	leaders := min(m.Leaders, pods)
	return replicas{leaders, pods - leaders, s.PS}
}
