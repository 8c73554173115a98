// Package kube turns decisions into patches for the Kubernetes objects of
// Kubeflow's training operator (v1.9) and of Volcano.
package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// Kinds are the kinds of object that can be patched.
var Kinds = []string{"tfjob", "pytorchjob", "volcano"}

// A Manifest tells what a patch must know of a job's object.
type Manifest struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"` // the job's id if empty
	Namespace string `json:"namespace"`

	// Elastic tells that workers can come and go while the job runs: by
	// enableDynamicWorker, an elasticPolicy that covers the job's range, or the
	// training program's own means.
	Elastic bool `json:"elastic"`

	// Leaders counts the workers that are a Chief or Master replica.
	Leaders int `json:"leaders"`

	// Tasks names a Volcano job's tasks in order. The default is ps, if the
	// job has any, and worker.
	Tasks []string `json:"tasks"`
}

// A Patch is what kubectl patch needs to carry out one job's assignment.
type Patch struct {
	ID         string `json:"id"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
	Type       string `json:"type"` // merge or json
	Patch      any    `json:"patch"`
	Restart    bool   `json:"restart"`
	Reason     string `json:"reason,omitempty"` // for the restart
}

type object = map[string]any

// Patches returns a patch for each job that a decision changes, those that give
// up tasks first. Kind is that of jobs whose manifests name none.
func Patches(s *env.Snapshot, d *env.Decision, kind string) ([]Patch, error) {
	states := map[string]*env.JobState{}
	for i := range s.Jobs {
		states[s.Jobs[i].ID] = &s.Jobs[i]
	}
	shrinking, others := []Patch{}, []Patch{}
	for _, a := range d.Jobs {
		if !a.Changed {
			continue
		}
		state := states[a.ID]
		before := job.Shape{Workers: len(state.WorkerNodes), PS: len(state.PSNodes)}
		p, err := newPatch(state, before, a.Shape, kind)
		if err != nil {
			return nil, fmt.Errorf("job %.60q: %w", a.ID, err)
		}
		if a.Holds(before) {
			others = append(others, p)
		} else {
			shrinking = append(shrinking, p)
		}
	}
	return append(shrinking, others...), nil
}

func newPatch(state *env.JobState, before, after job.Shape, kind string) (p Patch, err error) {
	var m Manifest
	if len(state.Manifest) > 0 {
		fields := json.NewDecoder(bytes.NewReader(state.Manifest))
		fields.DisallowUnknownFields()
		if err := fields.Decode(&m); err != nil {
			return p, fmt.Errorf("its manifest: %w", err)
		}
	}
	p = Patch{ID: state.ID, APIVersion: "kubeflow.org/v1", Name: cmp.Or(m.Name, state.ID), Namespace: m.Namespace, Type: "merge"}
	workers := object{"replicas": max(after.Workers-m.Leaders, 0)}
	switch strings.ToLower(cmp.Or(m.Kind, kind)) {
	case "tfjob":
		replicas := object{"Worker": workers}
		if after.PS > 0 {
			replicas["PS"] = object{"replicas": after.PS}
		}
		p.Kind, p.Patch = "TFJob", kubeflowPatch("tfReplicaSpecs", replicas, before, after)
	case "pytorchjob":
		if after.PS > 0 {
			return p, fmt.Errorf("a PyTorchJob has no PS, but it gets %v; give it an all-reduce model", after)
		}
		p.Kind, p.Patch = "PyTorchJob", kubeflowPatch("pytorchReplicaSpecs", object{"Worker": workers}, before, after)
	case "volcano":
		p.APIVersion, p.Kind, p.Type = "batch.volcano.sh/v1alpha1", "Job", "json"
		p.Patch, err = volcanoPatch(m, before, after)
	default:
		err = fmt.Errorf("its kind must be one of %s", strings.Join(Kinds, ", "))
	}
	p.Reason = restartReason(m, before, after)
	p.Restart = p.Reason != ""
	return p, err
}

// kubeflowPatch parks a job by suspending it, which keeps its replica counts.
func kubeflowPatch(field string, replicas object, before, after job.Shape) object {
	spec := object{}
	if after.Workers > 0 {
		spec[field] = replicas
	}
	if before.Workers == 0 || after.Workers == 0 {
		spec["runPolicy"] = object{"suspend": after.Workers == 0}
	}
	return object{"spec": spec}
}

// volcanoPatch lowers every minAvailable together with its replicas, as Volcano demands.
func volcanoPatch(m Manifest, before, after job.Shape) (operations []object, err error) {
	hasPS := before.PS+after.PS > 0
	if m.Tasks == nil && hasPS {
		m.Tasks = []string{"ps", "worker"}
	} else if m.Tasks == nil {
		m.Tasks = []string{"worker"}
	}
	set := func(task string, replicas int) {
		i := slices.Index(m.Tasks, task)
		if i < 0 {
			err = fmt.Errorf("the tasks of its manifest lack one named %s", task)
		}
		path := fmt.Sprintf("/spec/tasks/%d/", i)
		operations = append(operations,
			object{"op": "test", "path": path + "name", "value": task},
			object{"op": "replace", "path": path + "replicas", "value": replicas},
			object{"op": "add", "path": path + "minAvailable", "value": replicas})
	}
	if set("worker", max(after.Workers-m.Leaders, 0)); hasPS {
		set("ps", after.PS)
	}
	return append(operations, object{"op": "add", "path": "/spec/minAvailable", "value": after.Tasks()}), err
}

func restartReason(m Manifest, before, after job.Shape) string {
	switch {
	case before.Workers == 0:
		return ""
	case after.Workers == 0:
		return "the job is parked, and goes on later from its checkpoint"
	case before == after:
		return "the job moves to other nodes"
	case before.PS != after.PS:
		return "running workers cannot learn of other parameter servers"
	case !m.Elastic:
		return "the job is not marked elastic, so running pods keep the old number of workers"
	}
	return ""
}
