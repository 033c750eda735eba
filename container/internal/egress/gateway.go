// Package egress is a workspace's way out. The container has only a loopback; its name
// lookups and TCP connections arrive at sockets that the daemon holds, and the daemon
// resolves, judges and dials. What a connection carries is read only if it goes to a host of a credential.
package egress

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/netrule"
)

const (
	// maxLookups is how many of a workspace's queries are resolved at once.
	maxLookups = 64
	// maxRate is how many queries, and how many new connections, are taken in a second.
	// The daemon's time is outside the workspace's CPU limit.
	maxRate = 5000
	// descriptorsEach is the most that a connection holds: two sockets, and a pipe each way while data moves.
	descriptorsEach = 6
	// errorPause keeps a shortage of descriptors from turning into a busy loop.
	errorPause = 100 * time.Millisecond
)

// busy counts the connections and lookups of all gateways, since descriptors are the whole process's.
var busy atomic.Int64

// reserve keeps half the daemon's descriptors for its other work. If it succeeds, the caller calls unreserve.
func reserve() bool {
	var limit unix.Rlimit
	if n := busy.Add(1); unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(n) <= limit.Cur/2/descriptorsEach {
		return true
	}
	unreserve()
	return false
}

func unreserve() { busy.Add(-1) }

// Gateway serves one workspace.
type Gateway struct {
	policy  atomic.Pointer[Policy]
	aliases aliases
	denials denials
	lookups atomic.Int32
	// proxy is nil unless some connections may be read.
	proxy   *intercept.Proxy
	senders Senders

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu    sync.Mutex
	flows map[*flow]bool
	// dialing has the attempts whose packet is held. awaited has the flows that are dialed and lack their inner end.
	dialing map[attempt]bool
	awaited map[netip.AddrPort][]chan *net.TCPConn
}

// New returns a gateway that refuses everything.
func New() *Gateway {
	g := &Gateway{flows: map[*flow]bool{}, dialing: map[attempt]bool{}, awaited: map[netip.AddrPort][]chan *net.TCPConn{}}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.policy.Store(&Policy{})
	return g
}

// Apply switches to a policy, and cuts the connections that it does not allow.
func (g *Gateway) Apply(p Policy) {
	for i, address := range p.Own {
		p.Own[i] = netrule.Canonical(address)
	}
	for _, r := range p.Rules {
		if r.Name != "" && !r.Wildcard && p.Open() { // for programs that looked it up under an earlier daemon
			g.aliases.assign(r.Name, nil)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.policy.Store(&p)
	for f := range g.flows {
		if f.route != nil && !p.allows(*f.route, f.own) {
			f.cut()
		}
	}
}

// Denied lists what was refused, the most frequent first.
func (g *Gateway) Denied() []Denial { return g.denials.list() }

// ServeNames answers the queries that come to a socket, and takes it over.
func (g *Gateway) ServeNames(socket *net.UDPConn) {
	g.serve(socket, func() error { return g.takeQuery(socket) })
}

// ServeConnections passes on the connections that are redirected to a listener, and takes it over.
func (g *Gateway) ServeConnections(listener *net.TCPListener) {
	g.serve(listener, func() error {
		inside, err := listener.AcceptTCP()
		if err == nil {
			g.takeConnection(inside)
		}
		return err
	})
}

func (g *Gateway) serve(socket io.Closer, takeOne func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	context.AfterFunc(g.ctx, func() { socket.Close() })
	if g.ctx.Err() != nil {
		return
	}
	g.workers.Go(func() {
		defer socket.Close()
		for pace := rate.NewLimiter(maxRate, maxRate); pace.Wait(g.ctx) == nil; {
			if takeOne() != nil && g.ctx.Err() == nil {
				time.Sleep(errorPause)
			}
		}
	})
}

// Close cuts every connection, and returns when the work has ended.
func (g *Gateway) Close() error {
	g.stop()
	g.workers.Wait()
	return nil
}

// stop takes the lock so that serve starts no worker afterwards.
func (g *Gateway) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel()
}
