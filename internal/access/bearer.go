package access

import (
	"context"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// Bearer is a Principal who has shown a token, for the length of one request.
type Bearer struct {
	*Principal
	Token TokenStatus
	Role  identity.Role
}

func errSignedOut() error {
	return problem.Refused("this token or sign-in is unknown, has expired or was removed; get another with `berth web` or `berth token add`")
}

func indexOfSecret(list []token, kind, secret string) int {
	hash := []byte(hashSecret(secret))
	return slices.IndexFunc(list, func(t token) bool { return subtle.ConstantTimeCompare([]byte(t.Hash), hash) == 1 && t.Kind == kind })
}

// AuthenticateToken admits the holder of a token of the given kind. remote is their address. The error is for them to read.
func (a *Access) AuthenticateToken(kind, secret, remote string) (*Bearer, error) {
	list := a.Settings().tokens
	refusal := audit.Record{Kind: kind, Remote: remote, Reason: "no-valid-token"}
	if i := indexOfSecret(list, kind, secret); i >= 0 {
		bearer, err := a.holderOf(list[i], remote)
		if err == nil && !list[i].expired() {
			return bearer, nil
		}
		refusal.User, refusal.Key, refusal.Reason = list[i].User, "token:"+list[i].ID, "expired"
	}
	a.auditor.AuditRefusedLogin(refusal)
	return nil, errSignedOut()
}

// holderOf returns whom a token stands for now.
//
// A browser acts with the key that asked for its link, so what it opens outlasts signing out, and ends with
// that key. Each request is a new login, which a key that has expired cannot make.
func (a *Access) holderOf(t token, remote string) (*Bearer, error) {
	record, proof := audit.Record{User: t.User, Role: string(t.Role), Remote: remote}, t.Proof
	proof.At = time.Now()
	if t.Kind == APIToken {
		record.Role, proof.Token = string(identity.Agent), t.ID
	}
	p, err := a.Restore(record, proof)
	if err != nil {
		return nil, err
	}
	user, err := p.User()
	if err == nil && !p.OnHost() {
		_, err = a.Settings().withAccess(t.User)
	}
	if err != nil {
		return nil, err
	}
	p.role = user.Role
	if t.Kind == BrowserToken {
		err = p.mayBrowse()
	}
	return &Bearer{p, t.TokenStatus, user.Role}, err
}

// Hold makes a connection of a request that may last: it counts against the limits, is recorded,
// and its context ends when the token or the user's rights do. Close it when the request has ended.
func (b *Bearer) Hold() (*Login, error) {
	login := newLogin(b.claims)
	login.heldBy, login.opened.Kind = b.Token.ID, b.Token.Kind
	err := login.admit(func(reason string) audit.Record {
		return audit.Record{User: b.name, Key: b.keyName(), Kind: b.Token.Kind, Remote: b.remote, Reason: reason}
	})
	switch {
	case err != nil && b.access.logins.isClosing():
		return nil, &session.Cause{Reason: session.Disconnected, Message: problem.Closing().Error()}
	case err != nil:
		return nil, err
	case b.Token.Expires != nil:
		expiry := time.AfterFunc(time.Until(*b.Token.Expires), func() {
			login.end(&session.Cause{Reason: session.Revoked, Message: errSignedOut().Error()})
		})
		context.AfterFunc(login.ctx, func() { expiry.Stop() })
	}
	return login, nil
}
