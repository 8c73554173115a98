package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

// stuckAfter is how long a pod may outstay its time to stop. It is then taken to hold its GPUs for good.
const stuckAfter = time.Minute

// view returns what the session's stores hold.
func (s *session) view() *serve.View {
	view := &serve.View{}
	for _, node := range s.nodes.List() {
		view.Nodes = append(view.Nodes, node.(*nodeObject).Node)
	}
	slices.SortFunc(view.Nodes, func(a, b serve.Node) int { return strings.Compare(a.Name, b.Name) })

	objects := s.latestJobs()
	view.Jobs = make([]serve.Job, len(objects))
	unfinished := make(map[types.UID]int, len(objects))
	for i, o := range objects {
		view.Jobs[i].Object = &o.Object
		if o.Outcome == "" {
			unfinished[types.UID(o.UID)] = i
		}
	}
	now := time.Now()
	for _, item := range s.pods.List() {
		p := item.(*podObject)
		pod := p.Pod
		pod.Leaving = p.Leaving && now.Sub(p.deadline) < stuckAfter
		pod.Failing = p.health.failingAt(now)
		if i, ok := unfinished[p.owner]; ok && objects[i].claim(&view.Jobs[i], p, pod) {
			continue
		}
		if !p.hasEnded() && pod.Node != "" && pod.Needs != (job.Resources{}) {
			view.Others = append(view.Others, pod)
		}
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.settling, func(_ types.UID, until time.Time) bool { return !now.Before(until) })
	for i := range view.Jobs {
		j := &view.Jobs[i]
		_, lostPods := s.settling[types.UID(j.UID)]
		j.Settling = j.Settling || lostPods || now.Before(s.allSettled)
	}
	return view
}

// claim notes in the view of a job what one of its pods tells, and reports whether the
// pod counts as the job's. A pod that is stuck in leaving does not, and nor does an evaluator.
// The argument pod is p as the view shows it.
func (o *jobObject) claim(j *serve.Job, p *podObject, pod serve.Pod) bool {
	j.Settling = j.Settling || p.Leaving
	j.Finishing = j.Finishing || p.phase == corev1.PodSucceeded && !p.Leaving
	pod.Tasks.Workers = p.Needs.GPUs
	if o.manifest.PSTask != "" && strings.EqualFold(p.group, o.manifest.PSTask) {
		pod.Tasks = job.Shape{PS: 1}
	}
	if p.hasEnded() || p.Leaving && !pod.Leaving || pod.Tasks == (job.Shape{}) {
		return false
	}
	j.Pods = append(j.Pods, pod)
	return true
}

// latestJobs returns the latest version of each job that is not being deleted, the oldest job first.
func (s *session) latestJobs() []*jobObject {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	seen := make(map[types.UID]*jobObject, len(s.seen))
	objects := make([]*jobObject, 0, len(s.seen))
	for _, store := range s.jobs {
		for _, item := range store.List() {
			o := item.(*jobObject)
			uid := types.UID(o.UID)
			if patched := s.seen[uid]; patched != nil && patched.generation > o.generation {
				o = patched
			}
			if !o.deleted {
				seen[uid] = o
				objects = append(objects, o)
			}
		}
	}
	s.seen = seen
	slices.SortFunc(objects, func(a, b *jobObject) int {
		if a.Record.Submit != b.Record.Submit {
			return cmp.Compare(a.Record.Submit, b.Record.Submit)
		}
		return cmp.Or(strings.Compare(a.Record.ID, b.Record.ID), strings.Compare(a.UID, b.UID))
	})
	return objects
}
