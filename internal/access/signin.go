package access

import (
	"slices"
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// maxLinks bounds one user's unused links. One more voids the oldest.
const maxLinks = 16

// links are the sign-in links that are still unused. They do not outlive the daemon.
type links struct {
	mu  sync.Mutex
	all []token // oldest first
}

func (l *links) add(link token) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := tokensOf(l.all, link.User, BrowserToken)
	l.all = slices.DeleteFunc(l.all, func(old token) bool { return old.expired() || len(own) >= maxLinks && old.ID == own[0].ID })
	l.all = append(l.all, link)
}

// take returns the link with this code, which nobody gets again.
func (l *links) take(code string) (link token, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := indexOfSecret(l.all, BrowserToken, code)
	if i < 0 {
		return link, false
	}
	link = l.all[i]
	l.all = slices.Delete(l.all, i, i+1)
	return link, !link.expired()
}

// LinkUser returns whom a link would sign in, or "". It does not use the link up.
func (a *Access) LinkUser(code string) string {
	l := &a.links
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := indexOfSecret(l.all, BrowserToken, code); i >= 0 && !l.all[i].expired() {
		return l.all[i].User
	}
	return ""
}

func (l *links) drop(matches func(token) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = slices.DeleteFunc(l.all, matches)
}

// SignInCode returns the secret of a link that signs one browser in, with the principal's rights.
func (p *Principal) SignInCode() (string, error) {
	if err := p.mayBrowse(); err != nil {
		return "", err
	}
	link := token{TokenStatus: TokenStatus{Kind: BrowserToken, User: p.name}, Role: p.role, Proof: p.Proof()}
	code := link.issue(p.access.Config().Web.LinkLifetime())
	p.access.links.add(link)
	return code, nil
}

// SignIn trades a link's code for the secret of a browser's session.
func (a *Access) SignIn(code, remote string) (secret string, expires time.Time, err error) {
	t, ok := a.links.take(code)
	bearer, err := a.holderOf(t, remote)
	if !ok || err != nil {
		a.auditor.AuditRefusedLogin(audit.Record{Kind: BrowserToken, Remote: remote, Reason: "no-valid-link"})
		return "", expires, problem.Refused("this link has been used or has expired; get another with `berth web`")
	}
	// Browsers are seldom signed out, so the oldest makes room.
	own := tokensOf(a.Settings().tokens, t.User, BrowserToken)
	_, _ = a.dropTokens("", func(old token) string { // logged there
		if len(own) >= maxTokens && old.ID == own[0].ID {
			return session.Closed
		}
		return a.voidness(old)
	})

	secret = t.issue(a.Config().Web.SessionLifetime())
	record := bearer.Record("web.signin", bearer.Role)
	record.Kind, record.Connection = BrowserToken, t.ID
	if err := a.auditor.Audit(record, bearer.Role, "the sign-in"); err != nil {
		return "", expires, err
	}
	// Checked again, so that a revocation either refuses this token or finds it.
	return secret, *t.Expires, a.storeToken(t, func(*Settings) error { return bearer.mayBrowse() })
}

// SignOut ends a browser's session and its streams. Its terminals go on.
func (b *Bearer) SignOut() error {
	if b.Token.Kind != BrowserToken {
		return problem.Refused("only a browser signs out; an operator removes a token with `berth token remove`")
	}
	_, err := b.access.dropToken(b.Token.ID, b.name, session.Closed)
	return err
}
