package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// The kinds of token. Neither passes for the other.
const (
	// APIToken is a bearer token from `berth token add`.
	APIToken = "api"
	// BrowserToken is the cookie of a browser that has signed in.
	BrowserToken = "browser"
)

const (
	// maxTokens is per user and kind.
	maxTokens = 64
	// tokenPrefix lets a scanner for leaked secrets know one.
	tokenPrefix = "berth_"
)

// TokenStatus is a row of `berth token list`.
type TokenStatus struct {
	ID      string     `json:"id"`
	Kind    string     `json:"kind"`
	User    string     `json:"user"`
	Name    string     `json:"name"`
	Created time.Time  `json:"created"`
	Expires *time.Time `json:"expires"`
}

// token is as it is stored. The secret has 130 random bits, so a fast hash is enough.
type token struct {
	TokenStatus
	Hash string `json:"hash"`
	// Role and Proof are those of whoever asked for a browser's link.
	Role  identity.Role `json:"role,omitempty"`
	Proof Proof         `json:"opener,omitzero"`
}

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// issue completes a token, and returns its secret. A lifetime of 0 is for ever.
func (t *token) issue(lifetime time.Duration) (secret string) {
	secret = tokenPrefix + rand.Text()
	t.ID, t.Hash, t.Created = session.NewID(), hashSecret(secret), *session.Shown(time.Now())
	if lifetime > 0 {
		t.Expires = new(t.Created.Add(lifetime))
	}
	return secret
}

func (t token) expired() bool { return t.Expires != nil && !time.Now().Before(*t.Expires) }

func (t token) removal(by, reason string) audit.Record {
	r := audit.Record{Event: "token.remove", User: t.User, Key: "token:" + t.ID, Kind: t.Kind, By: by, Reason: reason}
	if t.Kind == BrowserToken { // which its sign-in names as a connection
		r.Event, r.Key, r.Connection = "web.signout", "", t.ID
	}
	return r
}

func (s *Settings) hasToken(id string) bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool { return t.ID == id })
}

func tokensOf(list []token, user, kind string) []token {
	return slices.DeleteFunc(slices.Clone(list), func(t token) bool { return t.User != user || t.Kind != kind })
}

// storeToken adds a token, if check has nothing against it. Nobody has its secret until this has succeeded.
func (a *Access) storeToken(t token, check func(*Settings) error) error {
	if err := a.update(func(s *Settings) error {
		err := check(s)
		s.tokens = append(slices.Clip(s.tokens), t)
		return err
	}); err != nil {
		return err
	}
	if err := a.tokenFile.Flush(); err != nil {
		a.takeTokens(func(other token) bool { return other.ID == t.ID })
		return problem.Fault(a.log, "store the token", "", err)
	}
	return nil
}

// takeTokens takes those that match out of the settings.
func (a *Access) takeTokens(matches func(token) bool) {
	_ = a.update(func(s *Settings) error {
		s.tokens = slices.DeleteFunc(slices.Clone(s.tokens), matches)
		return nil
	})
}

// dropTokens voids each token for which why gives a reason, whether or not the disk takes the change.
// Before it waits for the disk, it ends everything that has lost its right.
func (a *Access) dropTokens(by string, why func(token) string) (dropped int, err error) {
	var records []audit.Record
	a.takeTokens(func(t token) bool {
		reason := why(t)
		if reason != "" {
			records = append(records, t.removal(by, reason))
		}
		return reason != ""
	})
	a.revoke()
	if len(records) == 0 {
		return 0, nil
	}
	for _, r := range records {
		a.auditor.AuditDeferred(r)
	}
	if err := a.tokenFile.Flush(); err != nil {
		return len(records), problem.Fault(a.log, "store that a token is void, so it would work again after a restart", "", err)
	}
	return len(records), nil
}

func (a *Access) dropToken(id, by, reason string) (dropped bool, err error) {
	n, err := a.dropTokens(by, func(t token) string {
		if t.ID == id {
			return reason
		}
		return ""
	})
	return n > 0, err
}

// voidness is the reason why a token is good for nothing any more, or "".
func (a *Access) voidness(t token) string {
	if _, err := a.holderOf(t, ""); err != nil {
		return session.Revoked
	}
	// The sessions of an API token outlast its expiry, as those of a key do, and need its record.
	if t.expired() && t.Kind == BrowserToken {
		return session.Lifetime
	}
	return ""
}

// AddToken makes an API token with a user's rights, and returns its secret, which is not stored. A lifetime of 0 is for ever.
func (p *Principal) AddToken(user, name string, lifetime time.Duration) (status TokenStatus, secret string, err error) {
	if err := p.mayManageTokens(); err != nil {
		return status, "", err
	}
	user, err = names.Parse(user)
	if err != nil {
		return status, "", err
	}
	t := token{TokenStatus: TokenStatus{Kind: APIToken, User: user, Name: name}}
	secret = t.issue(lifetime)
	if err := p.access.storeToken(t, func(s *Settings) error {
		if _, err := s.withAccess(user); err != nil {
			return err
		}
		if len(tokensOf(s.tokens, user, APIToken)) >= maxTokens {
			return problem.Failed("%s already has %d tokens; remove one with `berth token remove ID`", user, maxTokens)
		}
		return session.CheckName(name)
	}); err != nil {
		return status, "", err
	}
	p.access.auditor.AuditDeferred(audit.Record{Event: "token.add", User: user, Key: "token:" + t.ID, Kind: t.Kind, By: p.name})
	return t.TokenStatus, secret, nil
}

// Tokens lists the API's tokens and the browsers that are signed in, oldest first.
func (p *Principal) Tokens() (rows []TokenStatus, err error) {
	if err := p.mayManageTokens(); err != nil {
		return nil, err
	}
	for _, t := range p.access.Settings().tokens {
		if p.access.voidness(t) == "" {
			rows = append(rows, t.TokenStatus)
		}
	}
	return rows, nil
}

// RemoveToken voids an API token and ends the sessions that it opened, or signs a browser out.
func (p *Principal) RemoveToken(id string) error {
	if err := p.mayManageTokens(); err != nil {
		return err
	}
	if strings.HasPrefix(id, tokenPrefix) { // the message below would repeat the secret
		return errors.New("this is a token itself; give its ID, which `berth token list` shows")
	}
	dropped, err := p.access.dropToken(strings.ToLower(id), p.name, session.Revoked)
	if !dropped {
		return fmt.Errorf("there is no token %.40q; see `berth token list`", id)
	}
	return err
}
