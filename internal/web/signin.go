package web

import (
	"errors"
	"net/http"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/workspace"
)

// login trades a link for a cookie, and takes the link's code out of the address bar.
// Anyone can send a link of their own, so a browser that is signed in as someone else is asked first, and answers with a POST.
func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead { // a link checker must not use it up
		return
	}
	confirmed, code := r.Method == http.MethodPost, r.URL.Query().Get("code")
	if confirmed && !fromOwnPage(r) {
		fail(w, failuref(http.StatusForbidden, "only the dashboard's own pages may change who is signed in"))
		return
	}
	var present *workspace.Bearer
	if cookie, err := r.Cookie(s.cookie); err == nil {
		present, _ = s.core.AuthenticateToken(access.BrowserToken, cookie.Value, r.RemoteAddr) // or else nobody is signed in
	}
	next := s.core.LinkUser(code)
	replaces := present != nil && next != "" && next != present.Token.User
	if replaces && !confirmed {
		s.pages.render(w, http.StatusOK, page{Title: "Sign in as " + next + "?", User: present.Token.User, Next: next})
		return
	}
	secret, expires, err := s.core.SignIn(code, r.RemoteAddr)
	if err != nil && (present == nil || confirmed) {
		s.pages.turnAway(w, s.rates.turnAway(r.RemoteAddr, err), "This link does not work")
		return
	}
	if err == nil {
		s.setCookie(w, secret, int(time.Until(expires).Seconds())+1)
	}
	if err == nil && replaces {
		_ = present.SignOut() // which ends its streams; the cookie is gone in any case
	}
	http.Redirect(w, r, "/dashboard", http.StatusSeeOther)
}

// setCookie uses Lax so that a link to the inbox works from a chat. No GET changes anything, and the API checks the sender itself.
func (s *Server) setCookie(w http.ResponseWriter, secret string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookie, Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: s.secure(), SameSite: http.SameSiteLaxMode,
	})
}

// visitor finds who asks for a page.
func (s *Server) visitor(r *http.Request) (*workspace.Bearer, error) {
	cookie, err := r.Cookie(s.cookie)
	if err != nil {
		return nil, s.rates.turnAway(r.RemoteAddr, errors.New("there are no passwords here: a one-time link signs you in"))
	}
	return s.admit(access.BrowserToken, cookie.Value, r)
}

type self struct {
	User    string        `json:"user"`
	Role    identity.Role `json:"role"`
	Expires *time.Time    `json:"expires"`
}

func (c *call) me() (self, error) {
	return self{c.bearer.Token.User, c.bearer.Role, c.bearer.Token.Expires}, nil
}

func (c *call) signOut(none) (none, error) {
	c.setCookie(c.w, "", -1)
	return none{}, c.bearer.SignOut()
}
