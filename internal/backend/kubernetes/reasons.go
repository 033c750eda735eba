package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/console"
)

// quietStart is how long a start may take before its login is told what it waits for.
const quietStart = 3 * time.Second

// Waiting implements backend.Backend.
func (b *Backend) Waiting(name string) (reason string, changed <-chan struct{}) {
	b.locked(func() {
		if w := b.workspaces[name]; w != nil {
			reason, changed = w.reason, w.changed
		}
	})
	return reason, changed
}

func (w *workspace) waitFor(reason string) {
	w.b.locked(func() {
		if reason != w.reason {
			w.reason = reason
			w.announce()
		}
	})
}

// announce is called with the backend's mutex held.
func (w *workspace) announce() {
	close(w.changed)
	w.changed = make(chan struct{})
}

// waiting words one pod's way to running.
type waiting struct {
	w     *workspace
	uid   types.UID
	began time.Time
	// latest is the last event that explains a delay, or nil.
	latest *corev1.Event
}

// events gives those of the pod and its claim, which share a name. Only a start that is slow watches them.
func (w *waiting) events(ctx context.Context) <-chan *corev1.Event {
	events := make(chan *corev1.Event)
	stop := time.AfterFunc(quietStart, func() {
		changes, err := w.w.b.Cluster.Events.Watch(ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + w.w.object})
		if err != nil { // the pod's own status says most of it
			return
		}
		defer context.AfterFunc(ctx, changes.Stop)()
		for change := range changes.ResultChan() {
			if event, ok := change.Object.(*corev1.Event); ok && w.explains(event) {
				select {
				case events <- event:
				case <-ctx.Done():
				}
			}
		}
	})
	context.AfterFunc(ctx, func() { stop.Stop() })
	return events
}

func (w *waiting) explains(event *corev1.Event) bool {
	about := event.InvolvedObject
	if about.Kind == "Pod" {
		return about.UID == w.uid && event.Reason != "FailedScheduling" && (event.Type == corev1.EventTypeWarning || event.Reason == "Pulling")
	}
	return about.Name == w.w.object && event.Reason != "WaitForFirstConsumer" && event.Reason != "ProvisioningSucceeded"
}

// explain says what the pod waits for, in Kubernetes' own words. unreached is why the server cannot connect to it, if it has tried.
func (w *waiting) explain(pod *corev1.Pod, unreached error) {
	if time.Since(w.began) < quietStart {
		return
	}
	what, why := "its pod", ""
	if w.latest != nil && (w.latest.InvolvedObject.Kind == "Pod" || !scheduled(pod)) {
		why = w.latest.Reason + ": " + w.latest.Message
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			what, why = "a node", strings.TrimSuffix(c.Reason+": "+c.Message+" "+why, " ")
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if state := c.State.Waiting; state != nil && (state.Message != "" || why == "") {
			why = strings.TrimSuffix(state.Reason+": "+state.Message, ": ")
		}
	}
	if unreached != nil {
		what, why = "its pod to answer", "a NetworkPolicy may stand between it and the server"
	}
	if why != "" {
		what = fmt.Sprintf("%s (%.500s)", what, console.Printable(why))
	}
	w.w.waitFor(what)
}

func scheduled(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionTrue
	})
}

func terminated(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Terminated != nil {
			return c.State.Terminated
		}
	}
	return nil
}

// loss returns the backend.Container.Loss of a pod that has ended or is about to, and otherwise nil. memory is its limit.
func loss(pod *corev1.Pod, memory int64) error {
	switch end := terminated(pod); {
	case end != nil && end.Reason == "OOMKilled":
		return &backend.LimitError{Name: "memory", Value: units.BytesSize(float64(memory))}
	case pod.DeletionTimestamp != nil:
		return remote.ErrPodEnded
	case end != nil, pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded:
		return &backend.LostError{Reason: whyEnded(pod)}
	}
	return nil
}

func whyEnded(pod *corev1.Pod) string {
	reason, message := pod.Status.Reason, pod.Status.Message
	if end := terminated(pod); end != nil && reason == "" {
		reason, message = end.Reason, end.Message
	}
	if reason == "" {
		return remote.ErrPodEnded.Reason
	}
	message = strings.Join(strings.Fields(message), " ")
	return fmt.Sprintf("its pod ended (%.500s)", console.Printable(strings.TrimSuffix(reason+": "+message, ": ")))
}
