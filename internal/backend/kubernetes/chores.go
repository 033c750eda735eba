package kubernetes

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-ssh/berth/internal/disk"
)

// A chore deletes what nobody needs any more: a pod that no workspace holds, or the volume of a workspace that someone
// has deleted. A volume is never deleted merely because the server does not know it.
const (
	choreWorkers = 4
	firstRetry   = 200 * time.Millisecond
	lastRetry    = 15 * time.Second
)

// discard has a deleted workspace's objects removed, and then its directory.
func (b *Backend) discard(object, scrap string) {
	b.locked(func() { b.scraps[object] = scrap })
	b.chores.Add(object)
}

func (b *Backend) doChores() {
	for {
		object, closed := b.chores.Get()
		if closed {
			return
		}
		if err := b.tidy(b.ctx, object); err == nil {
			b.chores.Forget(object)
		} else {
			if b.chores.NumRequeues(object) == 0 && b.ctx.Err() == nil {
				b.Log.Warn("cannot delete a pod or a volume yet; berth keeps trying", "name", object, "error", err)
			}
			b.chores.AddRateLimited(object)
		}
		b.chores.Done(object)
	}
}

func (b *Backend) tidy(ctx context.Context, object string) error {
	pod, _ := b.pods.get(object) // first, so that a pod which is made from now on is not taken for it
	var scrap string
	wanted := false
	b.locked(func() {
		scrap = b.scraps[object]
		w := b.objects[object]
		wanted = w != nil && pod != nil && w.wants(pod)
	})
	if pod != nil && !wanted && pod.DeletionTimestamp == nil {
		if err := deleteObject(ctx, b.Cluster.Pods, object, pod.UID); err != nil {
			return err
		}
	}
	if scrap == "" {
		return nil
	}
	if !strings.HasPrefix(object, ".") { // or else that is only the scrap's own name
		if err := deleteObject(ctx, b.Cluster.Claims, object, ""); err != nil { // Kubernetes waits for the pod, and takes the secret along
			return err
		}
	}
	first := false
	b.locked(func() {
		first = b.scraps[object] != ""
		delete(b.scraps, object)
	})
	if first {
		return disk.RemoveTree(scrap)
	}
	return nil
}

// wants is called with the backend's mutex held. A workspace whose record cannot be read has no object, so its pod goes.
func (w *workspace) wants(pod *corev1.Pod) bool {
	return w.booting || w.record.Pod == pod.UID || w.tenancy != nil && w.tenancy.uid == pod.UID
}

// podChanged is told of each change to a pod of this server's.
func (b *Backend) podChanged(object string) {
	if object == everyPod {
		for _, w := range b.all() {
			if w.object != everyPod {
				b.podChanged(w.object)
			}
		}
		return
	}
	pod, _ := b.pods.get(object)
	var t *tenancy
	b.locked(func() {
		if w := b.objects[object]; w != nil {
			t = w.tenancy
			w.announce()
		}
	})
	if t != nil {
		t.check()
	}
	if pod != nil {
		b.chores.Add(object)
	}
}
