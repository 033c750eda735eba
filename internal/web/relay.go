package web

import (
	"context"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/workspace"
)

// maxAppHeaders bounds the headers of an app's answer.
const maxAppHeaders = 256 << 10

// relay passes a request on to a preview's app. That sees it as coming to localhost, which is all that development servers accept unconfigured.
func (s *Server) relay(w http.ResponseWriter, r *http.Request, visit *access.Visit) {
	outer, inner := s.originOf(r), "http://"+visit.Address()
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.Host, p.Out.URL.RawQuery = "http", visit.Address(), visit.Address(), p.In.URL.RawQuery
			swapOrigin(p.Out.Header, outer, inner, "Origin", "Referer")
			dropOwnCookies(p.Out.Header)
		},
		ModifyResponse: func(answer *http.Response) error {
			for _, host := range []string{"localhost", "127.0.0.1", "[::1]", "0.0.0.0"} {
				swapOrigin(answer.Header, fmt.Sprintf("http://%s:%d", host, visit.Port), outer, "Location")
			}
			confineCookies(answer.Header)
			answer.Header.Set("Origin-Agent-Cluster", "?1") // so that document.domain joins it to no other preview
			keepPrivate(answer.Header)
			answer.Header.Del("Clear-Site-Data") // which reaches the cookies of the whole domain
			return nil
		},
		Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) {
				conn, err := s.core.DialPreview(visit)
				if err != nil {
					return nil, silent{err}
				}
				return appConn{conn}, nil
			},
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxAppHeaders,
		},
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { explainSilence(w, visit, err) },
		ErrorLog:      slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug), // it would quote the app
		FlushInterval: -1,
	}
	control, cut := http.NewResponseController(w), make(chan struct{})
	stop := context.AfterFunc(visit.Context(), func() { // a client that reads nothing must not outlast its right
		defer close(cut)
		_ = errors.Join(control.SetWriteDeadline(time.Now().Add(farewell)), control.SetReadDeadline(time.Now()))
	})
	defer func() {
		if !stop() {
			<-cut
		}
	}()
	proxy.ServeHTTP(w, r.WithContext(visit.Context()))
}

// silent is a failure to connect to the app.
type silent struct{ error }

func explainSilence(w http.ResponseWriter, visit *access.Visit, err error) {
	message := fmt.Sprintf("what listens on port %d of %s gave no HTTP answer", visit.Port, visit.Workspace)
	if cause, ok := errors.AsType[silent](err); ok {
		message = fmt.Sprintf("nothing listens on port %d of %s", visit.Port, visit.Workspace)
		if errors.Is(cause.error, workspace.ErrStopped) {
			message += ", which is stopped"
		}
		message += "; this page tries again by itself"
		w.Header().Set("Refresh", "2")
	}
	notice(w, http.StatusBadGateway, message)
}

// notice is a page of berth's own in a preview's place.
func notice(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	fmt.Fprintf(w, `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">`+
		`<title>Preview</title><main style="font: 1.1rem/1.5 system-ui; max-width: 34rem; margin: 20vh auto; padding: 1rem"><h1>Preview</h1><p>berth: %s.</p></main></html>`,
		html.EscapeString(message))
}

func swapOrigin(h http.Header, from, to string, fields ...string) {
	for _, field := range fields {
		if rest, ok := strings.CutPrefix(h.Get(field), from); ok && (rest == "" || rest[0] == '/' || rest[0] == '?') {
			h.Set(field, to+rest)
		}
	}
}

// keepPrivate keeps a proxy's cache from serving an answer to someone who has not signed in.
func keepPrivate(h http.Header) {
	directives := slices.DeleteFunc(strings.Split(strings.Join(h["Cache-Control"], ","), ","), func(directive string) bool {
		name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(directive)), "=")
		return name == "" || name == "public" || name == "private" || name == "s-maxage"
	})
	h.Set("Cache-Control", strings.Join(append([]string{"private"}, directives...), ","))
}

// isOwnCookie takes NAME=VALUE. It covers those of every daemon, whose names differ in their port.
func isOwnCookie(cookie string) bool {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(cookie), "__Host-"), "berth-")
	return ok && strings.IndexAny(rest, "0123456789") == 0
}

func dropOwnCookies(h http.Header) {
	kept := slices.DeleteFunc(strings.Split(strings.Join(h["Cookie"], "; "), ";"), isOwnCookie)
	h.Del("Cookie")
	if cookies := strings.TrimSpace(strings.Join(kept, ";")); cookies != "" {
		h.Set("Cookie", cookies)
	}
}

// confineCookies keeps an app's cookies to its own origin, and from taking the place of berth's.
func confineCookies(h http.Header) {
	cookies := slices.DeleteFunc(h["Set-Cookie"], isOwnCookie)
	h.Del("Set-Cookie")
	for _, cookie := range cookies {
		pair, attributes, _ := strings.Cut(cookie, ";")
		for attribute := range strings.SplitSeq(attributes, ";") {
			if name, _, _ := strings.Cut(attribute, "="); attribute != "" && !strings.EqualFold(strings.TrimSpace(name), "domain") {
				pair += ";" + attribute
			}
		}
		h.Add("Set-Cookie", pair)
	}
}

// appConn is a net.Conn for http.Transport, which sets no deadlines.
type appConn struct{ backend.Conn }

func (appConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (appConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (appConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (appConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
