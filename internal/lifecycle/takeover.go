package lifecycle

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// takeOverPatience is how long the daemon's start waits while no takeover finishes. The slow ones then go on beside everything else.
	takeOverPatience = time.Second
	// The pause after a failed attempt grows from firstRetry to lastRetry.
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

var errNoAnswer = errors.New("its container has not answered yet")

// TakeOver adopts the containers that an earlier daemon left, side by side, and closes the records of those that have gone.
func (m *Manager) TakeOver() {
	orphans := map[string]bool{}
	for _, name := range m.Backend.Orphans() {
		if m.Find(name) != nil {
			orphans[name] = true
			continue
		}
		m.Log.Warn("removing a container whose workspace has gone from the state directory", "workspace", name)
		if err := m.Backend.Discard(name); err != nil {
			m.Log.Error("cannot remove the container", "workspace", name, "error", err)
		}
	}
	names := slices.Concat(m.Backend.Names(), m.Auditor.InheritedWorkspaces())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" && !orphans[name] {
			m.closeInherited(name)
		}
	}

	finished := make(chan struct{}, len(orphans))
	for _, w := range m.all() {
		if orphans[w.Name] {
			m.beginTakeOver(w, finished)
		} else {
			m.reschedule(w)
		}
	}
	for range orphans {
		select {
		case <-finished:
		case <-time.After(takeOverPatience):
			return
		}
	}
}

func (m *Manager) beginTakeOver(w *Workspace, finished chan<- struct{}) {
	if len(m.Auditor.Inherited(w.Name, "workspace.start")) == 0 { // the trail was moved away
		m.Auditor.AuditDeferred(audit.Record{Event: "workspace.start", Workspace: w.Name})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	w.orphan = errNoAnswer
	m.begin(w, func(ctx context.Context) error {
		m.takeOver(ctx, w)
		finished <- struct{}{}
		return nil
	})
}

// takeOver is a transition. It tries until the container is adopted or known to be dead, or until it is aborted.
func (m *Manager) takeOver(ctx context.Context, w *Workspace) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err := m.adopt(ctx, w)
		switch {
		case err == nil:
			return
		case errors.Is(err, backend.ErrDead):
			m.Log.Warn("removed what was left of a container", "workspace", w.Name, "error", err)
			m.orphanGone(w, &session.Cause{Reason: session.Lost})
			return
		case ctx.Err() != nil:
			return
		case pause == firstRetry:
			m.Log.Warn("cannot take a workspace over yet; it goes on running, and berth keeps trying", "workspace", w.Name, "error", err)
		}
		m.locked(func() { w.orphan = briefly(err) })
		// The pauses differ, so that containers which compete for descriptors do not fail together each time.
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return
		}
	}
}

// briefly leaves out the host's paths, which the log has.
func briefly(err error) error {
	if errors.Is(err, syscall.EMFILE) {
		return errors.New("the server has too few file descriptors, so an operator must raise its limit")
	}
	return errors.New("an operator finds the cause in the server's log")
}

func (m *Manager) adopt(ctx context.Context, w *Workspace) error {
	box, err := m.Backend.Adopt(ctx, w.Name)
	if err != nil {
		return err
	}
	run := m.newRun(w, box)
	if err := m.Hooks.TakeOver(w.Name, run); err != nil {
		run.cancel()
		return err
	}
	if run.foreign {
		m.Log.Warn("cannot adopt a workspace that another version of berth started, and left it running; "+
			"`berth workspace stop` ends it", "workspace", w.Name)
	}
	m.publish(run)
	_ = run.network.Flush() // logged there
	return nil
}

// discard is stop for a container that has not been taken over.
func (m *Manager) discard(w *Workspace, cause *session.Cause) error {
	if err := m.Backend.Discard(w.Name); err != nil {
		return m.fault("remove the container of "+w.Name, w.Name, err)
	}
	m.orphanGone(w, cause)
	return nil
}

func (m *Manager) orphanGone(w *Workspace, cause *session.Cause) {
	_ = m.Hooks.TakeOver(w.Name, nil) // only a run can fail
	stopped := audit.Record{Event: "workspace.stop", Workspace: w.Name, Reason: cause.Reason, By: cause.By}
	m.Auditor.AuditDeferred(stopped)
	m.noteStop(w, stopped)
	m.locked(func() { w.orphan = nil })
}

// closeInherited closes the records of a workspace that has no container.
func (m *Manager) closeInherited(name string) {
	_ = m.Hooks.TakeOver(name, nil) // only a run can fail
	for _, r := range m.Auditor.Inherited(name, "workspace.start") {
		stopped := r.Closing(session.Lost)
		m.Auditor.AuditDeferred(stopped)
		if w := m.Find(name); w != nil {
			m.noteStop(w, stopped)
		}
	}
}

// awaitTakeOver waits a while for a workspace that is still being taken over.
func (m *Manager) awaitTakeOver(ctx context.Context, w *Workspace) error {
	now := m.look(w)
	if now.orphan == nil || now.transition == nil {
		return nil
	}
	select {
	case <-now.transition.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(orphanPatience):
	}
	if why := m.look(w).orphan; why != nil {
		return errOrphan(w.Name, why)
	}
	return nil
}

func errOrphan(name string, why error) error {
	return problem.Failed("%s still runs, but has not been taken over from the last daemon (%v); "+
		"berth keeps trying, so try again later, or end it with `berth workspace stop %[1]s`", name, why)
}
