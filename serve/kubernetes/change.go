package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/serve"
)

// component is the name under which the service patches objects and records events.
const component = "allotd"

// Change implements [serve.Cluster]. The patch holds the version of the object that was
// seen, so it fails if the job has been edited, has opted out or has been replaced since.
func (c *Cluster) Change(ctx context.Context, o *serve.Object, to serve.Allocation) error {
	if c.lock == nil {
		return errors.New("a cluster without a lease cannot be changed")
	}
	until, err := c.lock.heldUntil()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, until) // No other copy can be the leader before then.
	defer cancel()
	s, j, err := c.find(o)
	if err != nil {
		return err
	}
	if to.Workers != 0 && !o.Allows(to.Shape) {
		return fmt.Errorf("%w: its range does not allow %v", serve.ErrRefused, to.Shape)
	}

	patchType, body, err := j.patch(to, c.options.GPULabel)
	if err != nil {
		return err
	}
	kind := j.manifest.Kind
	patched, err := c.dynamic.Resource(resourceOf(kind)).Namespace(j.namespace).
		Patch(ctx, j.name, patchType, body, metav1.PatchOptions{FieldManager: component})
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return serve.ErrOutdated
	case apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err):
		return fmt.Errorf("%w: %w", serve.ErrRefused, err)
	case err != nil:
		return err
	}
	if to.Workers < o.Wanted.Workers {
		s.unsettle(types.UID(o.UID))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.seen[types.UID(o.UID)] = c.options.readJob(kind, patched)
	return nil
}

// find returns what is kept of a job of the last view.
func (c *Cluster) find(o *serve.Object) (*session, *jobObject, error) {
	s, err := c.current()
	if err != nil {
		return nil, nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	j := s.seen[types.UID(o.UID)]
	if j == nil {
		return nil, nil, serve.ErrOutdated
	}
	return s, j, nil
}

// patch returns the patch of package kube for an allocation, with the object's version and its unwritten annotations.
func (j *jobObject) patch(to serve.Allocation, gpuLabel string) (types.PatchType, []byte, error) {
	annotations := maps.Clone(j.unwritten)
	if to.GPUType == "" {
		delete(annotations, gpuTypesKey) // The patch leaves the node selector as it is.
	}
	p := j.manifest.Patch(to, gpuLabel)
	if p.Type == kube.MergePatch {
		metadata := map[string]any{"resourceVersion": j.version}
		if len(annotations) > 0 {
			metadata["annotations"] = annotations
		}
		p.Patch.(map[string]any)["metadata"] = metadata
		body, err := json.Marshal(p.Patch)
		return types.MergePatchType, body, err
	}

	operations := p.Patch.([]map[string]any)
	add := func(path string, value any) {
		operations = append(operations, map[string]any{"op": "add", "path": "/metadata/" + path, "value": value})
	}
	add("resourceVersion", j.version)
	if !j.annotated {
		add("annotations", map[string]string{})
	}
	for key, value := range annotations {
		add("annotations/"+strings.ReplaceAll(key, "/", "~1"), value) // RFC 6901 spells a slash so.
	}
	body, err := json.Marshal(operations)
	return types.JSONPatchType, body, err
}

// Record implements [serve.Cluster].
func (c *Cluster) Record(ctx context.Context, o *serve.Object, e serve.Event) error {
	_, j, err := c.find(o)
	if err != nil {
		return err
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: j.name + "-", Namespace: j.namespace},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: j.manifest.Kind.APIVersion(), Kind: o.Kind,
			Namespace: j.namespace, Name: j.name, UID: types.UID(o.UID),
		},
		Type: corev1.EventTypeNormal, Reason: string(e.Reason), Message: e.Message,
		Source:         corev1.EventSource{Component: component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if e.Reason == serve.LeftAlone {
		event.Type = corev1.EventTypeWarning
	}
	_, err = c.typed.CoreV1().Events(j.namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}
