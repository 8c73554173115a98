package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-sched/allot/decide/kube"
)

// checkInterval is how often a session makes sure that the API server is there, and how long it waits for the answer.
const checkInterval = 5 * time.Second

// A session is a set of watches that began together. Its stores hold the small forms of the objects.
type session struct {
	ctx         context.Context
	nodes, pods cache.Store
	jobs        []cache.Store

	mutex sync.Mutex // This guards the fields below.

	// seen has the jobs of the last view. A job that has been patched since is
	// there as the API server returned it, since its watch may lag behind.
	seen map[types.UID]*jobObject

	// settling has the time until which each job that has lately lost pods must get no new ones.
	// Until allSettled, that may be so of any job.
	settling   map[types.UID]time.Time
	allSettled time.Time
	settleTime time.Duration
}

// unsettle notes that a job is losing pods.
func (s *session) unsettle(job types.UID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.settling[job] = time.Now().Add(s.settleTime)
}

// watch runs one session, and returns why it ended.
func (c *Cluster) watch(ctx context.Context) error {
	kinds, err := c.servedKinds(ctx)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go c.checkServer(ctx, kinds, fail)

	settleTime := c.options.SettleTime
	s := &session{
		ctx: ctx, settleTime: settleTime, allSettled: time.Now().Add(settleTime), settling: map[types.UID]time.Time{},
	}
	readPod := func(p *corev1.Pod) *podObject {
		pod := c.options.readPod(p)
		if pod.Leaving {
			s.unsettle(pod.owner) // The wait starts anew at each event, the last of which is the deletion.
		}
		return pod
	}
	var synced []cache.InformerSynced
	start := func(source *cache.ListWatch, example runtime.Object, shrink cache.TransformFunc) cache.Store {
		informer := cache.NewSharedInformer(shrinkEachPage(source, shrink), example, 0)
		// These two calls fail only if the informer has started.
		_ = informer.SetTransform(shrink)
		_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				fail(err) // The informer retries any other error by itself.
			}
		})
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
		return informer.GetStore()
	}
	core := c.typed.CoreV1().RESTClient()
	s.nodes = start(cache.NewListWatchFromClient(core, "nodes", "", fields.Everything()),
		&corev1.Node{}, shrinking(c.options.readNode))
	s.pods = start(cache.NewListWatchFromClient(core, "pods", "", fields.Everything()),
		&corev1.Pod{}, shrinking(readPod))
	for _, kind := range kinds {
		read := func(u *unstructured.Unstructured) *jobObject { return c.options.readJob(kind, u) }
		s.jobs = append(s.jobs, start(c.optedIn(kind), &unstructured.Unstructured{}, shrinking(read)))
	}
	if cache.WaitForCacheSync(ctx.Done(), synced...) {
		c.mutex.Lock()
		c.session = s
		c.problem = errConnecting
		c.mutex.Unlock()
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// optedIn lists and watches the objects of a kind that have opted in.
func (c *Cluster) optedIn(kind kube.Kind) *cache.ListWatch {
	const selector = OptInLabel + "=true"
	client := c.dynamic.Resource(resourceOf(kind))
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.LabelSelector = selector
			return client.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector = selector
			return client.Watch(ctx, o)
		},
	}
}

// servedKinds returns the kinds of job that are installed in the cluster.
func (c *Cluster) servedKinds(ctx context.Context) ([]kube.Kind, error) {
	ctx, cancel := context.WithTimeout(ctx, checkInterval)
	defer cancel()
	var served []kube.Kind
	for _, kind := range kube.Kinds {
		var list metav1.APIResourceList
		err := c.typed.Discovery().RESTClient().Get().AbsPath("/apis", kind.APIVersion()).Do(ctx).Into(&list)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		isKind := func(r metav1.APIResource) bool { return r.Name == resourceOf(kind).Resource }
		if slices.ContainsFunc(list.APIResources, isKind) {
			served = append(served, kind)
			continue
		}

		// An API server that is starting does not serve its custom resources at once. If
		// their jobs were taken to be gone, all that is known of those jobs would be lost.
		if err := c.typed.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return nil, errors.New("it is not ready")
		}
	}
	return served, nil
}

// checkServer ends a session when the API server stops answering, or has other kinds of job than before.
func (c *Cluster) checkServer(ctx context.Context, kinds []kube.Kind, fail context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
		served, err := c.servedKinds(ctx)
		if err == nil && !slices.Equal(served, kinds) {
			err = fmt.Errorf("its kinds of job have changed to %v", served)
		}
		if err != nil {
			fail(err)
		}
	}
}
