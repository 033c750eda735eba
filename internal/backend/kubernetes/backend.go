// Package kubernetes is the backend for a cluster. Each workspace has a volume, and while it runs a pod, in which
// package remote serves the rest. Kubernetes places and limits the pods. docs/kubernetes.md is the operator's view.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bounded"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/state"
)

// closePatience bounds what Close spends on pods that nobody holds. The next server deletes the rest.
const closePatience = 3 * time.Second

// Options are what a Backend works with.
type Options struct {
	Dir     *state.Dir
	Cluster Cluster
	Log     *slog.Logger
	// Config returns the current configuration, which has a Kubernetes. The namespace is the Cluster's for good.
	Config func() *config.Config
}

// Backend is a backend.Backend.
type Backend struct {
	Options
	authority *link.Authority
	// images are the server's. A pod is sent the one that it needs.
	images *image.Store
	names  []string

	// ctx ends with Close. work counts the goroutines.
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup
	pods   *podCache
	// chores has the objects of which something may have to be deleted.
	chores workqueue.TypedRateLimitingInterface[string]

	// mu guards these, and the changing fields of each workspace.
	mu sync.Mutex
	// workspaces are by name, and objects has the same by the name of their pod and volume.
	workspaces, objects map[string]*workspace
	// scraps has the directory of each deleted workspace whose volume is still to go, by that volume's name.
	scraps map[string]string
	// serving is set by the first Check.
	serving bool
}

// Open reads the workspaces of a state directory. It needs no answer from the API server, so that running ones work without that.
func Open(options Options) (*Backend, error) {
	b := &Backend{Options: options, workspaces: map[string]*workspace{}, objects: map[string]*workspace{}, scraps: map[string]string{}}
	key, err := b.Dir.LinkKey()
	if err != nil {
		return nil, err
	}
	b.authority, err = link.NewAuthority(key)
	if err != nil {
		return nil, err
	}
	b.images, err = image.Open(b.Dir.Images())
	if err != nil {
		return nil, fmt.Errorf("%w; remove %s to pull the images again", err, b.Dir.Images())
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.chores = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry))
	b.pods = newPodCache(b.Cluster, serverLabel+"="+b.authority.ID(), b.podChanged)
	if err := b.load(); err != nil {
		b.Close()
		return nil, err
	}
	b.work.Go(func() { b.pods.follow(b.ctx) })
	for range choreWorkers {
		b.work.Go(b.doChores)
	}
	return b, nil
}

// Close implements backend.Backend.
func (b *Backend) Close() {
	var leaving sync.WaitGroup
	for _, w := range b.all() {
		b.locked(func() {
			if t := w.tenancy; t != nil && t.holds == 0 { // it only lingers
				leaving.Go(t.leaveIfIdle)
			}
		})
	}
	bounded.Wait(closePatience, leaving.Wait)
	b.cancel()
	b.chores.ShutDown()
	b.images.Close()
	b.work.Wait()
}

func (b *Backend) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func (b *Backend) find(name string) (w *workspace) {
	b.locked(func() { w = b.workspaces[name] })
	return w
}

func (b *Backend) all() (all []*workspace) {
	b.locked(func() { all = slices.Collect(maps.Values(b.workspaces)) })
	return all
}

// Check implements backend.Backend. Package config has refused the keys that no pod can honour.
func (b *Backend) Check(cfg *config.Config) error {
	if cfg.Kubernetes == nil || cfg.Kubernetes.Namespace != b.Config().Kubernetes.Namespace {
		return errors.New("neither `backend` nor kubernetes.namespace can change while the server runs")
	}
	if cfg.Kubernetes.Image == "" {
		return errors.New("kubernetes.image must name berth's own image; the Helm chart sets it")
	}
	reload := false
	b.locked(func() { reload, b.serving = b.serving, true })
	var problems []error
	chosen := cfg.WithChoicesOf(b.Config())
	for _, w := range b.all() {
		switch err := w.checkSize(chosen); {
		case err == nil:
		case reload:
			problems = append(problems, fmt.Errorf("%s: %w", w.name, err))
		default: // one such workspace must not keep the server from starting
			b.Log.Warn("a workspace cannot start", "workspace", w.name, "error", err)
		}
	}
	return errors.Join(problems...)
}

// Unenforced implements backend.Backend.
func (*Backend) Unenforced() (what string, why error) {
	return "the default pids limit, and whole-tree kills, which a process can evade", errors.New("a pod has no cgroups of its own; see docs/kubernetes.md")
}

// Images implements backend.Backend.
func (b *Backend) Images() backend.Images { return b.images }

// TaskOutput implements backend.Backend. It is the server's copy, so it needs no pod.
func (b *Backend) TaskOutput(workspace, id string) *scrollback.Buffer {
	return scrollback.Stored(b.Dir.TaskOutput(workspace, id))
}
