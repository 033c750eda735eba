package sshd

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
	"time"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/bulk"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd/internal/admission"
	"github.com/berth-ssh/berth/sshd/internal/backlog"
)

const (
	// farewell is how long a connection that must end gets to take its last messages.
	farewell = time.Second
	// maxRejecting bounds the refusals that wait for a client who opens channels and does not read.
	maxRejecting = 1024
)

// connection is one client, from accept to close. It keeps the limits that held when it arrived.
type connection struct {
	server    *Server
	ctx       glider.Context
	config    *config.Config
	socket    *socket
	ciphers   []string
	budget    *backlog.Budget
	handshake *admission.Handshake
	handlers  sync.WaitGroup
	listeners listeners
	order     order

	mu      sync.Mutex
	attempt access.Attempt
	// tried is set by any attempt to sign in, and recorded once the core has seen one.
	tried, recorded bool
	// Once a key is verified, one of login and refusal is set, and neither changes again.
	login   *workspace.Login
	refusal error
	// timer is the handshake's time limit, and then the keepalive.
	timer                         *time.Timer
	missed                        int
	probing                       bool
	channels, forwards, rejecting int
	windingDown, finishing        bool
	reason                        string
	// notice is why a remote forward was refused, which the protocol has no way to say. The next session shows it.
	notice string
}

func newConnection(ctx glider.Context, s *Server, tcp *net.TCPConn) *connection {
	c := &connection{server: s, ctx: ctx, config: s.core.Config(), reason: session.Disconnected}
	limits := c.config.Limits
	c.attempt.Remote, c.attempt.Local = tcp.RemoteAddr().String(), tcp.LocalAddr().String()
	c.socket = &socket{
		Conn:         tcp,
		in:           gatherer{conn: tcp},
		writeTimeout: limits.KeepaliveInterval * time.Duration(limits.KeepaliveCount+1),
		received: func(n int) {
			c.handshake.Received(n)
			c.budget.Received(n)
		},
	}
	c.socket.reads, c.socket.writes = bulk.NewReader(wire{c.socket}), bulk.NewWriter(wire{c.socket})
	c.budget = backlog.New(limits.BufferedBytes, func() { c.drop("limits.buffered_bytes") })
	remote := tcp.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
	c.handshake = s.handshakes.Add(remote, limits.HandshakesPerSource, limits.Handshakes, c.close)
	c.timer = time.AfterFunc(limits.HandshakeTimeout, c.close)
	return c
}

// locked runs f with c.mu held.
func (c *connection) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// close ends the connection. The library then notices, and finish runs.
func (c *connection) close() { c.socket.Close() }

// drop ends a signed-in connection that has broken a limit.
func (c *connection) drop(limit string) {
	first := false
	c.locked(func() {
		first = c.reason != session.Closed && c.login != nil && !c.finishing
		c.reason = session.Closed
	})
	if first {
		c.server.log.Warn("closed a connection at its limit", "limit", limit, "remote", c.socket.RemoteAddr().String())
	}
	c.close()
}

// signedIn trades the handshake's limits for a connection's. c.mu is held.
func (c *connection) signedIn() {
	c.server.handshakes.Remove(c.handshake)
	c.timer.Stop()
	c.timer = time.AfterFunc(c.config.Limits.KeepaliveInterval, c.keepAlive)
	context.AfterFunc(c.login.Context(), c.windDown)
}

// keepAlive probes a silent client, and ends the connection when too many probes go unanswered.
func (c *connection) keepAlive() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finishing {
		return
	}
	c.timer.Reset(c.config.Limits.KeepaliveInterval)
	if c.socket.heard.Swap(false) {
		c.missed = 0
		return
	}
	c.missed++
	if c.missed > c.config.Limits.KeepaliveCount {
		c.reason = session.Timeout
		c.close()
	} else if conn, ok := c.ctx.Value(glider.ContextKeyConn).(*ssh.ServerConn); ok && !c.probing {
		c.probing = true
		go func() {
			_, _, _ = conn.SendRequest("keepalive@openssh.com", true, nil) // any answer counts as heard
			c.mu.Lock()
			defer c.mu.Unlock()
			c.probing = false
		}()
	}
}

// windDown closes the connection once its channels have said their last, or soon anyway.
func (c *connection) windDown() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.channels == 0 {
		c.close()
	} else if !c.windingDown {
		c.windingDown = true
		time.AfterFunc(farewell, c.close)
	}
}

// finish runs once the connection has ended. Its sessions close before it does.
func (c *connection) finish() {
	c.close()
	c.server.handshakes.Remove(c.handshake)
	c.locked(func() { c.finishing = true })
	c.listeners.closeAll()
	c.handlers.Wait()

	var attempt access.Attempt
	var reason string
	var stranger bool
	c.locked(func() {
		c.timer.Stop()
		attempt, reason, stranger = c.attempt, c.reason, c.tried && !c.recorded
	})
	if c.login != nil {
		c.login.Close(reason)
	} else if stranger {
		c.server.core.Stranger(attempt)
	}
}

// serveChannel holds a place under its limit until the client, too, has closed the channel.
func (c *connection) serveChannel(conn *ssh.ServerConn, request ssh.NewChannel) {
	defer c.contain()
	limits, isSession := c.config.Limits, request.ChannelType() == "session"
	count, limit, name := &c.forwards, limits.Forwards, "forwards"
	if isSession {
		count, limit, name = &c.channels, limits.Channels, "channels"
	}
	if !c.enter(count, limit) {
		if !c.enter(&c.rejecting, maxRejecting) {
			c.drop("limits." + name)
			return
		}
		defer c.leave(&c.rejecting)
		_ = request.Reject(ssh.ResourceShortage,
			fmt.Sprintf("berth: this connection already has %d %s (limits.%[2]s); close some, or open another connection", limit, name))
		return
	}
	defer c.leave(count)
	if !isSession {
		c.localForward(request)
	} else if accepted, requests, err := request.Accept(); err == nil {
		newChannel(c, conn, accepted).serve(requests)
	}
}

// enter takes a place under a limit. finish waits until each has been left.
func (c *connection) enter(count *int, limit int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *count >= limit || c.finishing {
		return false
	}
	*count++
	c.handlers.Add(1)
	return true
}

func (c *connection) leave(count *int) {
	defer c.handlers.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	*count--
	if c.windingDown && c.channels == 0 {
		c.close()
	}
}

// contain keeps a panic to its own connection. Defer it in each goroutine that handles a client's bytes.
func (c *connection) contain() {
	if cause := recover(); cause != nil {
		// The value may hold the client's text, so only its type is logged.
		c.server.log.Error("panic in a connection", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
		c.close()
	}
}
