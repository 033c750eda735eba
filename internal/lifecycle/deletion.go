package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// The time that counts toward delete_after is stored this many times on the way, but at most
	// once a minute. A crash loses the rest, which only keeps the files longer.
	countdownSteps = 32
	countdownPause = time.Minute
	// maxChores keeps ten thousand countdowns from taking the disk away from everyone else.
	maxChores = 2
)

// countdown is a stopped workspace's way to delete_after. Only time in which a daemon
// ran counts, so that no outage or change of the clock erases files.
type countdown struct {
	// since is up to when Progress.Stopped counts, on the monotonic clock; zero while nothing is counted.
	since time.Time
	timer *time.Timer
	// notBefore paces the attempts while the disk refuses them.
	notBefore time.Time
}

// count brings a workspace's stopped time up to now, and returns what is left of it. m.mu is held.
func (m *Manager) count(w *Workspace) (left time.Duration, counting bool) {
	limit, now := m.Config().Workspace(w.Name).Setup.DeleteAfter, time.Now()
	stopped := w.made && !w.deleted && w.run == nil && w.orphan == nil && w.record.Damage == ""
	switch {
	case limit != w.progress.DeleteAfter || w.run != nil:
		w.progress.DeleteAfter, w.progress.Stopped = limit, 0
	case !w.countdown.since.IsZero():
		w.progress.Stopped += now.Sub(w.countdown.since)
	}
	w.countdown.since = time.Time{}
	if !stopped || limit == 0 {
		return 0, false
	}
	w.countdown.since = now
	return limit - w.progress.Stopped, true
}

// scheduleDeletion sets the timer for the countdown's next step. m.mu is held.
func (m *Manager) scheduleDeletion(w *Workspace) {
	stopTimer(w.countdown.timer)
	left, counting := m.count(w)
	delay := min(left, max(w.progress.DeleteAfter/countdownSteps, countdownPause))
	switch {
	case w.deleted || m.Closing():
		return
	case w.stored != nil && w.stored.Stopped > w.progress.Stopped: // the count has started again, and the disk must learn that
		delay = 0
	case !counting:
		return
	}
	w.countdown.timer = time.AfterFunc(max(delay, time.Until(w.countdown.notBefore)), func() { m.step(w) })
}

// step deletes a workspace whose time is up, and otherwise stores the time that has been counted.
func (m *Manager) step(w *Workspace) {
	select {
	case m.chores <- struct{}{}:
		defer func() { <-m.chores }()
	case <-m.ctx.Done():
		return
	}
	var err error
	if t := m.beginDueDeletion(w); t == nil {
		err = w.progressFile.Flush()
	} else {
		<-t.done
		err = t.err
		if err == nil {
			_ = m.purge(w) // logged there
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		w.countdown.notBefore = time.Now().Add(countdownPause)
	}
	if w.transition == nil { // or else its end does this
		m.scheduleDeletion(w)
	}
}

// beginDueDeletion returns nil unless the workspace's time is up, and nothing else is being done to it.
func (m *Manager) beginDueDeletion(w *Workspace) *transition {
	m.mu.Lock()
	defer m.mu.Unlock()
	if left, counting := m.count(w); !counting || left > 0 || w.transition != nil || m.Closing() {
		return nil
	}
	return m.begin(w, func(context.Context) error { return m.delete(w, audit.Record{Reason: "delete-after"}) })
}

// StoreCountdowns stores the time that has been counted toward each deletion, as far as it gets before ctx ends.
func (m *Manager) StoreCountdowns(ctx context.Context) {
	for _, w := range m.all() {
		counting := false
		m.locked(func() {
			stopTimer(w.countdown.timer)
			_, counting = m.count(w)
		})
		if counting && ctx.Err() == nil {
			_ = w.progressFile.Flush() // logged there
		}
	}
}

// Delete stops a workspace and removes its files. Its name is free again before the files are gone.
func (m *Manager) Delete(w *Workspace, cause *session.Cause) error {
	err := m.preempt(context.Background(), w, cause, func(context.Context) error {
		if err := m.stop(w, cause); err != nil {
			return err
		}
		return m.delete(w, audit.Record{By: cause.By})
	})
	if errors.Is(err, errDeleted) {
		return NoWorkspace(w.Name)
	}
	if err != nil {
		return err
	}
	return m.purge(w)
}

// delete is part of a transition. It frees the name of a stopped workspace. Call purge after the transition.
func (m *Manager) delete(w *Workspace, record audit.Record) error {
	// No write of this workspace's progress may reach the next one of its name.
	m.locked(func() { w.leaving = true })
	_ = w.progressFile.Flush()
	remove, err := m.Backend.Delete(w.Name)
	if err != nil {
		m.locked(func() { w.leaving = false })
		return m.fault("delete "+w.Name, w.Name, err)
	}
	m.Deleted(w.Name)
	record.Event, record.Workspace = "workspace.delete", w.Name
	m.Auditor.AuditDeferred(record)
	m.locked(func() { w.removeFiles = remove })
	m.forget(w)
	return nil
}

// purge removes the files of a deleted workspace.
func (m *Manager) purge(w *Workspace) error {
	switch err := m.look(w).removeFiles(m.ctx); {
	case err == nil:
		return nil
	case m.Closing():
		return problem.Failed("%s is deleted, and the server is stopping; it removes the rest of the files when it is back", w.Name)
	default:
		return m.fault("remove all the files of "+w.Name, w.Name, err)
	}
}
