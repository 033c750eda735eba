package lifecycle

import (
	"fmt"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// noteStop keeps the record of a stop for the next login.
func (m *Manager) noteStop(w *Workspace, stop audit.Record) {
	if stop.Reason != session.StartFailed {
		m.locked(func() { w.progress.LastStop = state.Stop{Time: time.Now().UTC(), Reason: stop.Reason, By: stop.By} })
		m.work.Go(func() { _ = w.progressFile.Flush() }) // logged there
	}
}

// hearer tells a user's logins from their commands, so that an editor's command does not use up what they were to read.
type hearer struct {
	user  string
	login bool
}

// StopNotice says when and why the workspace stopped before this run, once. A command hears only of a stop that nobody asked for.
func (r *Run) StopNotice(user string, login bool) string {
	stop := r.previous
	if stop.Time.IsZero() || !login && stop.Reason == session.Closed {
		return ""
	}
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	if r.told[hearer{user, login}] {
		return ""
	}
	r.told[hearer{user, login}] = true
	var why string
	switch {
	case stop.Reason == session.Idle:
		why = "because it was idle (idle_timeout)"
	case stop.Reason == session.Lifetime:
		why = "because it reached its max_lifetime"
	case stop.Reason == session.Lost:
		why = "or before, because its container was killed or the host went down"
	case stop.Reason == session.OutOfMemory:
		why = "because it ran out of memory"
	case stop.By != "":
		why = "because " + access.Title(stop.By) + " stopped it"
	default:
		why = "because the server was shut down"
	}
	return fmt.Sprintf("%s stopped at %s %s; its processes and /tmp are gone, and its files are kept",
		r.Workspace.Name, stop.Time.Format(time.RFC3339), why)
}
