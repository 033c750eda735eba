package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/gentype"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/state"
)

// simulation is client-go's fake API, with a kubelet whose pods are the real remote.Host around the fake backend.
type simulation struct {
	t       testing.TB
	api     *clienttesting.Fake
	tracker clienttesting.ObjectTracker
	dir     *state.Dir
	config  atomic.Pointer[config.Config]
	calls   atomic.Int64
	// down makes every call fail, and full leaves new pods unscheduled.
	down, full atomic.Bool
	running    sync.WaitGroup

	mu      sync.Mutex
	lastUID int
	// listeners are by the pod's address, and volumes by the claim's name.
	listeners map[string]*pipeListener
	volumes   map[string]*volume
}

type volume struct {
	dir     *state.Dir
	backend *fake.Backend
	// mounted is held by a pod.
	mounted sync.Mutex
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func resourceOf(name string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(name)
}

func init() { watch.DefaultChanSize = 1 << 15 } // the fake panics at a full one

// inBubble is synctest.Test. yamux pools its timers, and none may pass into a bubble or out of it. So no such test is parallel.
func inBubble(t *testing.T, test func(*testing.T)) {
	emptyPools := func() {
		for stacks := make([]byte, 1<<20); strings.Contains(string(stacks[:goruntime.Stack(stacks, true)]), "/yamux"); {
			time.Sleep(time.Millisecond)
		}
		goruntime.GC()
		goruntime.GC()
	}
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for goroutines that only wait out a timer
		test(t)
	})
}

func simulate(t testing.TB, text string) *simulation {
	scheme := runtime.NewScheme()
	_ = corev1.AddToScheme(scheme)
	s := &simulation{
		t: t, api: new(clienttesting.Fake), tracker: clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder()),
		dir: must(state.Open(t.TempDir())), listeners: map[string]*pipeListener{}, volumes: map[string]*volume{},
	}
	s.configure(text)
	s.api.AddReactor("*", "*", s.react)
	s.api.AddWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		s.calls.Add(1)
		changes, err := s.tracker.Watch(action.GetResource(), "berth", action.(clienttesting.WatchActionImpl).ListOptions)
		return true, changes, err
	})
	t.Cleanup(func() {
		for _, listener := range s.listeners {
			listener.Close()
		}
		s.running.Wait()
		for _, v := range s.volumes {
			v.dir.Close()
		}
		s.dir.Close()
	})
	return s
}

func (s *simulation) load(text string) *config.Config {
	file := filepath.Join(s.dir.Path, "..", "berth.toml")
	text = fmt.Sprintf("state_dir = %q\nbackend = \"kubernetes\"\n[kubernetes]\nimage = \"berth\"\n%s", s.dir.Path, text)
	must(0, os.WriteFile(file, []byte(text), 0o600))
	return must(config.Load(config.Source{File: file}))
}

func (s *simulation) configure(text string) { s.config.Store(s.load(text)) }

func fakeClient[O, L any, Object interface {
	*O
	runtime.Object
	metav1.Object
}, List interface {
	*L
	runtime.Object
}](s *simulation, resource, kind string) Resource[Object, List] {
	items := func(list List) (all []Object) {
		for _, item := range must(meta.ExtractList(list)) {
			all = append(all, item.(Object))
		}
		return all
	}
	setItems := func(list List, items []Object) {
		var all []runtime.Object
		for _, item := range items {
			all = append(all, item)
		}
		must(0, meta.SetList(list, all))
	}
	copyMeta := func(to, from List) {
		must(meta.ListAccessor(to)).SetResourceVersion(must(meta.ListAccessor(from)).GetResourceVersion())
	}
	return gentype.NewFakeClientWithList(s.api, "berth", resourceOf(resource), corev1.SchemeGroupVersion.WithKind(kind),
		func() Object { return new(O) }, func() List { return new(L) }, copyMeta, items, setItems)
}

