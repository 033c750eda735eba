package lifecycle

import (
	"context"
	"errors"

	"github.com/berth-ssh/berth/internal/problem"
)

// errDeleted is for a Workspace that was deleted while someone waited for it. Its name may be another's by now.
var errDeleted = errors.New("the workspace was deleted")

// transition is slow work on one workspace: its making, start, stop, takeover or deletion. A workspace has one at a time.
type transition struct {
	// abort asks the work to give up. A start and a takeover do.
	abort context.CancelCauseFunc
	done  chan struct{}
	// err is set before done is closed.
	err error
}

// change runs work as a workspace's next transition, and waits for it. The end of ctx ends only the wait.
func (m *Manager) change(ctx context.Context, w *Workspace, work func(context.Context) error) error {
	return m.preempt(ctx, w, nil, work)
}

// preempt is change, which first aborts any transition in its way with cause, unless that is nil.
func (m *Manager) preempt(ctx context.Context, w *Workspace, cause error, work func(context.Context) error) error {
	for {
		t, own, err := m.beginOrFind(w, work)
		if err != nil {
			return err
		}
		if !own && cause != nil {
			t.abort(cause)
		}
		select {
		case <-t.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-m.ctx.Done():
			return problem.Closing()
		}
		if own {
			return t.err
		}
	}
}

// beginOrFind begins a transition, or returns the one that is under way.
func (m *Manager) beginOrFind(w *Workspace, work func(context.Context) error) (t *transition, own bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.Closing():
		return nil, false, problem.Closing()
	case w.deleted:
		return nil, false, errDeleted
	case w.transition != nil:
		return w.transition, false, nil
	}
	return m.begin(w, work), true, nil
}

// begin starts a transition of a workspace that has none. m.mu is held.
func (m *Manager) begin(w *Workspace, work func(context.Context) error) *transition {
	ctx, abort := context.WithCancelCause(m.ctx)
	t := &transition{abort: abort, done: make(chan struct{})}
	w.transition = t
	m.work.Go(func() {
		defer abort(nil)
		t.err = work(ctx)
		m.finish(w)
	})
	return t
}

// finish ends a workspace's transition. Timers leave a workspace alone during one, so they are set anew.
func (m *Manager) finish(w *Workspace) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(w.transition.done)
	w.transition = nil
	m.scheduleExpiry(w)
	m.scheduleDeletion(w)
}
