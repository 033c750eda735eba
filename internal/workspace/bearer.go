package workspace

import (
	"crypto/subtle"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

// Bearer is a Caller who has shown a token, for the length of one request.
type Bearer struct {
	*Caller
	Token TokenStatus
	Role  identity.Role
}

func errSignedOut() error {
	return refused("this token or sign-in is unknown, has expired or was removed; get another with `berth web` or `berth token add`")
}

func indexOfSecret(list []token, kind, secret string) int {
	hash := []byte(hashSecret(secret))
	return slices.IndexFunc(list, func(t token) bool { return subtle.ConstantTimeCompare([]byte(t.Hash), hash) == 1 && t.Kind == kind })
}

// Bear admits the holder of a token of the given kind. remote is their address. The error is for them to read.
func (c *Core) Bear(kind, secret, remote string) (*Bearer, error) {
	list := c.tokens.all()
	refusal := audit.Record{Kind: kind, Remote: remote, Reason: "no-valid-token"}
	if i := indexOfSecret(list, kind, secret); i >= 0 {
		bearer, err := c.holderOf(list[i], remote)
		if err == nil && !list[i].expired() {
			return bearer, nil
		}
		refusal.User, refusal.Key, refusal.Reason = list[i].User, "token:"+list[i].ID, "expired"
	}
	c.refusals.add(refusal)
	return nil, errSignedOut()
}

// holderOf returns whom a token stands for now.
//
// A browser acts with the key that asked for its link, so what it opens outlasts signing out, and ends with
// that key. Each request is a new login, which a key that has expired cannot make.
func (c *Core) holderOf(t token, remote string) (*Bearer, error) {
	record, o := audit.Record{User: t.User, Role: string(t.Role), Remote: remote}, t.Opener
	if o.At = time.Now(); t.Kind == APIToken {
		record.Role, o.Token = string(identity.Agent), t.ID
	}
	caller, err := c.callerOf(record, o)
	if err != nil {
		return nil, err
	}
	user, err := caller.user()
	if err == nil && !caller.OnHost() {
		_, err = c.withAccess(t.User)
	}
	if err != nil {
		return nil, err
	}
	if caller.role = user.Role; t.Kind == BrowserToken {
		err = caller.mayBrowse()
	}
	return &Bearer{caller, t.TokenStatus, user.Role}, err
}

// Hold makes a connection of a request that may last: it counts against the limits, is recorded,
// and its context ends when the token or the user's rights do. Call release when the request has ended.
func (b *Bearer) Hold() (login *Login, release func(), err error) {
	user, err := b.user()
	if err != nil {
		return nil, nil, err
	}
	login = &Login{held: b.Token.ID, forwards: map[string]int64{}, Caller: Caller{
		core: b.core, name: b.name, role: b.role, credential: b.credential, token: b.token, restrictions: b.restrictions,
		connection: session.NewID(), remote: b.remote,
	}}
	login.opened = login.record("connection.open", user)
	login.opened.Kind = b.Token.Kind
	if reason, err := b.core.admit(login, user); err != nil {
		if b.core.isClosing() {
			return nil, nil, &session.Cause{Reason: session.Disconnected, Message: errClosing().Error()}
		}
		if reason != "" {
			b.core.refusals.add(audit.Record{User: b.name, Key: b.keyName(), Kind: b.Token.Kind, Remote: b.remote, Reason: reason})
		}
		return nil, nil, err
	}
	stop := func() bool { return false }
	if expires := b.Token.Expires; expires != nil {
		stop = time.AfterFunc(time.Until(*expires), func() {
			login.end(&session.Cause{Reason: session.Revoked, Message: errSignedOut().Error()})
		}).Stop
	}
	return login, func() {
		stop()
		login.Close(session.Closed)
	}, nil
}
