package egress

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/netrule"
)

// freshFor is how long a connection uses the addresses of the last lookup.
const freshFor = 30 * time.Second

var errRefused = errors.New("the policy refuses this connection")

// flow is one connection of a workspace.
type flow struct {
	cut context.CancelFunc
	// The gateway's mutex guards these. route is nil until an address has answered.
	route *route
	own   []netip.Addr
}

func (g *Gateway) takeConnection(inside *net.TCPConn) {
	target, err := originalDestination(inside)
	if err != nil {
		reset(inside)
		return
	}
	if g.handOver(target, inside) {
		return
	}
	ctx, f := g.admit(target)
	if f == nil {
		reset(inside)
		return
	}
	g.workers.Go(func() {
		outside, err := g.connect(ctx, f, target)
		if err == nil {
			g.carry(ctx, f, target, inside, outside)
		}
		g.release(f) // first, so that a program that tries again at once finds its place free
		if err != nil {
			reset(inside)
		}
	})
}

// admit gives a connection its place, until release, or returns nil. The context ends when it is cut.
func (g *Gateway) admit(target netip.AddrPort) (context.Context, *flow) {
	// A connection straight to the listener was not redirected. Dialed by the daemon, its address would be the host's.
	if !target.IsValid() || netrule.Canonical(target.Addr()).IsLoopback() || target.Port() == netrule.AnyPort {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.flows) >= g.policy.Load().Connections || !reserve() {
		g.denials.add(Refusal{Host: g.hostOf(target.Addr()), Port: target.Port(), Reason: OverLimit})
		return nil, nil
	}
	ctx, cut := context.WithCancel(g.ctx)
	f := &flow{cut: cut}
	g.flows[f] = true
	return ctx, f
}

func (g *Gateway) release(f *flow) {
	f.cut()
	unreserve()
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.flows, f)
}

func (g *Gateway) hostOf(address netip.Addr) string {
	if a, ok := g.aliases.find(address); ok {
		return a.name
	}
	return address.String()
}

// connect dials exactly the addresses that it has judged, so a name that changes meanwhile gains nothing.
func (g *Gateway) connect(ctx context.Context, f *flow, target netip.AddrPort) (*net.TCPConn, error) {
	p := g.policy.Load()
	routes, err := g.routes(ctx, p, target)
	if err != nil {
		return nil, err
	}
	own, err := hostAddresses()
	if err != nil {
		return nil, err
	}
	first := routes[0]
	routes = slices.DeleteFunc(routes, func(to route) bool { return !p.allows(to, own) })
	if len(routes) == 0 {
		g.denials.add(p.refusal(first, own))
		return nil, errRefused
	}
	outside, to, err := race(ctx, routes, func(ctx context.Context, to route) (*net.TCPConn, error) {
		if !g.policy.Load().allows(to, own) {
			return nil, errRefused
		}
		return p.dial(ctx, to, own)
	})
	if errors.Is(err, errProxy) {
		g.denials.add(Refusal{Host: g.hostOf(target.Addr()), Port: target.Port(), Reason: ProxyFailed})
	}
	if err == nil && !g.commit(f, to, own) {
		reset(outside)
		return nil, errRefused
	}
	return outside, err
}

// commit judges again under the mutex, so that a reload either refuses this route or finds it.
func (g *Gateway) commit(f *flow, to route, own []netip.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	f.route, f.own = &to, own
	return g.policy.Load().allows(to, own)
}

// routes returns at least one way to what a workspace dialed. They are not yet judged.
func (g *Gateway) routes(ctx context.Context, p *Policy, target netip.AddrPort) (routes []route, err error) {
	port := target.Port()
	if !isAlias(target.Addr()) {
		return []route{{address: target.Addr(), port: port}}, nil
	}
	a, ok := g.aliases.find(target.Addr())
	switch {
	case !ok:
		g.denials.add(Refusal{Host: target.Addr().String(), Port: port, Reason: Stale})
		return nil, errRefused
	case !p.allowsName(a.name, port):
		return []route{{name: a.name, port: port}}, nil
	case time.Since(a.resolved) > freshFor || a.real[0].IsValid() == p.ProxyResolves:
		if a.real, err = p.resolve(ctx, a.name); err != nil {
			return nil, err
		}
		g.aliases.assign(a.name, a.real)
	}
	for _, address := range a.real {
		routes = append(routes, route{a.name, address, port})
	}
	return routes, nil
}

// originalDestination asks the kernel where a redirected connection was going.
func originalDestination(conn *net.TCPConn) (target netip.AddrPort, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return target, err
	}
	// A sockaddr_in or sockaddr_in6. The option has the same number in both families.
	var name [unix.SizeofSockaddrInet6]byte
	level, address := unix.SOL_IPV6, name[8:24]
	if local, ok := conn.LocalAddr().(*net.TCPAddr); ok && local.IP.To4() != nil {
		level, address = unix.SOL_IP, name[4:8]
	}
	var errno unix.Errno
	size := uint32(len(name))
	if err := raw.Control(func(fd uintptr) {
		_, _, errno = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, uintptr(level), unix.SO_ORIGINAL_DST,
			uintptr(unsafe.Pointer(&name)), uintptr(unsafe.Pointer(&size)), 0)
	}); err != nil {
		return target, err
	}
	if errno != 0 {
		return target, errno
	}
	ip, _ := netip.AddrFromSlice(address)
	return netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(name[2:])), nil
}
