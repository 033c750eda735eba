package workspace

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/session"
)

// Attempt is someone at the door.
type Attempt struct {
	// Key is a fingerprint.
	Key string
	// Name is the login name as it came, which should name a workspace.
	Name string
	// Remote and Local are the two ends' addresses.
	Remote, Local string
}

// Login is a Caller with an open connection.
type Login struct {
	Caller
	ctx    context.Context
	cancel context.CancelCauseFunc
	opened audit.Record
	once   sync.Once
}

// KnowsKey reports whether a key may sign in. It has no effect, and does not
// look at the login name, so a stranger learns nothing about workspaces.
func (c *Core) KnowsKey(fingerprint string) bool {
	_, ok := c.current.Load().users.ByKey(fingerprint)
	return ok
}

// Stranger records an attempt that proved no known key.
func (c *Core) Stranger(a Attempt) {
	workspace, _ := names.Parse(a.Name)
	c.refusals.add(audit.Record{Key: a.Key, Remote: a.Remote, Workspace: workspace, Reason: "no-valid-key"})
}

// Connect admits someone who has proved that they hold a.Key. The error is for them to read.
func (c *Core) Connect(a Attempt) (*Login, error) {
	user, ok := c.current.Load().users.ByKey(a.Key)
	if !ok {
		c.Stranger(a)
		return nil, refused("your access was revoked; ask an operator")
	}
	workspace, err := names.Parse(a.Name)
	login := &Login{Caller: Caller{
		core: c, name: user.Name, role: user.Role, key: a.Key,
		workspace: workspace, connection: session.NewID(), remote: a.Remote, local: a.Local,
	}}
	login.opened = login.record("connection.open", user)

	var reason string
	if err != nil {
		reason, err = "bad-name", refused("the login name is the workspace, and %v", err)
	} else {
		reason, err = c.admit(login, user)
	}
	if reason != "" {
		r := login.opened
		r.Connection, r.Reason = "", reason
		c.refusals.add(r)
	}
	if err != nil {
		return nil, err
	}
	return login, nil
}

// admit registers a login. It returns a reason with the errors that the trail should have as a refusal.
func (c *Core) admit(login *Login, user identity.User) (reason string, err error) {
	limits := c.Config().Limits
	c.mu.Lock()
	defer c.mu.Unlock()
	// Checked under the lock, so that a revocation either refuses this login or finds it.
	if _, err := login.user(); err != nil {
		return "not-granted", err
	}
	own := 0
	for other := range c.logins {
		if other.name == login.name {
			own++
		}
	}
	switch {
	case c.closing:
		return "", errClosing()
	case len(c.logins) >= limits.Connections:
		return "limit", failed("the server already has %d connections (limits.connections); try again later", len(c.logins))
	case own >= limits.ConnectionsPerUser:
		return "limit", failed("%s already has %d connections (limits.connections_per_user); close some", login.name, own)
	}
	if err := c.trail.Append(login.opened, priority(user)); err != nil {
		return "", c.fault("record the login in the audit trail", login.workspace, err)
	}
	login.ctx, login.cancel = context.WithCancelCause(context.Background())
	c.logins[login] = true
	return "", nil
}

// Context ends with the login. Its cause is a *session.Cause.
func (l *Login) Context() context.Context { return l.ctx }

// Close is for the door to call when the connection has ended.
func (l *Login) Close(reason string) {
	l.end(&session.Cause{Reason: reason, Message: "the connection has ended"})
}

func (l *Login) end(cause *session.Cause) {
	l.once.Do(func() {
		l.core.owe(l.opened.Closing(cause.Reason))
		l.core.mu.Lock()
		delete(l.core.logins, l)
		l.core.mu.Unlock()
		l.cancel(cause)
	})
}

// revoke ends what the current settings no longer allow.
func (c *Core) revoke() {
	c.mu.Lock()
	entries := slices.Collect(maps.Values(c.sessions))
	logins := slices.Collect(maps.Keys(c.logins))
	c.mu.Unlock()

	for _, e := range entries {
		c.enforce(e)
	}
	for _, login := range logins {
		if _, err := login.user(); err != nil {
			login.end(&session.Cause{Reason: session.Revoked, Message: err.Error()})
		}
	}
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
