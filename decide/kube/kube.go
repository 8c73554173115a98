// Package kube turns decisions into patches for the Kubernetes objects of
// Kubeflow's training operator (v1.9), of Volcano, and of indexed batch/v1 Jobs.
//
// Call [Prepare] on a snapshot before a policy sees it, so that every decision is
// one that the objects can carry out. Then pass the decision to [Objects.Patches].
//
// A program that has the objects at hand can use a [Manifest] directly, as allotd does.
package kube

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/job"
)

// A Patch holds the arguments of one call of kubectl patch.
type Patch struct {
	// ID is the id of the job in the snapshot.
	ID string `json:"id"`

	// These fields name the job's object. Kind is written as kubectl takes it.
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`

	// Patch is the body of the patch, to be encoded as JSON, and Type is its format.
	Type  PatchType `json:"type"`
	Patch any       `json:"patch"`

	// Restart tells that the job goes on from its last checkpoint, for the Reason given.
	Restart bool   `json:"restart"`
	Reason  string `json:"reason,omitempty"`

	// Wait tells that the patch removes pods. Those pods must be gone before any patch
	// without Wait is applied.
	Wait bool `json:"wait,omitempty"`
}

// A PatchType is the format of a patch, as kubectl patch names it.
type PatchType string

// The values of [PatchType].
const (
	MergePatch PatchType = "merge" // A merge patch is a part of the object (RFC 7386).
	JSONPatch  PatchType = "json"  // A JSON patch is a list of operations (RFC 6902).
)

// Objects are the Kubernetes objects of a snapshot's jobs. [Prepare] makes them.
type Objects struct {
	byID map[string]*jobObject
}

// A jobObject is the Kubernetes object of one job.
type jobObject struct {
	Manifest
	id       string
	held     Allocation // held is what the job holds in the snapshot.
	gpuLabel string
}

// An objectKey tells one object of a cluster from the others.
type objectKey struct {
	kind            Kind
	namespace, name string
}

var errSharedObject = errors.New("its manifest names the same object as that of another job")

// Prepare reads the manifests of a snapshot's jobs, and narrows each job's range to
// what its object allows. A manifest that cannot be used becomes the job's error.
// A job whose manifest names no kind gets defaultKind.
func Prepare(s *cluster.Snapshot, defaultKind Kind, sizer *job.Sizer) Objects {
	s.KeepPlacements = true
	objects := Objects{byID: map[string]*jobObject{}}
	types := gpuTypesOf(s.Nodes)
	owners := map[objectKey]*cluster.JobState{}
	for i := range s.Jobs {
		state := &s.Jobs[i]
		if state.Err != nil {
			continue
		}
		manifest, err := readManifest(state, defaultKind, sizer.HasPS(state.Model, state.Request))
		if err == nil {
			err = types.check(&manifest, state)
		}
		if err != nil {
			state.Err = fmt.Errorf("its manifest: %w", err)
			continue
		}
		key := objectKey{kind: manifest.Kind, namespace: manifest.Namespace, name: manifest.Name}
		if owner := owners[key]; owner != nil && owner.ID != state.ID {
			owner.Err = errSharedObject
			state.Err = errSharedObject
			continue
		}
		owners[key] = state
		manifest.constrain(state)
		shape := job.Shape{Workers: len(state.WorkerNodes), PS: len(state.PSNodes)}
		objects.byID[state.ID] = &jobObject{
			Manifest: manifest,
			id:       state.ID,
			held:     Allocation{Shape: shape, GPUType: types.of(state)},
			gpuLabel: cmp.Or(s.GPULabel, DefaultGPULabel),
		}
	}
	return objects
}

// Patches returns the patches that carry out a decision. Patches that remove pods come
// first. The result is never nil, so that no patches are encoded as an empty list.
func (o Objects) Patches(d *cluster.Decision) []Patch {
	removing := []Patch{}
	var adding []Patch
	for _, assignment := range d.Jobs {
		if assignment.Error != "" {
			continue
		}
		for _, p := range o.byID[assignment.ID].patches(assignment) {
			if p.Wait {
				removing = append(removing, p)
			} else {
				adding = append(adding, p)
			}
		}
	}
	return append(removing, adding...)
}

func (o *jobObject) running() bool { return o.held.Shape != job.Shape{} }

// patches returns the patches for one job. The operators only add and delete pods,
// and the pods that stay keep their old idea of the job's size. So a job that is not
// elastic is first stopped, and then started at its new size.
func (o *jobObject) patches(a cluster.Assignment) []Patch {
	if o.running() && !a.Changed {
		return nil
	}
	next := Allocation{Shape: a.Shape, GPUType: a.GPUType}
	reason := RestartReason(o.held, next, o.Elastic)
	restart := reason != ""

	// An object that is not suspended has pods, even if none of them is on a node yet.
	hasPendingPods := !o.running() && !o.Suspended

	var patches []Patch
	if restart || hasPendingPods {
		stop := o.Patch(Allocation{}, o.gpuLabel)
		stop.Wait = true
		patches = append(patches, stop)
	}
	if a.Workers > 0 {
		resize := o.Patch(next, o.gpuLabel)
		resize.Wait = !restart && a.Workers < o.held.Workers
		patches = append(patches, resize)
	}
	for i := range patches {
		patches[i].ID = o.id
		patches[i].Restart = restart
		patches[i].Reason = reason
	}
	return patches
}
