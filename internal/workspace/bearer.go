package workspace

import (
	"time"

	"github.com/berth-ssh/berth/internal/access"
)

// Bearer is someone who has shown a token, for the length of one request.
type Bearer struct {
	*access.Bearer
	Caller *Caller
}

// AuthenticateToken admits the holder of a token of the given kind. remote is their address. The error is for them to read.
func (c *Core) AuthenticateToken(kind, secret, remote string) (*Bearer, error) {
	bearer, err := c.access.AuthenticateToken(kind, secret, remote)
	if err != nil {
		return nil, err
	}
	return &Bearer{bearer, c.caller(bearer.Principal)}, nil
}

// LinkUser returns whom a link's code would sign in, or "".
func (c *Core) LinkUser(code string) string { return c.access.LinkUser(code) }

// SignIn trades a link's code for the secret of a browser's session.
func (c *Core) SignIn(code, remote string) (secret string, expires time.Time, err error) {
	return c.access.SignIn(code, remote)
}

// Hold makes a connection of a request that may last, and returns the caller on it. Close it when the request has ended.
func (b *Bearer) Hold() (*Caller, *access.Login, error) {
	connection, err := b.Bearer.Hold()
	if err != nil {
		return nil, nil, err
	}
	return b.Caller.core.caller(connection.Principal), connection, nil
}
