package kubernetes

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
)

// linger is how long a pod stays that was made only to read a stopped workspace's volume. One diff is mostly followed by another.
const linger = 15 * time.Second

// tenancy is one pod, for as long as anything holds it: its container, that container's files, or a reader of its checkpoints.
type tenancy struct {
	w       *workspace
	uid     types.UID
	address string
	// spec is empty for a pod of an earlier server's.
	spec corev1.PodSpec
	pod  *remote.Pod

	// The backend's mutex guards the rest.
	holds int
	// used is set once it has had its container, and left once that has been left to the next server.
	used, left bool
	idle       *time.Timer
}

// lodge makes a pod the workspace's, with one hold.
func (w *workspace) lodge(t *tenancy) {
	w.b.locked(func() { w.tenancy, t.holds = t, 1 })
	t.check() // a change until now has not seen it
}

// check ends the link to a pod that Kubernetes says has ended.
func (t *tenancy) check() {
	pod, listed := t.w.b.pods.get(t.w.object)
	var gone error
	switch {
	case pod != nil && pod.UID == t.uid:
		gone = loss(pod, t.w.b.Config().Workspace(t.w.name).Memory)
	case listed:
		gone = remote.ErrPodEnded
	}
	if gone != nil {
		go t.pod.Close(gone) // the watch must not wait for a goodbye
	}
}

// takeTurn waits until no pod is being made or given up.
func (w *workspace) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case w.turn <- struct{}{}:
		return func() { <-w.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// present holds the workspace's pod if it has one that works, and otherwise returns nil.
func (w *workspace) present() (t *tenancy) {
	w.b.locked(func() {
		if w.tenancy != nil && w.tenancy.pod.Context().Err() == nil {
			t = w.tenancy
			t.holds++
		}
	})
	return t
}

// withPod calls f with the workspace's pod, which is made for that if there is none.
func (w *workspace) withPod(ctx context.Context, f func(*remote.Pod) error) error {
	if w == nil {
		return checkpoint.ErrClosed
	}
	t := w.present()
	if t == nil {
		var err error
		if t, err = w.acquire(ctx, w.b.Config(), 0, false); err != nil {
			return err
		}
	}
	defer t.release()
	return f(t.pod)
}

// acquire holds a pod. For a container, that is one which has had none, and has the present settings.
func (w *workspace) acquire(ctx context.Context, cfg *config.Config, imageSize int64, forContainer bool) (*tenancy, error) {
	done, err := w.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	t := w.present()
	var used, deleted, orphan bool
	w.b.locked(func() { used, deleted, orphan = t != nil && t.used, w.deleted, w.record.Pod != "" && w.tenancy == nil })
	switch {
	case deleted:
		return nil, checkpoint.ErrClosed
	case orphan:
		return nil, unmet("its pod has not been taken over from the last server yet; try again later")
	case t != nil && !forContainer:
		return t, nil
	case t != nil && !used && equality.Semantic.DeepEqual(t.spec, w.podSpec(cfg)):
		if _, err := w.ensureVolume(ctx, cfg, imageSize); err != nil {
			t.drop()
			return nil, err
		}
		return t, nil
	}
	w.vacate()
	t, err = w.boot(ctx, cfg, imageSize)
	if err == nil && w.stored().Filled && !t.pod.Made() {
		w.vacate()
		return nil, w.errNoVolume("is empty")
	}
	return t, err
}

// hold is for someone who has a hold already.
func (t *tenancy) hold() (release func()) {
	t.w.b.locked(func() { t.holds++ })
	return sync.OnceFunc(t.release)
}

// drop gives up a hold, and leaves the pod for a while. It reports whether that was the last one on a pod that has had its container.
func (t *tenancy) drop() (spent bool) {
	t.w.b.locked(func() {
		t.holds--
		spent = t.holds == 0 && t.used
		if t.holds == 0 && !t.used {
			if t.idle != nil {
				t.idle.Stop()
			}
			t.idle = time.AfterFunc(linger, t.leaveIfIdle)
		}
	})
	return spent
}

// release gives up a hold. The pod of a container that has stopped goes with the last.
func (t *tenancy) release() {
	if t.drop() {
		t.leaveIfIdle()
	}
}

func (t *tenancy) leaveIfIdle() {
	w := t.w
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	idle := false
	w.b.locked(func() { idle = w.tenancy == t && t.holds == 0 && !t.left })
	if idle {
		w.summarize(t.pod)
		w.vacate()
	}
}

// vacate gives the workspace's pod up, whoever holds it. The caller has the turn.
func (w *workspace) vacate() {
	var t *tenancy
	w.b.locked(func() { t, w.tenancy = w.tenancy, nil })
	if t != nil {
		t.pod.Close(nil)
	}
	if err := w.store(func(r *record) { r.Pod, r.Address = "", "" }); err != nil {
		w.b.Log.Error("cannot store that a pod has been given up", "workspace", w.name, "error", err)
	}
	_ = w.b.tidy(w.b.ctx, w.object) // now, since the server may be about to end
	w.b.chores.Add(w.object)
}

// evict is vacate, for a caller who does not have the turn.
func (w *workspace) evict() {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.vacate()
	w.b.images.Release(w.name)
}
