// Package web is the door for browsers and HTTP clients: the dashboard, and the API under /api/v1.
// docs/web.md and docs/api.md describe them. The pages' source is in ui, and `make` bundles it into dist.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/workspace"
)

// What a peer can hold, beside the limits of [web] and [limits].
const (
	maxHeaders = 32 << 10
	// maxBody has room for the longest write, in base64.
	maxBody = 2 << 20
	// readPatience is for a request's headers, and again for its body. writePatience is for each piece of an answer.
	readPatience  = 20 * time.Second
	writePatience = 30 * time.Second
	idlePatience  = 2 * time.Minute
	// heartbeat keeps proxies from dropping a quiet stream, and finds a client that has gone.
	heartbeat = 20 * time.Second
	// farewell is how long a client has to take its last message.
	farewell = time.Second
)

// Server is the door, on one listener.
type Server struct {
	core *workspace.Core
	log  *slog.Logger
	// settings are those at the start, like the listener that they describe.
	settings config.Web
	url      string
	cookie   string
	pages    *pages
	rates    rates
	// scanning lets one request at a time read the audit trail, which may be long.
	scanning chan struct{}

	http   *http.Server
	cancel context.CancelFunc
	// work counts the accept loop and the API's calls. http.Server does not wait for those that are WebSockets.
	work sync.WaitGroup
}

// Serve answers on listener until Close.
func Serve(listener net.Listener, core *workspace.Core, log *slog.Logger) (*Server, error) {
	s := &Server{core: core, log: log, settings: core.Config().Web, scanning: make(chan struct{}, 1)}
	var err error
	if s.pages, err = loadPages(bundle); err != nil {
		return nil, err
	}
	if !s.pages.bundled {
		log.Warn("this binary was built without the dashboard's pages, so only the HTTP API works; `make build` includes them")
	}
	s.locate(listener.Addr())
	listener = netutil.LimitListener(listener, s.settings.Connections())

	ctx, cancel := context.WithCancel(context.Background())
	s.cancel, s.http = cancel, &http.Server{
		Handler: s.guard(s.handler()), BaseContext: func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeaders, ReadHeaderTimeout: readPatience, IdleTimeout: idlePatience,
		// Any stranger can cause these lines, by failing a handshake.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	serve := s.http.Serve
	if s.settings.TLSCert != "" {
		pair := &keyPair{core: core, log: log}
		if err := pair.load(core.Config()); err != nil {
			cancel()
			return nil, fmt.Errorf("%w; check web.tls_cert and web.tls_key", err)
		}
		s.http.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: pair.get}
		serve = func(l net.Listener) error { return s.http.ServeTLS(l, "", "") }
	}
	s.work.Go(func() {
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the dashboard and the HTTP API have stopped", "error", err)
		}
	})
	return s, nil
}

// locate works out where browsers find the server.
func (s *Server) locate(address net.Addr) {
	host, _, _ := net.SplitHostPort(s.settings.Listen)
	_, port, _ := net.SplitHostPort(address.String())
	// Cookies know no ports, so two daemons on one machine need two names.
	s.url, s.cookie = "http://"+net.JoinHostPort(host, port), "berth-"+port
	if s.secure() {
		s.url, s.cookie = "https://"+withoutDefaultPort(net.JoinHostPort(host, port)), "__Host-"+s.cookie
	}
	if s.settings.URL != "" {
		s.url = s.settings.URL
	}
}

// secure reports whether browsers come by HTTPS.
func (s *Server) secure() bool { return s.settings.TLSCert != "" || s.settings.URL != "" }

// URL is the server's origin.
func (s *Server) URL() string { return s.url }

// Link returns a link that signs one browser in with the caller's rights.
func (s *Server) Link(caller *workspace.Caller) (string, error) {
	code, err := caller.SignInCode()
	if err != nil {
		return "", err
	}
	return s.url + "/login?code=" + code, nil
}

// Close returns when no request is under way.
func (s *Server) Close() {
	s.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*farewell)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.work.Wait()
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	s.routeAPI(mux)
	s.routePages(mux)
	return mux
}
