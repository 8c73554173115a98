package kube

import (
	"fmt"
	"slices"
	"strings"
)

type object = map[string]any

// patch returns the patch that gives a job some replicas. With none, it stops the job.
func (m *Manifest) patch(id string, r replicas) Patch {
	p := Patch{ID: id, APIVersion: "kubeflow.org/v1", Name: m.Name, Namespace: m.Namespace, Type: "merge"}
	switch m.Kind {
	case TFJob:
		p.Kind = "TFJob"
		p.Patch = m.kubeflowPatch("tfReplicaSpecs", r)
	case PyTorchJob:
		p.Kind = "PyTorchJob"
		p.Patch = m.kubeflowPatch("pytorchReplicaSpecs", r)
	case Volcano:
		p.APIVersion = "batch.volcano.sh/v1alpha1"
		p.Kind = "jobs.batch.volcano.sh" // To kubectl, a plain Job is that of batch/v1.
		p.Type = "json"
		p.Patch = m.volcanoPatch(r)
	}
	return p
}

// kubeflowPatch stops a job by suspending it, since the operator rejects zero
// replicas. The operator never lowers a gang's minAvailable, so the patch sets it.
func (m *Manifest) kubeflowPatch(field string, r replicas) object {
	if r.total() == 0 {
		return object{"spec": object{"runPolicy": object{"suspend": true}}}
	}
	roles := object{}
	if !m.leadersOnly {
		roles["Worker"] = object{"replicas": r.workers}
	}
	if r.ps > 0 {
		roles["PS"] = object{"replicas": r.ps}
	}
	spec := object{"runPolicy": object{"suspend": false, "schedulingPolicy": object{"minAvailable": r.total()}}}
	if len(roles) > 0 {
		spec[field] = roles
	}
	return object{"spec": spec}
}

// volcanoPatch changes every minAvailable together with its replicas, as Volcano demands.
// A Volcano job cannot be suspended, so it is stopped by giving each task zero replicas.
func (m *Manifest) volcanoPatch(r replicas) (operations []object) {
	counts := map[string]int{m.LeaderTask: r.leaders, m.WorkerTask: r.workers, m.PSTask: r.ps}
	for i, task := range m.Tasks {
		if count, ok := counts[task]; ok && task != "" {
			path := fmt.Sprintf("/spec/tasks/%d/", i)
			operations = append(operations,
				object{"op": "test", "path": path + "name", "value": task},
				object{"op": "replace", "path": path + "replicas", "value": count},
				object{"op": "add", "path": path + "minAvailable", "value": count})
		}
	}
	return append(operations, object{"op": "add", "path": "/spec/minAvailable", "value": r.total()})
}

// findTasks settles which of a Volcano job's tasks has each role that the job needs.
func (m *Manifest) findTasks(hasPS bool) error {
	if m.Tasks == nil && m.Leaders == 0 {
		m.Tasks = []string{"worker"}
		if hasPS {
			m.Tasks = []string{"ps", "worker"}
		}
	}
	roles := []struct {
		key    string
		task   *string
		needed bool
		hints  []string
	}{
		{"worker_task", &m.WorkerTask, !m.leadersOnly, []string{"worker"}},
		{"ps_task", &m.PSTask, hasPS, []string{"ps", "server"}},
		{"leader_task", &m.LeaderTask, m.Leaders > 0, []string{"master", "chief", "leader"}},
	}
	unassigned := func() []string {
		return slices.DeleteFunc(slices.Clone(m.Tasks), func(task string) bool {
			return task == m.WorkerTask || task == m.PSTask || task == m.LeaderTask
		})
	}
	open := 0
	for _, role := range roles {
		if role.needed && *role.task == "" {
			*role.task = onlyMatch(unassigned(), role.hints)
		}
		if role.needed && *role.task == "" {
			open++
		}
	}
	for _, role := range roles {
		if left := unassigned(); role.needed && *role.task == "" && open == 1 && len(left) == 1 {
			*role.task = left[0]
		}
		if role.needed && !slices.Contains(m.Tasks, *role.task) {
			return fmt.Errorf("list the job's tasks in order under tasks, and name one of them under %s", role.key)
		}
	}
	return nil
}

// onlyMatch returns the one name that holds any of some words, or "" if there is not exactly one.
func onlyMatch(names, words []string) string {
	names = slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	})
	if len(names) != 1 {
		return ""
	}
	return names[0]
}
