package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// Stop ends a workspace's sessions and its container, also one that is starting or has not been taken over. Its files stay.
func (m *Manager) Stop(w *Workspace, cause *session.Cause) error {
	err := m.preempt(context.Background(), w, cause, func(context.Context) error { return m.stop(w, cause) })
	if errors.Is(err, errDeleted) {
		return NoWorkspace(w.Name)
	}
	return err
}

// NoWorkspace is the error for a name that is not in use.
func NoWorkspace(name string) error {
	return fmt.Errorf("there is no workspace %s; see `berth workspace list`", name)
}

// stop is part of a transition.
func (m *Manager) stop(w *Workspace, cause *session.Cause) error {
	if m.look(w).orphan != nil {
		return m.discard(w, cause)
	}
	var end func() error
	m.locked(func() { end = m.detach(w, Ending{Cause: cause}) })
	return end()
}

// detach takes a workspace's run away from it, so that no lease is given any more. It returns
// the slow rest of the stop, which is to be called without the lock. m.mu is held.
func (m *Manager) detach(w *Workspace, ending Ending) (rest func() error) {
	r := w.run
	if r == nil {
		return func() error { return nil }
	}
	stopped := audit.Record{Event: "workspace.stop", Workspace: w.Name, Reason: ending.Reason, By: ending.By}
	if ending.Reason == session.Closed { // to a session, that word would mean `berth close`
		ending.Cause = &session.Cause{Reason: session.WorkspaceStopped, By: ending.By, Message: ending.Message}
	}
	w.run, r.ending = nil, &ending
	r.cancel()
	stopTimer(r.expiry)
	var holders []func(Ending)
	for lease := range r.leases {
		if lease.onEnd != nil {
			holders = append(holders, lease.onEnd)
		}
	}
	return func() error {
		var told sync.WaitGroup
		for _, onEnd := range holders {
			told.Go(func() { onEnd(ending) })
		}
		told.Wait()
		if ending.GoesOn {
			r.Container.Release()
			m.Ended(r, true)
			return nil
		}
		err := r.Container.Stop()
		r.leased.Wait() // whatever used the container has failed by now
		m.Ended(r, false)
		m.Auditor.AuditDeferred(stopped)
		m.noteStop(w, stopped)
		if err != nil {
			return m.fault("remove all of the container of "+w.Name, w.Name, err)
		}
		return nil
	}
}

// Close begins the daemon's end, and aborts the transitions that are under way. It stops the containers, or with ending.GoesOn
// leaves them for the next daemon. It returns when the sessions have ended, except in a workspace that was in a transition.
func (m *Manager) Close(ending Ending) {
	m.locked(func() { m.cancel(problem.Closing()) }) // from here on, no transition begins
	var prompt sync.WaitGroup
	for _, w := range m.all() {
		switch now := m.look(w); {
		case now.transition != nil:
			m.work.Go(func() {
				<-now.transition.done
				m.shutDown(w, ending)
			})
		case now.run != nil || now.orphan != nil:
			prompt.Go(func() { m.shutDown(w, ending) })
		}
	}
	prompt.Wait()
}

func (m *Manager) shutDown(w *Workspace, ending Ending) {
	if !ending.GoesOn {
		_ = m.stop(w, ending.Cause) // logged there
		return
	}
	var leave func() error
	m.locked(func() { leave = m.detach(w, ending) })
	_ = leave() // only a stop can fail
}

// Wait returns when all that Close began or aborted is over.
func (m *Manager) Wait() { m.work.Wait() }
