package workspace

import (
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

// maxLinks bounds one user's unused links. One more voids the oldest.
const maxLinks = 16

func (c *Caller) mayBrowse() error {
	_, err := c.require(identity.Member, "sign in to the dashboard")
	if err == nil && c.restrictions.Command != nil {
		return refused("this key may only run its forced command; use another for the dashboard")
	}
	return err
}

// SignInCode returns the secret of a link that signs one browser in, with the caller's rights.
func (c *Caller) SignInCode() (string, error) {
	if err := c.mayBrowse(); err != nil {
		return "", err
	}
	link := token{TokenStatus: TokenStatus{Kind: BrowserToken, User: c.name}, Role: c.role, Opener: c.asOpener()}
	code := link.issue(c.core.Config().Web.LinkLifetime())

	t := &c.core.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	own := tokensOf(t.links, c.name, BrowserToken)
	t.links = append(slices.DeleteFunc(t.links, func(old token) bool {
		return old.expired() || len(own) >= maxLinks && old.ID == own[0].ID
	}), link)
	return code, nil
}

// takeLink returns the link with this code, which nobody gets again.
func (t *tokens) takeLink(code string) (link token, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := indexOfSecret(t.links, BrowserToken, code)
	if i < 0 {
		return link, false
	}
	link = t.links[i]
	t.links = slices.Delete(t.links, i, i+1)
	return link, !link.expired()
}

// SignIn trades a link's code for the secret of a browser's session.
func (c *Core) SignIn(code, remote string) (secret string, expires time.Time, err error) {
	refuse := func() (string, time.Time, error) {
		c.refusals.add(audit.Record{Kind: BrowserToken, Remote: remote, Reason: "no-valid-link"})
		return "", expires, refused("this link has been used or has expired; get another with `berth web`")
	}
	t, ok := c.tokens.takeLink(code)
	if !ok {
		return refuse()
	}
	c.changes.Lock()
	defer c.changes.Unlock()
	bearer, err := c.holderOf(t, remote)
	if err != nil {
		return refuse()
	}
	// Browsers are seldom signed out, so the oldest makes room.
	own := tokensOf(c.tokens.all(), t.User, BrowserToken)
	if dropped, _ := c.dropTokens("", func(old token) string {
		if len(own) >= maxTokens && old.ID == own[0].ID {
			return session.Closed
		}
		return c.voidness(old)
	}); dropped > 0 {
		c.revoke()
	}

	secret = t.issue(c.Config().Web.SessionLifetime())
	record := bearer.record("web.signin", identity.User{Role: bearer.Role})
	record.Kind, record.Connection = BrowserToken, t.ID
	if err := c.trail.Append(record, audit.Urgent); err != nil {
		return "", expires, c.fault("record the sign-in in the audit trail", "", err)
	}
	return secret, *t.Expires, c.keepToken(t)
}

// SignOut ends a browser's session and its streams. Its terminals go on.
func (b *Bearer) SignOut() error {
	if b.Token.Kind != BrowserToken {
		return refused("only a browser signs out; an operator removes a token with `berth token remove`")
	}
	_, err := b.core.removeToken(b.Token.ID, b.name, session.Closed)
	return err
}
