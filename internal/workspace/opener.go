package workspace

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
)

// opener is the credential in a session's note, by which the next daemon checks the right to it again.
type opener struct {
	Key    []byte     `json:"key,omitempty"`
	Token  string     `json:"token,omitempty"`
	Remote netip.Addr `json:"remote"`
	At     time.Time  `json:"at"`
}

func (c *Caller) asOpener() opener {
	o := opener{Token: c.token, Remote: c.credential.Remote, At: c.credential.At}
	if c.credential.Key != nil {
		o.Key = c.credential.Key.Marshal()
	}
	return o
}

// callerOf restores who opened a session. If their key or token no longer signs in, enforce sees to that.
func (c *Core) callerOf(r audit.Record, o opener) (*Caller, error) {
	caller := &Caller{
		core: c, name: r.User, role: identity.Role(r.Role), workspace: r.Workspace, connection: r.Connection, remote: r.Remote,
		credential: identity.Credential{Remote: o.Remote, At: o.At}, token: o.Token,
	}
	if caller.OnHost() || caller.token != "" {
		return caller, nil
	}
	var err error
	if caller.credential.Key, err = ssh.ParsePublicKey(o.Key); err != nil {
		return nil, errors.New("the opener's key is damaged")
	}
	grant, _ := c.current.Load().users.Authenticate(caller.credential)
	caller.restrictions = grant.Restrictions
	return caller, nil
}
