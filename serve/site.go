package serve

import "github.com/allot-sched/allot/job"

// A site sums up where the pods of a job are. It leaves out the pods that are leaving.
type site struct {
	placement job.Placement // As in the state, a pod of several GPUs counts as one worker.
	shape     job.Shape     // This counts the tasks that are on nodes, with each GPU as a worker.
	failing   job.Shape     // This counts those of the tasks whose pods fail.
	pool      int           // This is the pool of the workers, or -1 if none is on a node.
	running   bool          // This tells that every pod is running.
	stray     bool          // This tells that the workers are in several pools, or outside them all.
	closed    bool          // This tells that some worker is on a node that takes no new pods.
}

// locate fills in the site from a job's pods.
func (at *site) locate(j *trackedJob, l *layout) {
	*at = site{placement: at.placement[:0], pool: -1, running: true}
	for _, pod := range j.Pods {
		if pod.Leaving {
			continue
		}
		at.running = at.running && pod.Running
		if pod.Node == "" {
			continue
		}
		node, known := l.index[pod.Node]
		if !known {
			at.stray = true
			continue
		}
		at.shape = at.shape.Add(pod.Tasks)
		if pod.Failing {
			at.failing = at.failing.Add(pod.Tasks)
		}
		at.placement = at.placement.With(node, job.Shape{Workers: min(pod.Tasks.Workers, 1), PS: pod.Tasks.PS})
		if pod.Tasks.Workers > 0 {
			at.stray = at.stray || at.pool >= 0 && at.pool != l.pools.Of(node)
			at.pool = l.pools.Of(node)
			at.closed = at.closed || l.closed[node]
		}
	}
}
