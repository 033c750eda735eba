package kubernetes

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// podCache is this server's pods, as one watch tells of them. It is a cache.ReflectorStore.
type podCache struct {
	cluster  Cluster
	selector string
	// changed is called with no lock held.
	changed func(name string)

	mu   sync.Mutex
	pods map[string]*corev1.Pod
	// listed is set once the API server has given the whole list.
	listed bool
	// restart is set while the watch has failed, and makes it try again at once.
	restart context.CancelFunc
}

func newPodCache(cluster Cluster, selector string, changed func(string)) *podCache {
	return &podCache{cluster: cluster, selector: selector, changed: changed, pods: map[string]*corev1.Pod{}}
}

// follow returns when ctx ends.
func (c *podCache) follow(ctx context.Context) {
	for ctx.Err() == nil {
		attempt, restart := context.WithCancel(logr.NewContext(ctx, logr.Discard())) // a start says why the API fails
		note := func(err error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.restart = nil
			if err != nil {
				c.restart = restart
			}
		}
		source := plainSource{&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector, options.ResourceVersion = c.selector, "" // a cache's older list would make a pod seem gone
				pods, err := c.cluster.Pods.List(ctx, options)
				note(err)
				return pods, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = c.selector
				changes, err := c.cluster.Pods.Watch(ctx, options)
				note(err)
				return changes, err
			},
		}}
		cache.NewReflectorWithOptions(source, &corev1.Pod{}, c, cache.ReflectorOptions{}).RunWithContext(attempt)
		restart()
	}
}

// plainSource lists and then watches, which every API server can.
type plainSource struct{ *cache.ListWatch }

func (plainSource) IsWatchListSemanticsUnSupported() bool { return true }

// wake is for whoever finds that the API server is back. The watch's own pause can grow to a minute.
func (c *podCache) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.restart != nil {
		c.restart()
	}
}

// get returns a pod, which the caller must not change, or nil. That means that there is none only if listed is set.
func (c *podCache) get(name string) (pod *corev1.Pod, listed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pods[name], c.listed
}

// slim keeps what berth reads of a pod.
func slim(object any) *corev1.Pod {
	pod := object.(*corev1.Pod)
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID, DeletionTimestamp: pod.DeletionTimestamp}, Status: pod.Status}
}

func (c *podCache) edit(f func() (names []string)) error {
	c.mu.Lock()
	names := f()
	c.mu.Unlock()
	for _, name := range names {
		c.changed(name)
	}
	return nil
}

func (c *podCache) Add(object any) error { return c.Update(object) }
func (*podCache) Resync() error          { return nil }

func (c *podCache) Update(object any) error {
	pod := slim(object)
	return c.edit(func() []string {
		c.pods[pod.Name] = pod
		return []string{pod.Name}
	})
}

func (c *podCache) Delete(object any) error {
	name := slim(object).Name
	return c.edit(func() []string {
		delete(c.pods, name)
		return []string{name}
	})
}

func (c *podCache) Replace(objects []any, _ string) error {
	return c.edit(func() []string {
		names := slices.Collect(maps.Keys(c.pods))
		clear(c.pods)
		for _, object := range objects {
			pod := slim(object)
			c.pods[pod.Name], names = pod, append(names, pod.Name)
		}
		c.listed = true
		return append(names, everyPod)
	})
}

// everyPod is told to changed after a whole list, which also says which pods there are not.
const everyPod = ""
