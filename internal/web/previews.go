package web

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/names"
)

// A preview has an origin of its own, which the dashboard's cookie does not reach. So a browser is sent to the dashboard, which
// knows it, and comes back to enterPath with a one-time code. That is traded for a cookie which is good for this preview alone.
const enterPath = "/.berth/enter"

// previewDomain returns the name below which previews are, or "" if browsers could not reach any.
func (s *Server) previewDomain() string {
	if s.settings.Previews == "" && s.settings.OnLoopback() && s.settings.URL == "" {
		return "localhost"
	}
	return hostname(s.settings.Previews)
}

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

// PreviewURL returns the link to a preview, or why there can be none.
func (s *Server) PreviewURL(id string) (string, error) {
	domain := s.previewDomain()
	if domain == "" {
		return "", errors.New(`previews need names of their own; an operator can set previews = "*.preview.example.com" under [web]`)
	}
	link, _ := url.Parse(s.url) // it has been checked
	port := cmp.Or((&url.URL{Host: s.settings.Previews}).Port(), link.Port())
	link.Host, link.Path = id+"."+domain, "/"
	if port != "" && (port != "443" || !s.secure()) {
		link.Host = net.JoinHostPort(link.Host, port)
	}
	return link.String(), nil
}

// previewOf returns the ID of the preview that a request is addressed to, or "".
func (s *Server) previewOf(r *http.Request) string {
	host, domain := hostname(r.Host), s.previewDomain()
	label, below := strings.CutSuffix(host, "."+domain)
	if _, dashboard, _ := strings.Cut(s.url, "://"); !below || domain == "" || host == hostname(dashboard) {
		return ""
	}
	id, _ := names.Parse(label)
	return id
}

func (s *Server) passCookie() string { return s.cookie + "-preview" }

// handOver is the dashboard's part in opening a preview.
func (s *Server) handOver(w http.ResponseWriter, r *http.Request) {
	bearer, err := s.visitor(r)
	if err != nil {
		s.turnVisitorAway(w, err)
		return
	}
	id := r.PathValue("id")
	code, err := bearer.PreviewCode(id)
	link, noLink := s.PreviewURL(id)
	if err := cmp.Or(err, noLink); err != nil {
		s.turnVisitorAway(w, err)
		return
	}
	query := url.Values{"code": {code}, "to": {r.URL.Query().Get("to")}}
	http.Redirect(w, r, strings.TrimSuffix(link, "/")+enterPath+"?"+query.Encode(), http.StatusSeeOther)
}

func (s *Server) enterPreview(w http.ResponseWriter, r *http.Request, id string) error {
	pass, err := s.core.PreviewPass(id, r.URL.Query().Get("code"), r.RemoteAddr)
	if err != nil {
		return err
	}
	http.SetCookie(w, &http.Cookie{Name: s.passCookie(), Value: pass, Path: "/", HttpOnly: true, Secure: s.secure(), SameSite: http.SameSiteLaxMode})
	link, _ := s.PreviewURL(id) // or the request would not have come here
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", link+strings.TrimPrefix(r.URL.Query().Get("to"), "/"))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// isNavigation reports whether a request loads a page into a whole tab. Clients other than browsers do not say.
func isNavigation(r *http.Request) bool {
	destination := r.Header.Get("Sec-Fetch-Dest")
	return r.Method == http.MethodGet && r.Header.Get("Upgrade") == "" && r.Header.Get("Origin") == "" && (destination == "" || destination == "document")
}

// fromSamePreview reports whether a request may use the preview's cookie. To a browser all previews are one site, so it sends that for each.
func (s *Server) fromSamePreview(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site != "" {
		return site == "same-origin" || site == "none" || isNavigation(r)
	}
	return origin == "" || origin == s.originOf(r)
}

// servePreview returns an error only if it has written nothing.
func (s *Server) servePreview(w http.ResponseWriter, r *http.Request, id string) error {
	s.work.Add(1)
	defer s.work.Done()
	if !s.fromSamePreview(r) {
		return failuref(http.StatusForbidden, "pages of other sites, and of other previews, may not use this preview")
	}
	if r.URL.Path == enterPath {
		return s.enterPreview(w, r, id)
	}
	bearer, err := s.previewVisitor(r, id)
	if err != nil && isNavigation(r) && r.Header.Get("Authorization") == "" {
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, s.url+"/preview/"+id+"?"+url.Values{"to": {r.URL.RequestURI()}}.Encode(), http.StatusSeeOther)
		return nil
	}
	if err != nil {
		return s.rates.turnAway(r.RemoteAddr, err)
	}
	visit, err := bearer.Visit(r.Context(), id)
	if err != nil {
		return err
	}
	defer visit.Close()
	s.relay(w, r, visit)
	return nil
}

// previewVisitor takes an API token too, which the app then does not get.
func (s *Server) previewVisitor(r *http.Request, id string) (*access.Bearer, error) {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && access.IsToken(secret) {
		bearer, err := s.core.AuthenticateToken(access.APIToken, secret, r.RemoteAddr)
		if err != nil {
			return nil, err
		}
		r.Header.Del("Authorization")
		return bearer.Bearer, nil
	}
	for _, cookie := range r.CookiesNamed(s.passCookie()) { // another preview's script may have set one of this name
		if bearer, err := s.core.AuthenticatePass(id, cookie.Value, r.RemoteAddr); err == nil {
			return bearer, nil
		}
	}
	return nil, errors.New("you are not signed in to this preview")
}

// turnVisitorAway needs neither the dashboard's pages nor their assets.
func (s *Server) turnVisitorAway(w http.ResponseWriter, err error) {
	failure := describe(err)
	message, status := failure.Message, failure.status
	switch {
	case errors.Is(err, access.ErrNoPreview):
		status = http.StatusNotFound
	case status == http.StatusUnauthorized:
		message = "sign in first: run `berth web` over SSH, open the link that it prints in this browser, and then open the preview's link again"
	}
	notice(w, status, message)
}
