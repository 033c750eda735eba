package access

import (
	"maps"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// logins are the open connections.
type logins struct {
	// closing is closed when the daemon stops.
	closing chan struct{}

	mu  sync.Mutex
	all map[*Login]bool
}

// add returns a reason with the errors that the trail should have as a refusal.
func (ls *logins) add(login *Login) (reason string, err error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	// Checked under the lock, so that a revocation either refuses this login or finds it.
	if err := login.lostRight(); err != nil {
		return "not-granted", err
	}
	own := 0
	for other := range ls.all {
		if other.name == login.name {
			own++
		}
	}
	switch limits := login.access.Config().Limits; {
	case ls.isClosing():
		return "", problem.Closing()
	case len(ls.all) >= limits.Connections:
		return "limit", problem.Failed("the server already has %d connections (limits.connections); try again later", len(ls.all))
	case own >= limits.ConnectionsPerUser:
		return "limit", problem.Failed("%s already has %d connections (limits.connections_per_user); close some", login.name, own)
	}
	ls.all[login] = true
	return "", nil
}

func (ls *logins) remove(login *Login) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.all, login)
}

func (ls *logins) list() []*Login {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Collect(maps.Keys(ls.all))
}

func (ls *logins) isClosing() bool {
	select {
	case <-ls.closing:
		return true
	default:
		return false
	}
}

// Connections counts the open ones.
func (a *Access) Connections() int { return len(a.logins.list()) }

// CloseInherited records the end of the connections that the last daemon left open.
func (a *Access) CloseInherited() {
	for _, workspace := range a.auditor.InheritedWorkspaces() {
		for _, r := range a.auditor.Inherited(workspace, "forward.open", "connection.open") {
			a.auditor.AuditDeferred(r.Closing(session.Lost))
		}
	}
}

// RefuseLogins is the first step of the daemon's end. Call it once.
func (a *Access) RefuseLogins() { close(a.logins.closing) }

// EndLogins ends every connection.
func (a *Access) EndLogins(cause *session.Cause) {
	var ends sync.WaitGroup
	for _, login := range a.logins.list() {
		ends.Go(func() { login.end(cause) })
	}
	ends.Wait()
}
