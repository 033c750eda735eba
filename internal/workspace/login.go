package workspace

import (
	"context"
	"maps"
	"sync"

	"github.com/berth-ssh/berth/internal/access"
)

// Login is a Caller with an open SSH connection.
type Login struct {
	*Caller
	connection *access.Login

	// The login keeps its workspace from being idle until its first request, since `ssh -N -L` is silent from
	// the start. It does so again from its first forward to its end, since an `ssh -L` is silent between uses.
	requested func(used bool)
	forwarded sync.Once
}

// Recognizes reports whether a key's signature is worth asking for, and whether a security key may make it without a touch.
func (c *Core) Recognizes(a access.Attempt) (known, noTouch bool) { return c.access.Recognizes(a) }

// Stranger records an attempt that proved no known key.
func (c *Core) Stranger(a access.Attempt) { c.access.Stranger(a) }

// Connect admits someone who has proved that they hold a.Key. The error is for
// them to read. A *problem.Error refuses the user; any other refuses only this key.
func (c *Core) Connect(a access.Attempt) (*Login, error) {
	connection, err := c.access.Connect(a)
	if err != nil {
		return nil, err
	}
	l := &Login{Caller: c.caller(connection.Principal), connection: connection, requested: func(bool) {}}
	if _, err := l.MayForward(access.LocalForward); err == nil {
		l.requested = l.keepAwake(false)
	}
	return l, nil
}

// keepAwake lasts until the login ends, or until release is called. If used is set, the idle time starts afresh at the login's end.
func (l *Login) keepAwake(used bool) (release func(used bool)) {
	release = l.core.lifecycle.KeepAwake(l.Workspace())
	context.AfterFunc(l.Context(), func() { release(used) })
	return release
}

// Context ends with the login. Its cause is a *session.Cause.
func (l *Login) Context() context.Context { return l.connection.Context() }

// Close is for the door to call when the connection has ended.
func (l *Login) Close(reason string) { l.connection.Close(reason) }

// MayUseTerminal reports whether the key allows a PTY.
func (l *Login) MayUseTerminal() bool { return !l.Restrictions().NoPTY }

// Requested is for the door to call with each request for a session or one of berth's own commands. It returns what is to be done.
//
// A key's forced command takes the request's place here, and nowhere else: what a forced `berth mcp` starts is not forced again.
// As in OpenSSH, the command finds what was asked for in SSH_ORIGINAL_COMMAND, and "internal-sftp" means SFTP.
func (l *Login) Requested(request Request) Request {
	const internalSFTP = "internal-sftp"
	l.requested(false)
	command := l.Restrictions().Command
	if command == nil {
		return request
	}
	forced := Request{Command: *command, SFTP: *command == internalSFTP, Env: map[string]string{}}
	maps.Copy(forced.Env, request.Env)
	if request.SFTP {
		request.Command = internalSFTP
	}
	if !request.Shell {
		forced.Env["SSH_ORIGINAL_COMMAND"] = request.Command
	}
	return forced
}
