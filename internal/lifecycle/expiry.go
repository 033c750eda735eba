package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/session"
)

// KeepAwake keeps a workspace from being idle, whether or not it runs now, until release is called.
// If used is set then, its idle time starts afresh. release is safe twice.
func (m *Manager) KeepAwake(name string) (release func(used bool)) {
	m.countAwake(name, 1)
	var once sync.Once
	return func(used bool) {
		once.Do(func() {
			if used {
				m.restartIdleTime(name)
			}
			m.countAwake(name, -1)
		})
	}
}

func (m *Manager) restartIdleTime(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.workspaces[name]; w != nil && w.run != nil {
		w.run.idleSince = time.Now()
	}
}

func (m *Manager) countAwake(name string, change int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.awake[name] += change
	if m.awake[name] == 0 {
		delete(m.awake, name)
	}
	if w := m.workspaces[name]; w != nil {
		m.scheduleExpiry(w)
	}
}

// deadlines returns when a run is due to stop for idleness and for age; zero means never. The manager's mutex is held.
func (r *Run) deadlines() (idle, lifetime time.Time) {
	name := r.Workspace.Name
	settings := r.m.Config().Workspace(name)
	if settings.IdleTimeout > 0 && len(r.leases) == 0 && r.m.awake[name] == 0 && !r.foreign {
		idle = r.idleSince.Add(settings.IdleTimeout)
	}
	if settings.MaxLifetime > 0 {
		lifetime = r.started.Add(settings.MaxLifetime)
	}
	return idle, lifetime
}

// Lifetime returns when the run reaches max_lifetime; zero means never.
func (r *Run) Lifetime() time.Time {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	_, lifetime := r.deadlines()
	return lifetime
}

// scheduleExpiry sets the timer that stops a workspace. m.mu is held.
func (m *Manager) scheduleExpiry(w *Workspace) {
	r := w.run
	if r == nil {
		return
	}
	stopTimer(r.expiry)
	idle, lifetime := r.deadlines()
	at := session.Earlier(r.nextLook(idle), lifetime)
	if isClosed(r.Container.Done()) {
		at = time.Now()
	}
	if !at.IsZero() {
		r.expiry = time.AfterFunc(time.Until(at), func() { m.expire(w) })
	}
}

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}

// expire begins to stop a container that has died or whose time is up.
func (m *Manager) expire(w *Workspace) {
	if r := m.Running(w); r != nil {
		r.lookForWork()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case w.transition != nil || m.Closing():
	case m.due(w) == nil:
		m.scheduleExpiry(w)
	default:
		m.begin(w, func(context.Context) error {
			m.stopIfDue(w)
			return nil
		})
	}
}

// stopIfDue is part of a transition. It decides and detaches in one step, so that no new lease is caught in an idle stop.
func (m *Manager) stopIfDue(w *Workspace) {
	var cause *session.Cause
	var end func() error
	m.locked(func() {
		cause = m.due(w)
		if cause != nil {
			end = m.detach(w, Ending{Cause: cause})
		}
	})
	if cause == nil {
		return
	}
	if cause.Reason == session.Lost || cause.Reason == session.OutOfMemory {
		m.Log.Warn("a container ended unexpectedly", "workspace", w.Name)
	}
	_ = end() // logged there
}

// due returns why a workspace's container must stop now, or nil. m.mu is held.
func (m *Manager) due(w *Workspace) *session.Cause {
	if w.run == nil {
		return nil
	}
	switch idle, lifetime := w.run.deadlines(); {
	case isClosed(w.run.Container.Done()):
		return session.ContainerLost(w.Name, w.run.Container.Loss())
	case passed(lifetime):
		return &session.Cause{Reason: session.Lifetime, Message: fmt.Sprintf(
			"%s reached its max_lifetime and was stopped; its files are kept, so connect again to go on", w.Name)}
	case passed(idle) && w.run.foundIdle():
		return &session.Cause{Reason: session.Idle}
	}
	return nil
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }
