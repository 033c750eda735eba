package web

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/config"
)

// policy is the content security policy of every answer. A page adds a nonce, for xterm.js's style sheets.
const policy = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; font-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; style-src 'self'"

// guard stands before every request and WebSocket.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id := s.previewOf(r); id != "" && s.checkPeer(r) == nil {
			r.RemoteAddr = s.remote(r)
			if err := s.servePreview(w, r, id); err != nil {
				s.turnVisitorAway(w, err)
			}
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin") // no-referrer would make a page's own Origin "null"
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		allowWrites(w, writePatience)
		if r.ContentLength != 0 { // net/http reads on in a body that the handler has left
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readPatience))
		}
		if err := s.check(r); err != nil {
			fail(w, err)
			return
		}
		r.RemoteAddr = s.remote(r)
		next.ServeHTTP(w, r)
	})
}

func allowWrites(w http.ResponseWriter, patience time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // fails only once the connection has gone
}

func (s *Server) checkPeer(r *http.Request) error {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	if r.TLS == nil && !s.settings.OnLoopback() && !s.isProxy(peer.Addr()) {
		return failuref(http.StatusForbidden, "this port is only for the proxies in web.proxies; use %s", s.url)
	}
	return nil
}

// originOf returns where a request was sent, as a browser spells that.
func (s *Server) originOf(r *http.Request) string {
	if s.secure() {
		return "https://" + withoutDefaultPort(strings.ToLower(r.Host))
	}
	return "http://" + strings.ToLower(r.Host)
}

func (s *Server) check(r *http.Request) error {
	if err := s.checkPeer(r); err != nil {
		return err
	}
	// A tunnel may end on any port. No other name will do, since its owner could point it here (DNS rebinding).
	tunnelled := s.settings.OnLoopback() && config.IsLoopback(hostname(r.Host))
	switch own, origin := s.originOf(r), r.Header.Get("Origin"); {
	case own != strings.ToLower(s.url) && !tunnelled:
		return failuref(http.StatusForbidden, "this server does not answer to that name; use %s, or have an operator set web.url", s.url)
	case origin != "" && origin != own && origin != s.url:
		return failuref(http.StatusForbidden, "pages of other sites may not use this server")
	}
	return nil
}

func withoutDefaultPort(host string) string { return strings.TrimSuffix(host, ":443") }

// fromOwnPage reports whether a request that carries the cookie is the dashboard's. The browser adds
// the cookie for a page on another port too, such as a server forwarded out of a workspace.
func fromOwnPage(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return false
	}
	// guard has checked an Origin that is there.
	return r.Header.Get("Origin") != "" || r.Method == http.MethodGet && r.Header.Get("Upgrade") == ""
}

func (s *Server) isProxy(address netip.Addr) bool {
	return slices.ContainsFunc(s.settings.Proxies, func(proxy netip.Prefix) bool { return proxy.Contains(address.Unmap()) })
}

// remote is the client's address: the peer's, or the last in X-Forwarded-For that a declared proxy vouches for.
func (s *Server) remote(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	remote, address := r.RemoteAddr, peer.Addr()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		before, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !s.isProxy(address) {
			break
		}
		remote, address = before.WithZone("").String(), before
	}
	return remote
}
