package workspace

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/session"
)

// Attempt is someone at the door.
type Attempt struct {
	// Key is a public key or a certificate; nil if none was offered.
	Key ssh.PublicKey
	// Name is the login name as it came, which should name a workspace.
	Name string
	// Remote and Local are the two ends' addresses.
	Remote, Local string
}

func (a Attempt) credential() identity.Credential {
	remote, _ := netip.ParseAddrPort(a.Remote)
	return identity.Credential{Key: a.Key, Remote: remote.Addr(), At: time.Now()}
}

// refusal starts the record of a refused attempt.
func (a Attempt) refusal(reason string) audit.Record {
	workspace, _ := names.Parse(a.Name)
	return audit.Record{Key: a.credential().Fingerprint(), Remote: a.Remote, Workspace: workspace, Reason: reason}
}

// Login is a Caller with an open connection.
type Login struct {
	Caller
	ctx    context.Context
	cancel context.CancelCauseFunc
	opened audit.Record
	// held is the ID of the token or browser's session behind a login of the web door.
	held string

	// The core's mutex guards these.
	forwards map[string]int64 // how many of each kind
	awake    bool
}

// Recognizes reports whether a key's signature is worth asking for, and whether
// a security key may make it without a touch. It has no effect, and does not look
// at the login name, so a stranger learns nothing about workspaces.
func (c *Core) Recognizes(a Attempt) (known, noTouch bool) {
	grant, err := c.current.Load().users.Authenticate(a.credential())
	return !errors.Is(err, identity.ErrUnknownKey), grant.Restrictions.NoTouch
}

// Stranger records an attempt that proved no known key.
func (c *Core) Stranger(a Attempt) { c.refusals.add(a.refusal("no-valid-key")) }

// Connect admits someone who has proved that they hold a.Key. The error is for
// them to read. An *Error refuses the user; any other refuses only this key.
func (c *Core) Connect(a Attempt) (*Login, error) {
	credential := a.credential()
	grant, err := c.current.Load().users.Authenticate(credential)
	if denial := new(identity.Denial); errors.As(err, &denial) {
		r := a.refusal(denial.Reason)
		r.User = denial.User
		c.refusals.add(r)
	} else if err != nil {
		c.Stranger(a)
	}
	if err != nil {
		return nil, err
	}
	user := grant.User
	workspace, err := names.Parse(a.Name)
	login := &Login{forwards: map[string]int64{}, Caller: Caller{
		core: c, name: user.Name, role: user.Role, credential: credential, restrictions: grant.Restrictions,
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
		r := a.refusal(reason)
		r.User, r.Role = user.Name, string(user.Role)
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
	if err := login.lostRight(); err != nil {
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
	_, err = login.mayForward(localForward)
	login.keepAwake(err == nil && login.held == "")
	return "", nil
}

// Context ends with the login. Its cause is a *session.Cause.
func (l *Login) Context() context.Context { return l.ctx }

// MayUseTerminal reports whether the key allows a PTY.
func (l *Login) MayUseTerminal() bool { return !l.restrictions.NoPTY }

// Requested is for the door to call with each request for a session or one of berth's
// own commands. It returns what is to be done: a forced command takes the request's place.
func (l *Login) Requested(request Request) Request {
	l.core.mu.Lock()
	l.keepAwake(l.core.logins[l] && l.forwarded())
	l.core.mu.Unlock()
	return l.force(request)
}

// Close is for the door to call when the connection has ended.
func (l *Login) Close(reason string) {
	if _, err := l.user(); err != nil { // the client left as soon as its session was killed
		reason = session.Revoked
	}
	l.end(&session.Cause{Reason: reason, Message: "the connection has ended"})
}

func (l *Login) end(cause *session.Cause) {
	l.core.mu.Lock()
	defer l.core.mu.Unlock()
	if l.core.logins[l] {
		delete(l.core.logins, l)
		l.closeForwards(cause.Reason)
		l.core.owe(l.opened.Closing(cause.Reason))
		l.cancel(cause)
	}
}
