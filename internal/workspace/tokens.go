package workspace

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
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
	// Role and Opener are those of whoever asked for a browser's link.
	Role   identity.Role `json:"role,omitempty"`
	Opener opener        `json:"opener,omitzero"`
}

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// issue completes a token, and returns its secret. A lifetime of 0 is for ever.
func (t *token) issue(lifetime time.Duration) (secret string) {
	secret = tokenPrefix + rand.Text()
	t.ID, t.Hash, t.Created = session.NewID(), hashSecret(secret), *shown(time.Now())
	if lifetime > 0 {
		t.Expires = new(t.Created.Add(lifetime))
	}
	return secret
}

func (t token) expired() bool { return t.Expires != nil && !time.Now().Before(*t.Expires) }

func (t token) record(event, by, reason string) audit.Record {
	return audit.Record{Event: event, User: t.User, Key: "token:" + t.ID, Kind: t.Kind, By: by, Reason: reason}
}

// tokens are the API's tokens and the browsers' sessions.
type tokens struct {
	// list is replaced whole, with the core's changes lock held, so that rights can be checked under any lock.
	list atomic.Pointer[[]token]

	mu sync.Mutex
	// links are the sign-in links that are still unused, oldest first. They do not outlive the daemon.
	links []token
}

func (t *tokens) all() []token { return *t.list.Load() }

func (t *tokens) has(id string) bool {
	return slices.ContainsFunc(t.all(), func(t token) bool { return t.ID == id })
}

func (c *Core) loadTokens() error {
	var list []token
	c.tokens.list.Store(&list)
	return c.dir.ReadTokens(&list)
}

// keepToken stores a new token. c.changes is held.
func (c *Core) keepToken(t token) error {
	list := append(slices.Clone(c.tokens.all()), t)
	if err := c.dir.WriteTokens(list); err != nil {
		return c.fault("store the token", "", err)
	}
	c.tokens.list.Store(&list)
	return nil
}

// dropTokens removes each token for which why gives a reason, whether or not the disk takes the change. c.changes is held.
func (c *Core) dropTokens(by string, why func(token) string) (dropped int, err error) {
	kept := []token{}
	for _, t := range c.tokens.all() {
		reason := why(t)
		if reason == "" {
			kept = append(kept, t)
			continue
		}
		record := t.record("token.remove", by, reason)
		if t.Kind == BrowserToken { // which its sign-in names as a connection
			record.Event, record.Key, record.Connection = "web.signout", "", t.ID
		}
		dropped++
		c.owe(record)
	}
	if dropped == 0 {
		return 0, nil
	}
	c.tokens.list.Store(&kept)
	if err := c.dir.WriteTokens(kept); err != nil {
		return dropped, c.fault("store that a token is void, so it would work again after a restart", "", err)
	}
	return dropped, nil
}

// voidTokens drops the tokens of users who have lost their access. c.changes is held, or the daemon is starting.
func (c *Core) voidTokens() {
	c.tokens.mu.Lock()
	c.tokens.links = slices.DeleteFunc(c.tokens.links, func(link token) bool { return c.voidness(link) != "" })
	c.tokens.mu.Unlock()
	_, _ = c.dropTokens("", c.voidness) // logged there
}

// voidness is the reason why a token is good for nothing any more, or "".
func (c *Core) voidness(t token) string {
	if _, err := c.holderOf(t, ""); err != nil {
		return session.Revoked
	}
	// The sessions of an API token outlast its expiry, as those of a key do, and need its record.
	if t.expired() && t.Kind == BrowserToken {
		return session.Lifetime
	}
	return ""
}

// withAccess finds a user who can reach something.
func (c *Core) withAccess(name string) (identity.User, error) {
	users := c.current.Load().users
	user, known := users.ByName(name)
	if !known {
		return user, fmt.Errorf("there is no user %s; see `berth user list`", name)
	}
	if obstacle := users.Obstacle(user); obstacle != "" {
		return user, fmt.Errorf("%s has no access: %s; mend that first", name, obstacle)
	}
	return user, nil
}

// tokenUser is user for a caller who came with an API token.
func (c *Caller) tokenUser() (identity.User, error) {
	user, err := c.core.withAccess(c.name)
	switch {
	case err != nil || !c.core.tokens.has(c.token):
		return identity.User{}, errRevoked()
	case !user.Role.AtLeast(c.role):
		return identity.User{}, errDemoted(user)
	}
	return user, c.mayStay(user)
}

// MayManageTokens returns the refusal that any of the methods on tokens would give this caller.
func (c *Caller) MayManageTokens() error {
	_, err := c.require(identity.Operator, "see or change tokens")
	return err
}

// AddToken makes an API token with a user's rights, and returns its secret, which is not kept. A lifetime of 0 is for ever.
func (c *Caller) AddToken(user, name string, lifetime time.Duration) (status TokenStatus, secret string, err error) {
	core := c.core
	core.changes.Lock()
	defer core.changes.Unlock()
	if err := c.MayManageTokens(); err != nil {
		return status, "", err
	}
	if user, err = names.Parse(user); err == nil {
		_, err = core.withAccess(user)
	}
	if err == nil {
		err = checkLabel(name)
	}
	switch {
	case err != nil:
		return status, "", err
	case len(tokensOf(core.tokens.all(), user, APIToken)) >= maxTokens:
		return status, "", failed("%s already has %d tokens; remove one with `berth token remove ID`", user, maxTokens)
	}
	t := token{TokenStatus: TokenStatus{Kind: APIToken, User: user, Name: name}}
	secret = t.issue(lifetime)
	if err := core.keepToken(t); err != nil {
		return status, "", err
	}
	core.owe(t.record("token.add", c.name, ""))
	return t.TokenStatus, secret, nil
}

func tokensOf(list []token, user, kind string) []token {
	return slices.DeleteFunc(slices.Clone(list), func(t token) bool { return t.User != user || t.Kind != kind })
}

// Tokens lists the API's tokens and the browsers that are signed in, oldest first.
func (c *Caller) Tokens() (rows []TokenStatus, err error) {
	if err := c.MayManageTokens(); err != nil {
		return nil, err
	}
	for _, t := range c.core.tokens.all() {
		if c.core.voidness(t) == "" {
			rows = append(rows, t.TokenStatus)
		}
	}
	return rows, nil
}

// RemoveToken voids an API token and ends the sessions that it opened, or signs a browser out.
func (c *Caller) RemoveToken(id string) error {
	if err := c.MayManageTokens(); err != nil {
		return err
	}
	if strings.HasPrefix(id, tokenPrefix) { // the message below would repeat the secret
		return errors.New("this is a token itself; give its ID, which `berth token list` shows")
	}
	dropped, err := c.core.removeToken(strings.ToLower(id), c.name, session.Revoked)
	if !dropped {
		return fmt.Errorf("there is no token %.40q; see `berth token list`", id)
	}
	return err
}

func (c *Core) removeToken(id, by, reason string) (dropped bool, err error) {
	c.changes.Lock()
	defer c.changes.Unlock()
	n, err := c.dropTokens(by, func(t token) string {
		if t.ID == id {
			return reason
		}
		return ""
	})
	c.revoke()
	return n > 0, err
}
