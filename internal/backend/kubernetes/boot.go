package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/config"
)

const (
	// dialPause is between two attempts to reach a pod that runs. berth in it listens within moments.
	dialPause = 25 * time.Millisecond
	// earlierPause is between two looks for an earlier pod that the watch has not told of.
	earlierPause = 2 * time.Second
)

var errTooSlow = errors.New("the start took too long")

// boot makes a pod, and connects to it. The caller has the turn. If it fails, a chore deletes the pod.
func (w *workspace) boot(ctx context.Context, cfg *config.Config, imageSize int64) (*tenancy, error) {
	b := w.b
	b.locked(func() { w.booting = true })
	defer b.chores.Add(w.object)
	defer b.locked(func() { w.booting = false })
	defer w.waitFor("")
	ctx, cancel := context.WithTimeoutCause(ctx, cfg.Kubernetes.StartTimeout, errTooSlow)
	defer cancel()

	spec := w.podSpec(cfg)
	t := &tenancy{w: w, spec: spec}
	err := w.prepare(ctx, cfg, imageSize)
	if err == nil {
		t.uid, err = w.createPod(ctx, cfg.Kubernetes, spec)
	}
	if err == nil {
		err = w.awaitPod(ctx, t)
	}
	if errors.Is(err, errTooSlow) {
		reason, _ := b.Waiting(w.name)
		return nil, unmet("after %s (kubernetes.start_timeout) it still waited for %s; try again later, or ask an operator",
			cfg.Kubernetes.StartTimeout, cmp.Or(reason, "its pod"))
	}
	if err != nil {
		return nil, err
	}
	w.lodge(t)
	return t, nil
}

// prepare makes what a pod needs.
func (w *workspace) prepare(ctx context.Context, cfg *config.Config, imageSize int64) error {
	claim, err := w.ensureVolume(ctx, cfg, imageSize)
	if err != nil {
		return err
	}
	w.b.pods.wake()
	secret, err := w.secret(cfg.Kubernetes, claim)
	if err != nil {
		return err
	}
	if _, err := call(ctx, w.b.Cluster.Secrets.Create, secret); err != nil && !apierrors.IsAlreadyExists(err) {
		return refusal("its pod's secret", err)
	}
	return nil
}

// createPod waits for an earlier pod to go. Both have the same name, so Kubernetes never lets two use the volume.
func (w *workspace) createPod(ctx context.Context, k *config.Kubernetes, spec corev1.PodSpec) (types.UID, error) {
	pods := w.b.Cluster.Pods
	pod := &corev1.Pod{ObjectMeta: w.meta(k), Spec: spec}
	if k.Owner != "" {
		owner, err := call(ctx, w.b.Cluster.Accounts.Get, k.Owner)
		if err != nil {
			return "", refusal("the server's service account", err)
		}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: owner.Name, UID: owner.UID}}
	}
	for began := time.Now(); ; {
		_, changed := w.b.Waiting(w.name)
		var again <-chan time.Time
		if earlier, _ := w.b.pods.get(w.object); earlier == nil || earlier.DeletionTimestamp == nil {
			made, err := call(ctx, pods.Create, pod)
			if err == nil {
				return made.UID, nil
			}
			if apierrors.IsAlreadyExists(err) {
				err = deleteObject(ctx, pods, w.object, "")
			}
			if err != nil {
				return "", cmp.Or(context.Cause(ctx), refusal("its pod", err))
			}
			again = time.After(earlierPause)
		} else if time.Since(began) < quietStart {
			again = time.After(quietStart)
		} else {
			w.waitFor("its earlier pod to end, which takes until that pod's node answers or is deleted")
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// awaitPod follows the pod until berth in it answers.
func (w *workspace) awaitPod(ctx context.Context, t *tenancy) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	wait := &waiting{w: w, uid: t.uid, began: time.Now()}
	events := wait.events(ctx)
	slow, seen := time.After(quietStart), false
	for pause := dialPause; ; {
		_, changed := w.b.Waiting(w.name)
		var again <-chan time.Time
		var unreached error
		switch pod, _ := w.b.pods.get(w.object); {
		case pod == nil || pod.UID != t.uid:
			if seen {
				return unmet("its pod was deleted while it started; try again")
			}
		case loss(pod, 0) != nil:
			return unmet("%s; an operator can run `berth doctor` in the server's pod", whyEnded(pod))
		case pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "":
			t.address = net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(Port))
			if t.pod, unreached = w.connect(ctx, t.address); unreached == nil {
				return nil
			}
			again, pause = time.After(pause), min(2*pause, time.Second)
			fallthrough
		default:
			seen = true
			wait.explain(pod, unreached)
		}
		select {
		case <-changed:
		case <-again:
		case <-slow:
		case wait.latest = <-events:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *workspace) connect(ctx context.Context, address string) (*remote.Pod, error) {
	return remote.Connect(ctx, func(ctx context.Context) (net.Conn, error) { return w.b.Cluster.Dial(ctx, "tcp", address) }, w.b.authority.ServerTLS(w.object))
}
