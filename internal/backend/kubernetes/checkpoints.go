package kubernetes

import (
	"context"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/checkpoint"
)

const (
	// summaryPatience bounds what a summary adds to a stop.
	summaryPatience = 10 * time.Second
	// expiryPause is how often a workspace without a pod is looked at, while it has checkpoints to remove.
	expiryPause = 10 * time.Minute
)

// summary is what the server keeps of a stopped workspace's checkpoints, so that a list or a report starts no pod.
type summary struct {
	// Known is unset from a container's start until its pod has been given up in good order.
	Known       bool                    `json:"known"`
	Checkpoints []checkpoint.Checkpoint `json:"checkpoints,omitempty"`
	Touches     []checkpoint.Touch      `json:"touches,omitempty"`
	Sealed      bool                    `json:"sealed,omitempty"`
}

func (w *workspace) summarize(pod *remote.Pod) {
	if !pod.Reachable() || !w.stored().Filled {
		return
	}
	ctx, cancel := context.WithTimeout(w.b.ctx, summaryPatience)
	defer cancel()
	s := summary{Known: true, Sealed: pod.Sealed()}
	var listErr, countErr error
	s.Checkpoints, listErr = pod.List()
	s.Touches, countErr = pod.Touched(ctx, time.Time{})
	if used := pod.DiskUsage(); used > 0 {
		w.b.locked(func() { w.record.Used = used })
	}
	if listErr == nil && countErr == nil {
		_ = w.b.Dir.WriteSummary(w.name, s) // or else a pod is asked
	}
}

func (w *workspace) forgetSummary() error { return w.b.Dir.WriteSummary(w.name, summary{}) }

// checkpoints is a backend.Checkpoints. The checkpoints are on the volume. Who is at work is the server's business, and stays there.
type checkpoints struct {
	*checkpoint.Store
	b    *Backend
	name string
}

// Checkpoints implements backend.Backend.
func (b *Backend) Checkpoints(name string) backend.Checkpoints {
	return checkpoints{checkpoint.Open(b.Dir.Checkpoints(name)), b, name}
}

// recall asks the workspace's pod if it has one, and otherwise its summary.
func recall[T any](c checkpoints, ask func(*remote.Pod) (T, error), read func(summary) (T, error)) (T, error) {
	w := c.b.find(c.name)
	if w == nil || !w.stored().Filled {
		return read(summary{Known: true})
	}
	if t := w.present(); t != nil {
		defer t.release()
		return ask(t.pod)
	}
	var s summary
	if c.b.Dir.ReadSummary(c.name, &s) != nil {
		s = summary{}
	}
	return read(s)
}

func (c checkpoints) List() ([]checkpoint.Checkpoint, error) {
	return recall(c, (*remote.Pod).List, func(s summary) (rows []checkpoint.Checkpoint, err error) {
		if s.Known {
			return s.Checkpoints, nil
		}
		err = c.b.find(c.name).withPod(c.b.ctx, func(pod *remote.Pod) (err error) {
			rows, err = pod.List()
			return err
		})
		return rows, err
	})
}

func (c checkpoints) Sealed() bool {
	sealed, _ := recall(c, func(pod *remote.Pod) (bool, error) { return pod.Sealed(), nil }, func(s summary) (bool, error) { return s.Sealed, nil })
	return sealed
}

func (c checkpoints) Touched(ctx context.Context, since time.Time) ([]checkpoint.Touch, error) {
	return recall(c, func(pod *remote.Pod) ([]checkpoint.Touch, error) { return pod.Touched(ctx, since) }, func(s summary) ([]checkpoint.Touch, error) {
		if !s.Known {
			return nil, unmet("its pod was lost, and they are on its volume; `berth checkpoint list` or the next login brings them back")
		}
		return slices.DeleteFunc(s.Touches, func(t checkpoint.Touch) bool { return t.Since.Before(since) }), nil
	})
}

// Expire starts no pod. A stopped workspace keeps its old checkpoints until it has one.
func (c checkpoints) Expire(ctx context.Context, settings checkpoint.Settings, inUse func() bool) (removed int, next time.Time, err error) {
	next, err = recall(c, func(pod *remote.Pod) (next time.Time, err error) {
		removed, next, err = pod.Expire(ctx, settings, inUse)
		return next, err
	}, func(s summary) (time.Time, error) {
		if s.Known && len(s.Checkpoints) == 0 {
			return time.Time{}, nil
		}
		return time.Now().Add(min(settings.Keep, expiryPause)), nil
	})
	return removed, next, err
}

func (c checkpoints) Diff(ctx context.Context, d checkpoint.Diff, visit func(checkpoint.Change) error) error {
	w := c.b.find(c.name)
	if w != nil && !w.stored().Filled {
		return c.Store.Diff(ctx, d, visit) // which has none either
	}
	return w.withPod(ctx, func(pod *remote.Pod) error { return pod.Diff(ctx, d, visit) })
}

func (c checkpoints) Remove(ctx context.Context, settings checkpoint.Settings, names []string) (removed []checkpoint.Checkpoint, err error) {
	w := c.b.find(c.name)
	if w != nil && !w.stored().Filled {
		return c.Store.Remove(ctx, settings, names)
	}
	err = w.withPod(ctx, func(pod *remote.Pod) (err error) {
		if err = w.forgetSummary(); err == nil {
			removed, err = pod.Remove(ctx, settings, names)
		}
		return err
	})
	return removed, err
}
