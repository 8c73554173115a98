// Package kube turns decisions into patches for the Kubernetes objects of
// Kubeflow's training operator (v1.9) and of Volcano.
//
// Call [Prepare] on a snapshot before a policy sees it, so that every decision is
// one that the objects can carry out. Then pass the decision to [Objects.Patches].
package kube

import (
	"fmt"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/job"
)

// A Patch is the arguments of one call of kubectl patch.
type Patch struct {
	ID         string `json:"id"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"` // The kind is written as kubectl takes it.
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
	Type       string `json:"type"` // The type is merge or json.
	Patch      any    `json:"patch"`

	// Restart tells that the job goes on from its last checkpoint, for the Reason given.
	Restart bool   `json:"restart"`
	Reason  string `json:"reason,omitempty"`

	// Wait tells that the patch removes pods. They must be gone before any patch without Wait is applied.
	Wait bool `json:"wait,omitempty"`
}

// Objects are the Kubernetes objects of a snapshot's jobs, by id.
type Objects map[string]*jobObject

type jobObject struct {
	Manifest
	shape job.Shape // This is what the job holds in the snapshot.
}

// Prepare reads the manifests of a snapshot's jobs, and narrows each job's range to
// what its object allows. A manifest that cannot be used becomes the job's error.
// Kind is that of jobs whose manifests name none.
func Prepare(s *env.Snapshot, kind Kind, sizer *job.Sizer) Objects {
	s.KeepPlacements = true
	objects := Objects{}
	for i := range s.Jobs {
		state := &s.Jobs[i]
		if state.Err != nil {
			continue
		}
		manifest, err := readManifest(state, kind, sizer.HasPS(state.Model, state.Request))
		if err != nil {
			state.Err = fmt.Errorf("its manifest: %w", err)
			continue
		}
		manifest.constrain(state)
		objects[state.ID] = &jobObject{manifest, job.Shape{Workers: len(state.WorkerNodes), PS: len(state.PSNodes)}}
	}
	return objects
}

// Patches returns the patches that carry out a decision, those that remove pods first.
func (objects Objects) Patches(d *env.Decision) []Patch {
	removing, adding := []Patch{}, []Patch{}
	for _, a := range d.Jobs {
		if a.Error != "" {
			continue
		}
		for _, p := range objects[a.ID].patches(a) {
			if p.Wait {
				removing = append(removing, p)
			} else {
				adding = append(adding, p)
			}
		}
	}
	return append(removing, adding...)
}

// patches returns the patches for one job. The operators only add and delete pods,
// and the pods that stay keep their old idea of the job's size. So a job that is not
// elastic is first stopped, and then started at its new size.
func (o *jobObject) patches(a env.Assignment) (patches []Patch) {
	running := o.shape != job.Shape{}
	if running && !a.Changed {
		return nil
	}
	reason := o.restartReason(a.Shape)
	// An object that is not suspended has pods, even if none is on a node yet.
	if reason != "" || !running && !o.Suspended {
		stop := o.patch(a.ID, replicas{})
		stop.Wait = true
		patches = append(patches, stop)
	}
	if a.Workers > 0 {
		start := o.patch(a.ID, o.replicas(a.Shape))
		start.Wait = reason == "" && a.Workers < o.shape.Workers
		patches = append(patches, start)
	}
	for i := range patches {
		patches[i].Restart = reason != ""
		patches[i].Reason = reason
	}
	return patches
}

func (o *jobObject) restartReason(next job.Shape) string {
	switch {
	case o.shape == job.Shape{}:
		return ""
	case next.Workers == 0:
		return "the job is parked, and goes on later from its checkpoint"
	case next == o.shape:
		return "the job moves to other nodes"
	case next.PS != o.shape.PS:
		return "running workers cannot learn of other parameter servers"
	case !o.Elastic:
		return "the job is not marked elastic, so running pods would keep the old number of workers"
	}
	return ""
}
