package workspace

import (
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/session"
)

// revoke ends what the current settings no longer allow.
func (c *Core) revoke() {
	c.mu.Lock()
	entries := slices.Collect(maps.Values(c.sessions))
	ended := map[*Login]error{}
	for login := range c.logins {
		if err := login.lostRight(); err != nil {
			ended[login] = err
		}
	}
	c.mu.Unlock()

	for _, e := range entries {
		c.enforce(e)
	}
	for login, err := range ended {
		cause := &session.Cause{Reason: session.Revoked, Message: err.Error()}
		// Over a lost right to forward, only the connection ends, and its sessions are told why.
		for _, e := range entries {
			if e.opener.connection == login.connection && !e.Lasting {
				e.End(cause)
			}
		}
		login.end(cause)
	}
}

// lostRight says why the login may not go on as it is. The core's mutex is held.
func (l *Login) lostRight() error {
	if l.held != "" && !l.core.tokens.has(l.held) {
		return errSignedOut()
	}
	for kind := range l.forwards {
		if _, err := l.mayForward(kind); err != nil {
			return err
		}
	}
	_, err := l.user()
	return err
}

// enforce kills a session whose opener has lost the right to it. What an ended
// session left running, such as tmux, outlasts a change of keys, but not the user's access.
func (c *Core) enforce(e *entry) {
	_, err := e.opener.user()
	if err == nil {
		return
	}
	if _, ended := e.Outcome(); ended {
		users := c.current.Load().users
		if user, ok := users.ByName(e.User); ok && users.Obstacle(user) == "" && user.MayUse(e.Workspace) {
			return
		}
	}
	if err := e.Kill(&session.Cause{Reason: session.Revoked, Message: err.Error()}); err != nil {
		c.log.Error("cannot kill a revoked session", "session", e.ID, "error", err)
	}
}