func (s *simulation) open() *Backend {
	return must(Open(Options{Dir: s.dir, Log: slog.New(slog.DiscardHandler), Config: s.config.Load, Cluster: Cluster{
		Pods:    fakeClient[corev1.Pod, corev1.PodList](s, "pods", "Pod"),
		Claims:  fakeClient[corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList](s, "persistentvolumeclaims", "PersistentVolumeClaim"),
		Secrets: fakeClient[corev1.Secret, corev1.SecretList](s, "secrets", "Secret"),
		Events:  fakeClient[corev1.Event, corev1.EventList](s, "events", "Event"),
		Dial:    s.dial,
	}}))
}

func (s *simulation) react(action clienttesting.Action) (bool, runtime.Object, error) {
	s.calls.Add(1)
	if s.down.Load() {
		return true, nil, syscall.ECONNREFUSED
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch action := action.(type) {
	case clienttesting.CreateActionImpl:
		s.lastUID++
		action.Object.(metav1.Object).SetUID(types.UID(strconv.Itoa(s.lastUID)))
		if pod, ok := action.Object.(*corev1.Pod); ok && s.pod(pod.Name) == nil {
			s.schedule(pod)
		}
	case clienttesting.DeleteActionImpl:
		if pod := s.pod(action.Name); pod != nil && action.Resource.Resource == "pods" {
			if only := action.DeleteOptions.Preconditions; only != nil && *only.UID != pod.UID {
				return true, nil, apierrors.NewConflict(action.Resource.GroupResource(), pod.Name, errors.New("another uid"))
			}
			s.kill(pod)
		}
	}
	return clienttesting.ObjectReaction(s.tracker)(action)
}

func (s *simulation) pod(name string) *corev1.Pod {
	object, _ := s.tracker.Get(resourceOf("pods"), "berth", name)
	pod, _ := object.(*corev1.Pod)
	return pod
}

func (s *simulation) count(resource, kind string) int {
	return meta.LenList(must(s.tracker.List(resourceOf(resource), corev1.SchemeGroupVersion.WithKind(kind), "berth")))
}

// schedule is called with s.mu held.
func (s *simulation) schedule(pod *corev1.Pod) {
	if s.full.Load() {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "2 Insufficient memory."}}
		return
	}
	v := s.volumes[pod.Name]
	if v == nil {
		v = &volume{dir: must(state.Open(filepath.Join(s.dir.Path, "..", pod.Name)))}
		v.backend, s.volumes[pod.Name] = fake.New(v.dir), v
	}
	secret := must(s.tracker.Get(resourceOf("secrets"), "berth", pod.Name)).(*corev1.Secret)
	identity := must(link.PodTLS(secret.Data[path.Base(IdentityFile)]))
	listener := &pipeListener{conns: make(chan net.Conn)}
	listener.Context, listener.cancel = context.WithCancel(context.Background())
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "pod" + string(pod.UID)}
	s.listeners[pod.Status.PodIP] = listener
	host := &remote.Host{
		Name: pod.Spec.Containers[0].Command[2], Backend: v.backend, Dir: v.dir, Screen: gate.NewScreen,
		Start: func(ctx context.Context, name string, cfg *config.Config, _ image.Image) (backend.Container, error) {
			return v.backend.Start(ctx, name, cfg)
		},
	}
	s.running.Go(func() {
		v.mounted.Lock()
		defer v.mounted.Unlock()
		must(0, host.Serve(listener, identity))
	})
}

// kill is called with s.mu held.
func (s *simulation) kill(pod *corev1.Pod) {
	if listener := s.listeners[pod.Status.PodIP]; listener != nil {
		listener.Close()
		delete(s.listeners, pod.Status.PodIP)
	}
}

func (s *simulation) dial(ctx context.Context, _, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	s.mu.Lock()
	listener := s.listeners[host]
	s.mu.Unlock()
	if listener == nil {
		return nil, syscall.EHOSTUNREACH
	}
	near, far := net.Pipe()
	select {
	case listener.conns <- far:
		return near, nil
	case <-listener.Done():
	case <-ctx.Done():
	}
	return nil, syscall.ECONNREFUSED
}

type pipeListener struct {
	context.Context
	cancel context.CancelFunc
	conns  chan net.Conn
}

func (*pipeListener) Addr() net.Addr { return nil }

func (l *pipeListener) Close() error {
	l.cancel()
	return nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.Done():
		return nil, net.ErrClosed
	}
}
