package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
)

// A Manifest tells what a patch must know of a job's object.
type Manifest struct {
	// These fields name the object. Name defaults to the job's id.
	Kind      Kind   `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`

	// Elastic tells that workers can come and go while the job runs: by
	// enableDynamicWorker, an elasticPolicy that covers the job's range, or the
	// training program's own means.
	Elastic bool `json:"elastic"`

	// Suspended tells that the object has no pods now, not even pending ones.
	Suspended bool `json:"suspended"`

	// Leaders counts the pods that do a worker's work, but are listed as a Chief or Master replica.
	Leaders int `json:"leaders"`

	// GPUsPerPod is the number of workers in each pod. The default is 1.
	GPUsPerPod int `json:"gpus_per_pod"`

	// Tasks names a Volcano job's tasks in order. WorkerTask, PSTask and LeaderTask say
	// which task has which role, where the names do not show it.
	Tasks      []string `json:"tasks"`
	WorkerTask string   `json:"worker_task"`
	PSTask     string   `json:"ps_task"`
	LeaderTask string   `json:"leader_task"`

	// RetriesLeft is for a Volcano job that restarts when a pod is evicted. It is
	// the job's maxRetry less its retryCount. Each shrink of such a job spends a retry.
	RetriesLeft *int `json:"retries_left"`

	// leadersOnly marks a job whose leaders are all its workers. Its object has no template
	// from which further workers could be made.
	leadersOnly bool
}

// These limits catch numbers that can only be mistakes.
const (
	maxLeaders    = 1024
	maxGPUsPerPod = 128
)

// objectName matches the names that Kubernetes allows. No such name can be taken for a
// command's option or for shell syntax.
var objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$`)

// readManifest returns a job's manifest with its defaults filled in.
func readManifest(s *cluster.JobState, defaultKind Kind, hasPS bool) (Manifest, error) {
	var m Manifest
	if len(s.Manifest) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(s.Manifest))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&m); err != nil {
			return Manifest{}, err
		}
	}
	kind, err := ParseKind(string(cmp.Or(m.Kind, defaultKind)))
	if err != nil {
		return Manifest{}, err
	}
	m.Kind = kind
	m.Name = cmp.Or(m.Name, s.ID)
	err = m.Complete(max(s.Request.Workers, len(s.WorkerNodes)), hasPS)
	return m, err
}

// Complete checks the manifest of a job that has or requests the given workers, and fills in
// what follows from it, such as the roles of Volcano's tasks. Call it before any other method.
func (m *Manifest) Complete(workers int, hasPS bool) error {
	m.GPUsPerPod = cmp.Or(m.GPUsPerPod, 1)
	if err := m.check(hasPS); err != nil {
		return err
	}
	m.leadersOnly = workers > 0 && workers <= m.Leaders*m.GPUsPerPod
	if m.Kind == Volcano {
		return m.assignTasks(hasPS)
	}
	return nil
}

// check returns an error if no object could match the manifest.
func (m *Manifest) check(hasPS bool) error {
	switch {
	case !objectName.MatchString(m.Name):
		return fmt.Errorf("%.60q cannot be the name of a Kubernetes object; give the object's name", m.Name)
	case m.Namespace != "" && !objectName.MatchString(m.Namespace):
		return fmt.Errorf("%.60q cannot be the name of a Kubernetes namespace", m.Namespace)
	case m.Leaders < 0 || m.Leaders > maxLeaders || m.GPUsPerPod < 0 || m.GPUsPerPod > maxGPUsPerPod:
		return errors.New("leaders or gpus_per_pod is out of range")
	case m.Kind == PyTorchJob && hasPS:
		return errors.New("a PyTorchJob has no PS; give the job an all-reduce model")
	case m.Kind == IndexedJob && (hasPS || m.Leaders > 0):
		return errors.New("an indexed Job has neither PS nor leaders; give the job an all-reduce model")
	}
	return nil
}

// Limits returns the fewest and the most workers that the object can have. A limit of 0 is none.
func (m *Manifest) Limits() (fewest, most int) {
	leaders := m.Leaders * m.GPUsPerPod
	switch {
	case m.leadersOnly:
		return leaders, leaders
	case m.Kind != Volcano && m.Leaders > 0:
		// If a Worker has no replicas, Kubeflow rejects a PyTorchJob, and creates and deletes a TFJob's pod for ever.
		return leaders + m.GPUsPerPod, 0
	}
	return leaders, 0
}

// OnLastRetry reports whether a running job must be left as it is. A job fails
// when its retries are spent, so its last retry is never used for scheduling.
func (m *Manifest) OnLastRetry() bool {
	return m.Kind == Volcano && m.RetriesLeft != nil && *m.RetriesLeft <= 1
}

// constrain narrows a job's range to the sizes that its object can have.
func (m *Manifest) constrain(s *cluster.JobState) {
	fewest, most := m.Limits()
	s.PodSize = int32(m.GPUsPerPod)
	s.FewestWorkers = int32(fewest)
	s.MaxGPUs = cmp.Or(int32(most), s.MaxGPUs)
	if m.OnLastRetry() && len(s.WorkerNodes) > 0 {
		s.Pinned = true
	}
}

// replicas counts the pods of each role.
type replicas struct {
	leaders, workers, ps int
}

func (r replicas) total() int { return r.leaders + r.workers + r.ps }

// replicas returns the pods that make up a shape. The leaders are the first of the working pods.
func (m *Manifest) replicas(s job.Shape) replicas {
	pods := s.Workers / m.GPUsPerPod
	leaders := min(m.Leaders, pods)
	return replicas{leaders: leaders, workers: pods - leaders, ps: s.PS}
}
