package kubernetes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// This file tells whether a pod's containers fail. The pod's phase does not: it stays
// Pending if an image cannot be pulled, and Running if a container crashes again and again.

// recoveryTime is how long a container that was restarted must run before it no longer counts as failing.
const recoveryTime = 2 * time.Minute

// startingReasons are the reasons for a container's wait that tell of no failure, however long the wait is.
var startingReasons = []string{"", "ContainerCreating", "PodInitializing"}

// containerHealth sums up the containers that a pod needs to do its work.
type containerHealth struct {
	down      bool      // This tells that one of them has crashed, or could not be started.
	restarted time.Time // This is the latest time at which one of them was started again.
}

// failingAt reports whether a container is down, or may be between two crashes.
func (h containerHealth) failingAt(now time.Time) bool {
	return h.down || now.Sub(h.restarted) < recoveryTime
}

// healthOf looks at a pod's main container, and at its init containers while the main one waits.
// It ignores the others, since a job can train while, say, the container that ships its logs crashes.
func (o *Options) healthOf(p *corev1.Pod) containerHealth {
	var needed []corev1.ContainerStatus
	for _, status := range p.Status.ContainerStatuses {
		if status.Name != o.mainContainer(p.Spec.Containers) {
			continue
		}
		needed = append(needed, status)
		if status.State.Waiting != nil {
			needed = append(needed, p.Status.InitContainerStatuses...)
		}
	}
	var h containerHealth
	for _, status := range needed {
		switch state := status.State; {
		case state.Waiting != nil && !slices.Contains(startingReasons, state.Waiting.Reason):
			h.down = true
		case state.Terminated != nil && state.Terminated.ExitCode != 0:
			h.down = true
		case state.Running != nil && status.RestartCount > 0 && state.Running.StartedAt.After(h.restarted):
			h.restarted = state.Running.StartedAt.Time
		}
	}
	return h
}

// mainContainer returns the name of the first container that has GPUs, or else of the first one.
func (o *Options) mainContainer(containers []corev1.Container) string {
	hasGPUs := func(c corev1.Container) bool {
		return !c.Resources.Limits.Name(corev1.ResourceName(o.GPUResource), "").IsZero()
	}
	return containers[max(slices.IndexFunc(containers, hasGPUs), 0)].Name
}
