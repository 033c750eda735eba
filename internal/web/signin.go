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
func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead { // a link checker must not use it up
		return
	}
	secret, expires, err := s.core.SignIn(r.URL.Query().Get("code"), r.RemoteAddr)
	if err == nil {
		s.setCookie(w, secret, int(time.Until(expires).Seconds())+1)
	} else if _, notSignedIn := s.visitor(r); notSignedIn != nil {
		s.pages.turnAway(w, s.rates.turnAway(r.RemoteAddr, err), "This link does not work")
		return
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
