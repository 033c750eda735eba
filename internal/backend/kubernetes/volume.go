package kubernetes

import (
	"cmp"
	"context"
	"fmt"

	"github.com/docker/go-units"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-ssh/berth/internal/config"
)

// imageStep rounds the room for an image up, so that a slightly larger one needs no larger volume.
const imageStep = 1 << 30

func (w *workspace) filesSize(cfg *config.Config) int64 {
	return cmp.Or(cfg.Workspace(w.name).Filesystem.Disk, cfg.Kubernetes.VolumeSize)
}

// checkSize passes over a smaller volume_size, which is only for new volumes.
func (w *workspace) checkSize(cfg *config.Config) error {
	stored, wanted := w.stored(), cfg.Workspace(w.name).Filesystem.Disk
	if has := units.BytesSize(float64(stored.Size)); stored.Filled && wanted > 0 && wanted < stored.Size {
		return unmet("its volume has %s for files, and cannot shrink to %s; an operator can set disk = %q under [workspaces.%s]",
			has, units.BytesSize(float64(wanted)), has, w.name)
	}
	return nil
}

// ensureVolume returns the workspace's claim, which it makes or enlarges if need be.
func (w *workspace) ensureVolume(ctx context.Context, cfg *config.Config, imageSize int64) (*corev1.PersistentVolumeClaim, error) {
	claims, stored := w.b.Cluster.Claims, w.stored()
	files := w.filesSize(cfg)
	if stored.Filled {
		files = max(files, stored.Size)
	}
	size := files + (imageSize+imageStep-1)/imageStep*imageStep
	if checkpoints := cfg.Workspace(w.name).Checkpoints; checkpoints.Mode != config.CheckpointsOff {
		size += checkpoints.Space
	}
	claim, err := call(ctx, claims.Get, w.object)
	if apierrors.IsNotFound(err) && !stored.Filled {
		claim, err = call(ctx, claims.Create, w.claim(cfg.Kubernetes, size))
	}
	switch {
	case err == nil && !stored.Filled && (claim.DeletionTimestamp != nil || outdated(claim, w.claim(cfg.Kubernetes, size))):
		if err := deleteObject(ctx, claims, w.object, claim.UID); err != nil {
			return nil, refusal("a volume with the new settings", err)
		}
		return nil, unmet("its claim never got a volume, and is being made anew with the present settings; try again in a moment")
	case apierrors.IsNotFound(err) && stored.Filled, err == nil && claim.DeletionTimestamp != nil:
		return nil, w.errNoVolume("has been deleted")
	case err != nil:
		return nil, refusal("its volume", err)
	case claim.Spec.Resources.Requests.Storage().Value() < size:
		// Only what someone has asked for must be had. The rest is an estimate.
		if err := w.grow(ctx, size); err != nil && files > stored.Size && stored.Filled {
			return nil, refusal("a larger volume", err)
		}
	}
	return claim, w.store(func(r *record) { r.Size = files })
}

// outdated reports whether a claim still waits for a volume of a size or class that is no longer wanted.
func outdated(claim, wanted *corev1.PersistentVolumeClaim) bool {
	class := wanted.Spec.StorageClassName
	return claim.Status.Phase == corev1.ClaimPending && (claim.Spec.Resources.Requests.Storage().Cmp(*wanted.Spec.Resources.Requests.Storage()) != 0 ||
		class != nil && !equality.Semantic.DeepEqual(class, claim.Spec.StorageClassName))
}

func (w *workspace) grow(ctx context.Context, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	patch := fmt.Sprintf(`{"spec":{"resources":{"requests":{"storage":%q}}}}`, new(bytes(size)))
	_, err := w.b.Cluster.Claims.Patch(ctx, w.object, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func (w *workspace) errNoVolume(how string) error {
	return unmet("its volume %s %s, and berth puts no empty one in its place; an operator can restore that claim, or run `berth workspace delete %s`", w.object, how, w.name)
}
