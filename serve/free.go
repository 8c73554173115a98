package serve

// freeGPUs counts the GPUs that no pod holds, not even one that is leaving, and that no pod is waiting for.
type freeGPUs struct {
	layout *layout
	onNode []int
}

// freeGPUs returns what is free in the last view.
func (s *Service) freeGPUs() *freeGPUs {
	f := &freeGPUs{layout: s.layout, onNode: make([]int, len(s.layout.nodes))}
	for i, node := range s.layout.nodes {
		if !s.layout.closed[i] {
			f.onNode[i] = node.GPUs
		}
	}
	f.subtract(s.view.Others)
	for _, j := range s.jobs {
		f.subtract(j.Pods)
	}
	for _, j := range s.jobs {
		if promised := j.promised(); j.admitted && promised > 0 {
			f.take(s.holding(j, s.current(j)).Pool, j, promised)
		}
	}
	return f
}

// promised returns the workers of a job that are on no node now, but may be at any moment. While a job shrinks,
// those include the ones that have gone, since Kubeflow makes a pod again if it goes before one of a higher index.
func (j *trackedJob) promised() int {
	gone := j.shrinkingFrom
	for _, pod := range j.Pods {
		if pod.Node != "" {
			gone -= pod.Tasks.Workers
		}
	}
	return max(j.Wanted.Workers-j.site.shape.Workers, gone)
}

// subtract takes away the GPUs that some pods hold.
func (f *freeGPUs) subtract(pods []Pod) {
	for _, pod := range pods {
		if node, ok := f.layout.index[pod.Node]; ok {
			f.onNode[node] = max(f.onNode[node]-pod.Needs.GPUs, 0)
		}
	}
}

// take sets aside GPUs in a pool for some more workers of a job, in whole pods, and reports whether all
// of them fit. If they do not, it still sets aside those that do, so that no later job gets ahead of this one.
func (f *freeGPUs) take(pool int, j *trackedJob, workers int) bool {
	if !j.UsesGPUs {
		return true
	}
	podSize := max(int(j.Record.PodSize), 1)
	for node := 0; node < len(f.onNode) && workers > 0; node++ {
		if f.onNode[node] >= podSize && f.layout.pools.Of(node) == pool {
			taken := min(workers, f.onNode[node]/podSize*podSize)
			f.onNode[node] -= taken
			workers -= taken
		}
	}
	return workers <= 0
}
