// Package sshd is the front door: it speaks SSH, holds peers to their limits,
// and passes every decision on to the core.
//
// It keeps gliderlabs/ssh's accept loop and handler maps, and replaces its
// authentication and session handlers, which are not safe to expose.
package sshd

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd/internal/admission"
)

// commands answers the requests that are berth's own, such as `berth list`.
type commands interface {
	Claims(line string) bool
	Run(ctx context.Context, caller *workspace.Caller, line string, con *console.Console) session.Outcome
}

// Server serves SSH on any number of listeners.
type Server struct {
	core       *workspace.Core
	commands   commands
	log        *slog.Logger
	glider     *glider.Server
	handshakes admission.Queue
	agents     agentSockets

	mu          sync.Mutex
	connections map[*connection]bool // nil once closed
	finished    sync.WaitGroup
}

// connectionKey finds a *connection in gliderlabs' context and in a ServerConn's permissions.
type connectionKey struct{}

// New returns a server. version is announced to clients.
func New(core *workspace.Core, commands commands, version string, log *slog.Logger) *Server {
	s := &Server{core: core, commands: commands, log: log, connections: map[*connection]bool{}}
	s.agents.all = map[string]*agentSocket{}
	s.glider = &glider.Server{
		// OpenSSH's client says that its reader has gone only to a server of this name.
		Version:      "OpenSSH_compat_berth_" + strings.NewReplacer("-", "_", " ", "_").Replace(version),
		Handler:      func(glider.Session) {}, // never called; Serve would set it without a lock
		ConnCallback: s.accept,
		ServerConfigCallback: func(ctx glider.Context) *ssh.ServerConfig {
			return ctx.Value(connectionKey{}).(*connection).serverConfig()
		},
		ChannelHandlers: map[string]glider.ChannelHandler{
			"session": handleChannel, directTCP: handleChannel, directUnix: handleChannel,
		},
		RequestHandlers: map[string]glider.RequestHandler{
			listenTCP: handleRequest, cancelTCP: handleRequest, listenUnix: handleRequest, cancelUnix: handleRequest,
		},
		SubsystemHandlers: map[string]glider.SubsystemHandler{},
	}
	s.glider.AddHostKey(core.HostKeys()[0]) // with none, it would make one up
	return s
}

// Serve accepts connections until the listener is closed, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.glider.Serve(listener); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Close ends every connection and waits for them. Close the listeners and the
// core first: users are then told why their sessions end.
func (s *Server) Close() {
	for c := range s.refuseMore() {
		c.windDown()
	}
	s.finished.Wait()
}

// refuseMore returns the connections that are open.
func (s *Server) refuseMore() (open map[*connection]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	open, s.connections = s.connections, nil
	return open
}

// accept runs in the connection's own goroutine.
func (s *Server) accept(ctx glider.Context, conn net.Conn) net.Conn {
	c := s.add(ctx, conn)
	if c == nil {
		return nil
	}
	c.ciphers = c.chooseCiphers()
	return c.socket
}

func (s *Server) add(ctx glider.Context, conn net.Conn) *connection {
	tcp, ok := conn.(*net.TCPConn)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !ok || s.connections == nil {
		return nil
	}
	c := newConnection(ctx, s, tcp)
	ctx.SetValue(connectionKey{}, c)
	s.connections[c] = true
	s.finished.Add(1)
	context.AfterFunc(ctx, func() {
		defer s.finished.Done()
		c.finish()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, c)
	})
	return c
}

// authenticated trusts nothing but the ServerConn's permissions, which only a verified key sets.
func authenticated(conn *ssh.ServerConn) *connection {
	if conn.Permissions != nil {
		if c, ok := conn.Permissions.ExtraData[connectionKey{}].(*connection); ok {
			return c
		}
	}
	conn.Close()
	return nil
}

func handleChannel(_ *glider.Server, conn *ssh.ServerConn, request ssh.NewChannel, _ glider.Context) {
	if c := authenticated(conn); c != nil {
		c.serveChannel(conn, request)
	}
}

func handleRequest(ctx glider.Context, _ *glider.Server, request *ssh.Request) (ok bool, reply []byte) {
	conn := ctx.Value(glider.ContextKeyConn).(*ssh.ServerConn)
	if c := authenticated(conn); c != nil && c.login != nil {
		defer c.contain()
		c.order.enter()
		defer c.order.leave()
		return c.remoteForward(conn, request)
	}
	return false, nil
}
