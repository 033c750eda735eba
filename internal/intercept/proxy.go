package intercept

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
)

const (
	// maxHeaders bounds a request's line and headers, and maxAnswerHeaders a response's. Few servers take or send as much.
	maxHeaders       = 64 << 10
	maxAnswerHeaders = 256 << 10
	// maxStreams is how many requests one HTTP/2 connection has under way, and maxRequests how many one workspace has.
	maxStreams  = 100
	maxRequests = 512
	// maxHeld is how many of a workspace's requests can wait for a person.
	maxHeld = 32
	// window is what HTTP/2 lets one stream send ahead of its reader. It allows 20 MB/s over a link of 50 ms.
	window = 1 << 20
	// patience bounds a handshake, and the reading of a request's headers.
	patience = 30 * time.Second
	// lastWrite is how long a client gets to read the end of an answer, after the connection's last.
	lastWrite = 10 * time.Minute
)

// Proxy serves one workspace.
type Proxy struct {
	broker         Broker
	tickets        tls.ClientSessionCache
	requests, held atomic.Int32
}

// New returns a proxy that has no connection yet.
func New(broker Broker) *Proxy {
	return &Proxy{broker: broker, tickets: tls.NewLRUClientSessionCache(0)}
}

// Link is a connection from the workspace, with the one that the network has made for it.
type Link struct {
	// Host is the name that the workspace looked up, or else the address that it dialed.
	Host            string
	Port            uint16
	Inside, Outside net.Conn
	// Redial makes another connection like Outside.
	Redial func(context.Context) (net.Conn, error)
	// Sender returns the session whose process has the inner end, or "" if none has.
	Sender func() string
	// Watch returns a function that reports whether that process has closed it since, even if it has sent more than was read.
	Watch func() (abandoned func() bool)
}

// Serve returns false, and leaves the link alone, if that is to pass unread. Otherwise it
// serves the link until either end has finished or ctx ends, and closes both connections.
func (p *Proxy) Serve(ctx context.Context, link Link) (served bool) {
	if !p.broker.Names(link.Host, link.Port) {
		return false
	}
	// Whoever does not trust the authority has no placeholder, and would only get an error.
	c := &connection{Proxy: p, Link: link, session: link.Sender(), authority: credential.Authority(link.Host, link.Port)}
	if c.session == "" || !p.broker.Trusts(c.session) {
		return false
	}
	hangUp := func() {
		link.Inside.Close()
		link.Outside.Close()
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	if inside, err := c.handshake(ctx); err == nil {
		c.serve(ctx, inside)
	}
	return true
}

// connection is one link that is being read.
type connection struct {
	*Proxy
	Link
	session   string
	authority string
	upstream  *upstream
}

// handshake first shakes hands with the host, so as to offer the client the protocol that the host has chosen.
func (c *connection) handshake(ctx context.Context) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	inside := tls.Server(newSocket(c.Inside, lastWrite), &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName != "" && !c.isHost(hello.ServerName) {
			c.broker.Refused(ctx, Use{Session: c.session, Host: c.authority}, "host")
			return nil, fmt.Errorf("the client asks for another name than %s", c.Host)
		}
		authority, err := c.broker.Authority()
		if err != nil {
			return nil, err
		}
		certificate, err := authority.certify(c.Host)
		if err != nil {
			return nil, err
		}
		c.upstream = c.connect(ctx, slices.DeleteFunc([]string{"h2", "http/1.1"}, func(name string) bool { return !slices.Contains(hello.SupportedProtos, name) }))
		return &tls.Config{Certificates: []tls.Certificate{*certificate}, NextProtos: c.upstream.protocols, SessionTicketsDisabled: true}, nil
	}})
	return inside, inside.HandshakeContext(ctx)
}

func (c *connection) isHost(name string) bool {
	return strings.Map(lowerASCII, strings.TrimSuffix(name, ".")) == c.Host
}

// lowerASCII leaves other letters alone: Unicode would turn the Kelvin sign into a k.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// serve returns when the connection has ended, and no request of it is under way.
func (c *connection) serve(ctx context.Context, inside *tls.Conn) {
	defer c.upstream.close()
	var busy sync.RWMutex
	listener := &single{next: inside, address: inside.LocalAddr(), over: make(chan struct{})}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			busy.RLock()
			defer busy.RUnlock()
			c.exchange(w, r)
		}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(listener.over)
			}
		},
		MaxHeaderBytes: maxHeaders, ReadHeaderTimeout: patience, DisableGeneralOptionsHandler: true, ErrorLog: log.New(io.Discard, "", 0),
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReceiveBufferPerStream: window, MaxReceiveBufferPerConnection: 4*window - 1},
	}
	_ = server.Serve(listener) // which always ends in an error
	busy.Lock()
	defer busy.Unlock()
}

// single is a listener with one connection.
type single struct {
	next    net.Conn
	address net.Addr
	over    chan struct{}
}

func (l *single) Accept() (conn net.Conn, err error) {
	if conn, l.next = l.next, nil; conn != nil {
		return conn, nil
	}
	<-l.over
	return nil, net.ErrClosed
}

func (l *single) Close() error   { return nil }
func (l *single) Addr() net.Addr { return l.address }
