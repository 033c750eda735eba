package registry

import (
	"maps"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/session"
)

// Revoke kills the sessions whose owners have lost the right to them, side by side. It also ends
// those that cannot outlive one of these connections, which are about to be ended with their causes.
func (r *Registry) Revoke(connections map[string]*session.Cause) {
	var ends sync.WaitGroup
	for _, e := range r.Live() {
		ends.Go(func() {
			r.enforce(e)
			if cause := connections[e.Owner.Connection()]; cause != nil && !e.Lasting {
				e.End(cause)
			}
		})
	}
	for _, open := range r.awaitingTakeOver() {
		if !r.Access.Settings().Backs(open) {
			ends.Go(func() {
				if err := r.Backend.KillSession(open.Workspace, open.Session); err != nil {
					r.Log.Error("cannot kill a revoked session", "session", open.Session, "error", err)
				}
			})
		}
	}
	ends.Wait()
}

func (r *Registry) awaitingTakeOver() []audit.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.inherited))
}

// enforce kills a session whose owner has lost the right to it. What an ended
// session left running, such as tmux, outlasts a change of keys, but not the user's access.
func (r *Registry) enforce(e *Entry) {
	_, err := e.Owner.User()
	if err == nil {
		return
	}
	if _, ended := e.Outcome(); ended && r.Access.Settings().CanEnter(e.User, e.Workspace) {
		return
	}
	if err := e.Kill(&session.Cause{Reason: session.Revoked, Message: err.Error()}); err != nil {
		r.Log.Error("cannot kill a revoked session", "session", e.ID, "error", err)
	}
}

// WithProcesses returns the entry that has what is left of a session's processes, or nil if none are left.
func (r *Registry) WithProcesses(id string) *Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.live[id]
}
