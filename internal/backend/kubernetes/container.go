package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/image"
)

// Start implements backend.Backend.
func (b *Backend) Start(ctx context.Context, name string, cfg *config.Config) (backend.Container, error) {
	w := b.find(name)
	if err := w.checkSize(cfg); err != nil {
		return nil, err
	}
	root, err := b.useImage(name, cfg.Workspace(name).Image)
	if err != nil {
		return nil, err
	}
	t, err := w.acquire(ctx, cfg, root.Size, true)
	if err != nil {
		b.images.Release(name)
		return nil, err
	}
	b.locked(func() { t.used = true })
	box, err := t.start(ctx, cfg.Workspace(name).Memory, root)
	if err != nil {
		loss := t.pod.Loss()
		w.evict()
		if errors.As(err, new(*backend.UnmetError)) || ctx.Err() != nil {
			return nil, err
		}
		return nil, unmet("its pod cannot make a sandbox: %.400v; an operator can run `berth doctor` in the server's pod", cmp.Or(loss, err))
	}
	return t.wrap(box), nil
}

func (b *Backend) useImage(name, configured string) (image.Image, error) {
	if configured == "" {
		return image.Image{}, nil
	}
	ref, err := image.ParseReference(configured, "/")
	if err != nil {
		return image.Image{}, err
	}
	root, err := b.images.Use(name, ref)
	if errors.Is(err, image.ErrAbsent) {
		return root, unmet("its image was changed or removed just now; connect again to pull it")
	}
	root.Name = configured
	return root, err
}

func (t *tenancy) start(ctx context.Context, memory int64, root image.Image) (backend.Container, error) {
	w := t.w
	if !w.stored().Filled && !t.pod.Made() {
		if err := t.pod.Make(ctx, w.b.Describe(w.name)); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.forgetSummary(), w.store(func(r *record) { r.Filled, r.Pod, r.Address = true, t.uid, t.address })); err != nil {
		return nil, err
	}
	return t.pod.Start(ctx, t.place(), memory, root)
}

func (t *tenancy) place() remote.Place {
	b := t.w.b
	return remote.Place{TaskOutput: func(id string) string { return b.Dir.TaskOutput(t.w.name, id) }, Fork: b.fork, Hold: t.hold}
}

// placed is a container with its hold on the pod.
type placed struct {
	backend.Container
	tenancy *tenancy
	release func()
}

func (t *tenancy) wrap(box backend.Container) backend.Container {
	return placed{box, t, sync.OnceFunc(t.release)}
}

func (p placed) Stop() error {
	err := p.Container.Stop()
	p.tenancy.w.b.images.Release(p.tenancy.w.name)
	p.release()
	return err
}

func (p placed) Release() {
	t := p.tenancy
	t.w.b.locked(func() {
		t.left = true
		if t.w.tenancy == t {
			t.w.tenancy = nil
		}
	})
	p.Container.Release()
}

// Orphans implements backend.Backend.
func (b *Backend) Orphans() (names []string) {
	for _, w := range b.all() {
		b.locked(func() {
			if w.record.Pod != "" && w.tenancy == nil {
				names = append(names, w.name)
			}
		})
	}
	return names
}

// Adopt implements backend.Backend. Only Kubernetes can say that a pod which does not answer is dead.
func (b *Backend) Adopt(ctx context.Context, name string) (backend.Container, error) {
	w := b.find(name)
	stored := w.stored()
	if pod, listed := b.pods.get(w.object); listed && (pod == nil || pod.UID != stored.Pod || loss(pod, 0) != nil) {
		w.evict()
		return nil, fmt.Errorf("%w: its pod has ended", backend.ErrDead)
	}
	pod, err := w.connect(ctx, stored.Address)
	if err != nil {
		return nil, err
	}
	t := &tenancy{w: w, uid: stored.Pod, address: stored.Address, pod: pod, used: true}
	w.lodge(t)
	box, err := pod.Adopt(t.place())
	if err != nil {
		w.evict()
		return nil, err
	}
	return t.wrap(box), nil
}

// KillSession implements backend.Backend. An orphan is a pod that cannot be reached, so the session is killed when it is adopted.
func (*Backend) KillSession(_, _ string) error {
	return errors.New("its pod cannot be reached yet; the session ends as soon as it can")
}

// Discard implements backend.Backend.
func (b *Backend) Discard(name string) error {
	b.find(name).evict()
	return nil
}
